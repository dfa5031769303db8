"""Files that a GIS opens."""
