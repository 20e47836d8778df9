"""The inverted index: immutable segments in PostgreSQL. docs/architecture.md gives the format."""
