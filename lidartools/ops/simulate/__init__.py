"""Synthetic drives: procedural streets, seen by a ray-cast sensor."""
