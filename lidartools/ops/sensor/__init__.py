"""Measuring a sensor from its scans: its beams, its height, and what it returns."""
