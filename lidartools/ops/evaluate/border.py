"""RangeNet++'s border: the points whose pixel lies between classes."""

import numpy as np

from lidartools.core.content import Array, Block, Content
from lidartools.core.frame import Frame
from lidartools.core.tally import FrameTally
from lidartools.ops.evaluate.confusion import ConfusionCounter
from lidartools.ops.project_range import choose_view, range_image

WIDTH = 1024
_OF_EACH_MODEL = ("prediction", "unmatched")
_NONE = np.iinfo(np.uint16).max


def count_at_borders(frame: Frame, content: Content, models: list[str], side: int) -> FrameTally:
    """`models` has the prefix of each model's columns."""
    predicted = {model + name for model in models for name in _OF_EACH_MODEL} & frame.columns
    points = content.whole({"xyz", "label", *predicted})
    border, tally = border_points(frame, points), FrameTally()
    for model in models:
        block = {n: points[model + n][border] for n in _OF_EACH_MODEL if model + n in points}
        counter = ConfusionCounter(1, side)
        counter.add({**block, "label": points["label"][border]})
        counts = counter.finish().counts
        tally.counts[f"{model}border"] = counts["confusion"]
        if "confusion_unmatched" in counts:
            tally.counts[f"{model}border_unmatched"] = counts["confusion_unmatched"]
    return tally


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
