"""Curves of survival, and what a Cox model adds to other fits: risks, residuals and checks."""
