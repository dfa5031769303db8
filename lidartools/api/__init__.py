"""The commands as Python functions, on paths and on NumPy arrays.

Every function that reads frames takes sources, and as keywords the options of `Request`.
"""
