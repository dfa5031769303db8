"""The commands as Python functions, a module for each, and the frames and results they give."""
