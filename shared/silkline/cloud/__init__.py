"""Silkline on AWS: the queue, the deployed installation, and what its functions do."""
