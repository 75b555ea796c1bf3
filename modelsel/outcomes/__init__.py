"""What is modelled, and what differs between kinds of outcome."""
