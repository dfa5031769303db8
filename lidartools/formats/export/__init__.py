"""Writing frames in other people's formats."""
