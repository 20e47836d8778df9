"""Workflows that give stored pages back to people: downloads and cached copies."""
