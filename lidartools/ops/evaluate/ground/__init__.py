"""Scores on the ground: by tile, in the cells of a map, and in blocks to resample."""
