"""Fetched pages: their bytes, text and links."""
