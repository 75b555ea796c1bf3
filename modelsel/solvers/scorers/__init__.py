"""Fits and prices for the searches of models that are not generalised linear ones."""
