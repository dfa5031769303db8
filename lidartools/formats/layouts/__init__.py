"""How datasets lay their files out in folders. Each module lists one layout's frames."""
