"""Penalised paths for generalised linear models, for all folds of a cross-validation."""
