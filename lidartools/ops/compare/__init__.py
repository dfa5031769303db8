"""Scores side by side: train-by-test tables and learning curves."""
