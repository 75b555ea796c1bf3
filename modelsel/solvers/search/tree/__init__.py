"""The compiled tree of the exact search, and all that sets it up."""
