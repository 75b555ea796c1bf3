"""Linear and generalised linear models, and other learners."""
