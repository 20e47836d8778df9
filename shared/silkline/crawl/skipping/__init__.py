"""Reasons to leave a URL alone that no rule of the owner's gives."""
