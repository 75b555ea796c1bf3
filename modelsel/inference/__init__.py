"""Intervals and tests. Numbers in, numbers out: it knows no fit and writes no sentence."""
