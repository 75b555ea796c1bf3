"""Coefficients set out for a reader: headings, tables, sentences and plots."""
