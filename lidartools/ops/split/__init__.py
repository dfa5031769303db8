"""Dividing frames into lists to train, validate and test on."""
