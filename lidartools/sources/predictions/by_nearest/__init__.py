"""Giving each true point the nearest predicted one, from whichever file."""
