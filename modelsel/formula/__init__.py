"""R's formula dialect, compiled to a plain-data encoding."""
