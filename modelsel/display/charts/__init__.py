"""Charts of arrays. Drawing does no statistics."""
