"""An excerpt as a compact record of JSON values, which `js/cloud.js` reads back."""

import base64
import math
import zlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from lidartools.core.columns import in_order
from lidartools.core.content import Array
from lidartools.core.errors import printable
from lidartools.core.excerpt import Excerpt
from lidartools.core.labels import Color
from lidartools.ops.view.excerpts import LIKELIEST_CLASSES, with_likeliest

Record = dict[str, Any]
#: The name and colour of classes 1 to K.
Classes = Sequence[tuple[str, Sequence[int]]]

CLASS_COLUMNS = ("label", "prediction", "other_prediction")
IGNORED: tuple[str, Color] = ("(ignored)", (107, 107, 107))
#: Doubles count this far exactly, with room to spare.
_MOST_STEPS = 2**50
_MOST_DECIMALS = 12
#: Out of 255. Darker classes would be lost on the page's dark background.
_LEAST_BRIGHTNESS = 70
_SPACING_POINTS = 50_000


def pack(
    excerpt: Excerpt, classes: Classes, class_columns: Collection[str] = CLASS_COLUMNS
) -> Record:
    """`class_columns` hold class numbers. The coordinates must be finite."""
    xyz = excerpt.points["xyz"].astype(np.float64)
    columns = {name: v for name, v in with_likeliest(excerpt.points).items() if name != "xyz"}
    class_columns = {*class_columns, LIKELIEST_CLASSES} & columns.keys()
    shown = {int(number) for name in class_columns for number in np.unique(columns[name])}
    if "probability" in columns:
        columns["probability"] = columns["probability"].astype(np.float32).round(3)
    named = [IGNORED, *classes]
    return {
        "scene": printable(excerpt.scene),
        "frame": printable(excerpt.frame),
        "caption": printable(excerpt.caption),
        "count": len(xyz),
        "thinnedFrom": excerpt.thinned_from,
        "scan": excerpt.scan,
        "units": list(excerpt.units),
        "centre": None if excerpt.centre is None else list(map(float, excerpt.centre)),
        "spacing": _spacing(xyz * excerpt.units),
        "axes": [_axis(v, unit) for v, unit in zip(xyz.T, excerpt.units, strict=True)],
        "marked": None if excerpt.marked is None else _array(_mask(excerpt.marked, len(xyz))),
        "classes": {
            number: {"name": printable(named[number][0]), "color": visible(named[number][1])}
            for number in sorted(shown)
        },
        "columns": [
            {
                "name": printable(name),
                "holdsClasses": name in class_columns,
                **_column(columns[name]),
            }
            for name in in_order(columns, sorted(columns))
        ],
    }


def visible(color: Sequence[int]) -> list[int]:
    brightness = float(np.dot(color, (0.299, 0.587, 0.114)))
    lacking = _LEAST_BRIGHTNESS - brightness
    white = lacking / (255 - brightness) if lacking > 0 else 0
    return [round(channel + white * (255 - channel)) for channel in color]


def _mask(marked: Array, count: int) -> Array:
    """From a mask or from indices."""
    mask = np.zeros(count, np.uint8)
    mask[marked] = 1
    return mask


def _spacing(xyz: Array) -> float:
    """The usual distance between neighbours on a surface, which sizes the dots."""
    from scipy.spatial import cKDTree

    if len(xyz) < 5:
        return 0.1
    some = xyz
    if len(xyz) > _SPACING_POINTS:
        some = xyz[np.random.default_rng(0).choice(len(xyz), _SPACING_POINTS, replace=False)]
    distances, _ = cKDTree(some, balanced_tree=False).query(some[:: len(some) // 500 + 1], [5])
    return float(np.median(distances)) * math.sqrt(len(some) / len(xyz)) or 0.1


def _axis(values: Array, unit: float) -> Record:
    """Whole steps from the least value, each as its difference from the point before."""
    origin = float(values.min()) if len(values) else 0.0
    decimals = _decimals(values - origin, unit)
    steps = np.rint((values - origin) * 10.0**decimals).astype(np.int64)
    differences = np.diff(steps, prepend=0)
    # With the sign in the lowest bit, the high bytes of a small difference are zero.
    unsigned = (differences << 1) ^ (differences >> 63)
    unsigned = unsigned.astype(np.uint32 if unsigned.max(initial=0) < 2**32 else np.float64)
    return {"origin": origin, "decimals": decimals, **_array(unsigned)}


def _decimals(offsets: Array, unit: float) -> int:
    """As many as the values have, as in a LAS file. Otherwise enough for a millimetre or less."""
    millimetre = math.ceil(math.log10(unit * 1000))
    extent = float(offsets.max(initial=0))
    if extent < 10**-_MOST_DECIMALS:
        return millimetre
    most = min(math.floor(math.log10(_MOST_STEPS / extent)), _MOST_DECIMALS)
    enough = max(millimetre, math.ceil(math.log10(1e4 / extent)))
    for decimals in range(min(enough + 2, most) + 1):
        scaled = offsets * 10.0**decimals
        if abs(scaled - np.rint(scaled)).max() < 0.02 * 10.0 ** min(decimals - enough, 0):
            return decimals
    return min(enough, most)


def _column(values: Array) -> Record:
    """One component after another. Floats with few different values go by number in a table."""
    width = math.prod(values.shape[1:])
    flat = values.reshape(len(values), width).T.ravel()
    flat = flat.astype({"bool": "uint8", "float16": "float32"}.get(flat.dtype.name, flat.dtype))
    if flat.dtype.kind == "f" and len(table := np.unique(flat)) <= min(2**16, len(flat) // 8):
        numbers = np.searchsorted(table, flat).astype(np.min_scalar_type(len(table)))
        return {"width": width, "table": _array(table), **_array(numbers)}
    return {"width": width, **_array(flat)}


def _array(values: Array) -> Record:
    """Every value's first byte, then every second byte and so on, which compresses far better."""
    little = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    planes = little.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()
    return {"type": values.dtype.name, "data": base64.b64encode(zlib.compress(planes, 4)).decode()}
