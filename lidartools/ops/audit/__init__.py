"""Finding labels that are probably wrong: the kinds of evidence, and how they are joined."""
