"""Frames, label sets, sensors, tallies and errors."""
