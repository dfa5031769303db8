"""Scores of predictions: the tally of each frame, and the summary of them all."""
