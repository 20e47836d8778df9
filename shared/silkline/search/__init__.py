"""One search reads top-down in `searcher`: parse, retrieve, fuse, present."""
