"""What a paper asks of a model: average effects, adjusted means and subgroups."""
