"""Workflows between people's files and stored pages: seeds, imports, exports, reports and copies."""
