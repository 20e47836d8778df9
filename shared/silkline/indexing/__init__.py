"""From parsed pages to the index: preparing documents, anchor text, reindexing, checking and removal."""
