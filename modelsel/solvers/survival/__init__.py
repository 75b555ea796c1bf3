"""Risk sets, and the sums over them from which every estimate for times to an event is made."""
