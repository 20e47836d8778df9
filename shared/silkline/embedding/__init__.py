"""Text to vectors, for search by meaning: the model, and the passages that a page is cut into."""
