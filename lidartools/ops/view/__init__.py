"""What `view` shows of frames: a bounded share of their points, as excerpts or as a picture."""
