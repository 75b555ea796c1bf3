"""Repeating a whole procedure on resamples, or trying its model on new rows."""
