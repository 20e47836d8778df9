"""Retrieval by words: which documents a query's tree matches, and their BM25F, TF-IDF or frequency scores."""
