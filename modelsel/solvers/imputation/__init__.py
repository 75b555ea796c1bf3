"""Draws for chained equations. Every array has a first axis for the chains, which move together."""
