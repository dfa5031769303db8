"""A frame as the named fields that point-cloud files hold."""

from collections.abc import Iterator

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.formats.export.common import Ids

COLORS = ("source", "label", "prediction")
CARRIED = ("xyz", "intensity", "rgb", "ring", "instance", "predicted_instance", "confidence")

Fields = dict[str, Array]


def read_fields(frame: Frame, ids: Ids, color: str | None, deep: bool = False) -> Iterator[Fields]:
    """Colours have 8 bits, or with `deep` 16. By default they are the frame's own if it has any."""
    frame.need("xyz", "A point-cloud file needs them.")
    offered = [name for name in COLORS if name.replace("source", "rgb") in frame.columns]
    if color not in (None, *offered):
        raise DataError(
            f"{frame.key} has no {color} colours. It has: {', '.join(offered) or 'none'}"
        )
    color = color or next(iter(offered), None)
    palette = _palette(ids.label_set)
    scale = 0 if color == "source" else 255
    for block in frame.open().blocks(frame.columns):
        fields = dict(zip("xyz", block["xyz"].T, strict=True))
        if color:
            rgb = block["rgb"] if color == "source" else palette[block[color]]
            # Many LAS files hold 8-bit colours in their 16-bit fields.
            shallow = not deep and rgb.max(initial=0) <= 255 < frame.scene.rgb_scale
            scale = scale or (255 if shallow else frame.scene.rgb_scale)
            channels = np.rint(rgb.T * ((65535 if deep else 255) / scale)).clip(
                0, 65535 if deep else 255
            )
            fields |= zip(
                ("red", "green", "blue"), channels.astype("u2" if deep else "u1"), strict=True
            )
        if "label" in block:
            fields["label"] = ids.labels(block)
        if "prediction" in block:
            fields["prediction"] = ids.predictions(block)
        yield fields | {
            name: block[name] for name in CARRIED if name in block and block[name].ndim == 1
        }


def _palette(label_set: LabelSet) -> Array:
    return np.array([(80, 80, 80), *(entry.color for entry in label_set.classes)])
