"""Before and after the fit: planning a prediction study, and putting its model to use."""
