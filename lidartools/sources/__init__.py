"""From what the user names to an ordered list of frames with classes."""
