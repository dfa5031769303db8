"""Joining a model's predictions to the frames, and proving that they belong there."""
