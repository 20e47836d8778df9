"""Bundles Silkline and deploys it to AWS: python -m infra package|deploy|destroy."""
