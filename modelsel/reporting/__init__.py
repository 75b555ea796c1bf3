"""Publication tables and reports."""
