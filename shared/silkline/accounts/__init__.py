"""Users, their tokens and their favourites."""
