"""The search workflow: match, score, and cut snippets."""
