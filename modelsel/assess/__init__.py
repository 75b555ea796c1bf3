"""Judging fits and data."""
