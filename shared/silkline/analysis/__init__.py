"""Text to words, and words to the terms under which they are indexed.

Stored indexes depend on every rule here: a change needs a migration that rebuilds them.
"""
