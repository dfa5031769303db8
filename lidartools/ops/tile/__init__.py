"""Cutting maps into patches: the grid, and what a patch inherits from its files."""
