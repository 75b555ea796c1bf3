"""Data files and frames."""
