"""A model as one offline page, on which a clinician types in a patient."""
