"""Stepwise search, best subsets and the lasso."""
