"""The crawl workflow: start, lease, visit, index, close."""
