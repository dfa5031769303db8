"""What a source or a result holds: the tally of each frame, and the summary of them all."""
