"""Searches among subsets of terms: `step` and `subsets`."""
