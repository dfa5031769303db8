"""RangeNet++'s border: the points whose pixel lies between classes."""

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.frame import Frame
from lidartools.ops.project_range import choose_view, range_image

WIDTH = 1024
_NONE = np.iinfo(np.uint16).max


def border_points(frame: Frame, points: Block) -> Array:
    """A pixel is border on the image's frame, or if it and its four neighbours hold two classes."""
    view = choose_view([frame.scene.sensor], None, width=WIDTH)
    image, pixels = range_image(view, frame, points)
    label = image["label"]
    cross = [
        label[1:-1, 1:-1],
        label[:-2, 1:-1],
        label[2:, 1:-1],
        label[1:-1, :-2],
        label[1:-1, 2:],
    ]
    lowest = np.minimum.reduce([np.where(cell > 0, cell, _NONE) for cell in cross])
    border = np.pad(np.maximum.reduce(cross) > lowest, 1, constant_values=True)
    return border[pixels["row"], pixels["column"]] & (pixels["row"] >= 0)
