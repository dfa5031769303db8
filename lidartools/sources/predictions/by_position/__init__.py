"""Pairing two clouds that hold the same points, in whatever order."""
