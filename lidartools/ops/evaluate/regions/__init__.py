"""The largest connected regions of one confusion, each with the points about it."""
