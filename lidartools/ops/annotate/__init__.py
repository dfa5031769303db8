"""Adding labels to frames, from any number of labellers."""
