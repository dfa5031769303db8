"""How alike scenes are: joining their descriptions, and the distances between them."""
