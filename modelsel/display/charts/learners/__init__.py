"""Charts of models that have no coefficients."""
