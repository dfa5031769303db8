"""The segmenters behind `train` and `predict`."""
