"""Choosing and joining points with all their columns."""

import numpy as np

from lidartools.core.content import Array, Block


def take(points: Block, rows: Array) -> Block:
    """The points at these positions, in this order."""
    return {name: values.take(rows, axis=0) for name, values in points.items()}


def keep(points: Block, chosen: Array) -> Block:
    """The points where a mask is true."""
    return take(points, np.flatnonzero(chosen))
