"""A table in each format that it can be shown or saved in."""
