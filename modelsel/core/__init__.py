"""The one training path, and what every fit has in common."""
