"""Judging one set of predictions."""
