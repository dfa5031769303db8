"""Readers of 3D boxes, one for each tool. `find.py` chooses among them."""
