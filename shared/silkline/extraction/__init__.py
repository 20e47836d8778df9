"""Turns the bytes of a response into text and links. No I/O.

`formats` is the registry of parsers, `model` has their contract, and `parsing.parse` runs one.
"""
