"""Figures. Each kind of result has a module whose `figures` gives its panels."""
