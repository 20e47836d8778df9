"""Turns the bytes of a response into text and links. No I/O."""
