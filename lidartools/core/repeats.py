"""The channels of a range image that only repeat the points, and so need not cross a pipe."""

import numpy as np

from lidartools.core.content import Block, Layer
from lidartools.core.frame import Frame

IMAGE = "range_image"
#: Each pixel holds the value of the point that its `index` names, or -1 if it is empty.
REPEATED = frozenset({"xyz", "intensity"})


def without_repeats(frame: Frame, name: str, layer: Layer) -> Layer:
    """A layer that has just been made from the frame, less what `with_repeats` can restore."""
    # An image holds metres from the viewpoint, which only in a usual scan are the points' values.
    as_stored = frame.scene.origin is None and frame.scene.units == (1.0, 1.0, 1.0)
    if name == IMAGE and as_stored and frame.columns >= REPEATED:
        return {channel: values for channel, values in layer.items() if channel not in REPEATED}
    return layer


def with_repeats(name: str, layer: Layer, points: Block) -> Layer:
    """The whole layer, given all the points of its frame."""
    if name != IMAGE:
        return layer
    whole = dict(layer)
    for channel in sorted(REPEATED - layer.keys()):
        values = points[channel]
        # The index of an empty pixel is -1, which takes this last row.
        blank = np.full((1, *values.shape[1:]), -1, values.dtype)
        whole[channel] = np.concatenate([values, blank]).take(layer["index"], axis=0)
    return whole
