"""modelsel against its fastest peers, on the same inputs in one run."""
