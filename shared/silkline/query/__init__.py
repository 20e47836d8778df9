"""The query language: its tree, and a lenient parser."""
