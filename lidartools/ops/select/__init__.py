"""Choosing the frames that best stand for all the rest."""
