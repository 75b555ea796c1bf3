"""Searches among the subsets of a design's terms."""
