"""Gathered points as excerpts for the 3D view."""

import numpy as np

from lidartools.core.content import Block, concatenate
from lidartools.core.excerpt import Excerpt
from lidartools.ops.view.gathering import Position, Share, bounds_of, metres_per_unit

#: Beside a `probability` of the likeliest classes, which they are. No file's field has a slash.
LIKELIEST_CLASSES = "probability/class"
_LIKELIEST = 3


def with_likeliest(points: Block) -> Block:
    """With probabilities for each point's three likeliest classes, in place of hundreds."""
    if "probability" not in points or LIKELIEST_CLASSES in points:
        return points
    # Positive floats are in the order of their bits, and NumPy is far quicker with integers.
    bits = points["probability"].astype(np.float16).view(np.int16)
    rows = np.arange(len(bits))
    classes = np.empty((len(bits), min(_LIKELIEST, bits.shape[1])), np.uint16)
    for rank in range(classes.shape[1]):
        classes[:, rank] = bits.argmax(axis=1)
        bits[rows, classes[:, rank]] = -1
    shares = np.take_along_axis(points["probability"], classes, axis=1)
    return {**points, "probability": shares, LIKELIEST_CLASSES: classes + 1}


def excerpt_of(shares: list[Share], at: Position | None, caption: str = "") -> Excerpt:
    """One frame, or the frames of one map in a row. A column that some lack is zero there."""
    frame, parts = shares[0].frame, [share.points for share in shares]
    examples = {name: values for part in parts for name, values in part.items()}
    for part in parts:
        for name in examples.keys() - part.keys():
            shape = len(part["xyz"]), *examples[name].shape[1:]
            part[name] = np.zeros(shape, examples[name].dtype)
    points, total = concatenate(parts), sum(share.total for share in shares)
    return Excerpt(
        frame.scene.name,
        frame.name,
        points,
        caption,
        centre=at,
        thinned_from=total if total > len(points["xyz"]) else None,
        scan=frame.scene.scan,
        units=metres_per_unit(frame.scene, bounds_of(shares)[:, 1].mean() if total else 0),
    )
