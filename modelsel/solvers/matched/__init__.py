"""The exact conditional likelihood of matched sets, and its compiled loop."""
