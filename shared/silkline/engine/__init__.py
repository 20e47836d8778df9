"""Wiring, and the Python API."""
