"""Scores of arrays."""
