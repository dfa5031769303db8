"""Rectangles on the ground, as rows of west, south, east and north. NaN stands for no points."""

import numpy as np

from lidartools.core.content import Array

NO_BOX = np.full(4, np.nan)
#: In metres. Clouds this near to (0, 0), with no CRS, may each have an origin of their own.
_LOCAL = 1000.0
#: How many boxes are compared with others at once.
_AT_ONCE = 256


def box_of(x: Array, y: Array) -> Array:
    """Around finite positions."""
    return np.array([x.min(), y.min(), x.max(), y.max()], np.float64) if len(x) else NO_BOX


def around(boxes: Array) -> Array:
    """The box around several."""
    boxes = np.vstack([boxes, NO_BOX])
    return np.concatenate([np.fmin.reduce(boxes[:, :2]), np.fmax.reduce(boxes[:, 2:])])


def centres(boxes: Array) -> Array:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def distances(boxes: Array, others: Array) -> Array:
    """[N, M], between the nearest edges. No two of their points can be nearer."""
    ours, theirs = boxes.T[:, :, None], others.T[:, None, :]
    apart = np.maximum(ours[:2] - theirs[2:], theirs[:2] - ours[2:])
    return np.hypot(*np.maximum(apart, 0))


def within(boxes: Array, others: Array, reach: float) -> Array:
    """Which of `boxes` come within `reach` of any of `others`."""
    near = np.zeros(len(boxes), bool)
    others = others[np.argsort(others[:, 0])]
    for start in range(0, len(others), _AT_ONCE):
        some = others[start : start + _AT_ONCE]
        rows = np.flatnonzero(~near & (distances(boxes, around(some)[None])[:, 0] <= reach))
        near[rows] = (distances(boxes[rows], some) <= reach).any(axis=1)
    return near


def near_origin(boxes: Array) -> Array:
    return distances(boxes, np.zeros((1, 4)))[:, 0] <= _LOCAL


def are_stacked(boxes: Array) -> bool:
    """Whether most lie on top of another, as rooms in coordinates of their own do, and no tiles."""
    middles = centres(boxes[:: len(boxes) // _AT_ONCE + 1])
    covering = (distances(np.hstack([middles, middles]), boxes) == 0).sum(axis=1)
    return bool((covering > 1).mean() > 0.5)
