"""Projects and their sources."""
