"""What a model with random effects adds to a generalised linear one."""
