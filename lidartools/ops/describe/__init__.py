"""What a dataset holds: the tally of each frame, and the summary of them all."""
