"""A paper's tables: baseline characteristics, and models side by side."""
