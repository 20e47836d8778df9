"""Scoring formulas, as pure functions."""
