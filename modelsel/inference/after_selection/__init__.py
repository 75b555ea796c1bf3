"""Intervals and p-values that allow for a search, from numbers alone: docs/after-selection.md."""
