"""Labels from 3D boxes: which points are in a box, which are the ground, and which box wins."""
