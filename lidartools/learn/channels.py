"""What a model may read of a point besides its place and intensity: its returns and colours."""

from collections.abc import Collection, Iterable

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.scene import Scene

#: Each such column, with its names in LAS and in what PDAL and CloudCompare make of LAS.
_SPELLINGS = {
    "return_number": (
        "return_number", "ReturnNumber", "returnnumber", "Return_Number",
        "scalar_ReturnNumber", "scalar_Return_Number",
    ),
    "number_of_returns": (
        "number_of_returns", "NumberOfReturns", "numberofreturns", "Number_Of_Returns",
        "scalar_NumberOfReturns", "scalar_Number_Of_Returns",
    ),
    "rgb": ("rgb",),
    "nir": ("nir", "NIR", "Infrared", "infrared"),
}  # fmt: skip
COLUMNS = tuple(_SPELLINGS)
#: The channels, which are numbers of at most about 1, and the columns that each is made from.
_MADE_FROM = {
    "returns": {"number_of_returns"},
    "several_returns": {"number_of_returns"},
    "first_return": {"return_number"},
    "last_return": {"return_number", "number_of_returns"},
    "brightness": {"rgb"},
    "redness": {"rgb"},
    "greenness": {"rgb"},
    "nir": {"nir"},
    "ndvi": {"nir", "rgb"},
}
_MOST_RETURNS = 5


def names_from(columns: Collection[str]) -> tuple[str, ...]:
    """The channels that some columns give."""
    return tuple(name for name, needed in _MADE_FROM.items() if needed.issubset(columns))


def spellings(columns: Iterable[str]) -> frozenset[str]:
    """Every name that a frame may have for these columns."""
    return frozenset(name for column in columns for name in _SPELLINGS.get(column, (column,)))


def with_usual_names(points: Block) -> Block:
    renamed = dict(points)
    for column, names in _SPELLINGS.items():
        if found := [renamed.pop(name) for name in names if name in renamed]:
            renamed[column] = found[0]
    return renamed


def channels_of(scene: Scene, points: Block) -> Block:
    """float32 [N] for each channel that the points' columns give."""
    columns = {n: _finite(v) for n, v in with_usual_names(points).items() if n in COLUMNS}
    made: Block = {}
    if "number_of_returns" in columns:
        returns = columns["number_of_returns"]
        made["returns"] = np.clip(returns, 1, _MOST_RETURNS) / _MOST_RETURNS
        made["several_returns"] = returns > 1
    if "return_number" in columns:
        made["first_return"] = columns["return_number"] <= 1
        if "number_of_returns" in columns:
            made["last_return"] = columns["return_number"] >= returns
    if "rgb" in columns:
        red, green, blue = columns["rgb"].T
        made["brightness"] = (red + green + blue) / (3 * scene.rgb_scale)
        made["redness"], made["greenness"] = _contrast(red, blue), _contrast(2 * green, red + blue)
    if "nir" in columns:
        made["nir"] = columns["nir"] / scene.rgb_scale
        if "rgb" in columns:
            made["ndvi"] = _contrast(columns["nir"], red)
    return {name: values.astype(np.float32) for name, values in made.items()}


def _finite(values: Array) -> Array:
    return np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)


def _contrast(first: Array, second: Array) -> Array:
    """From -1 to 1, whatever the light and the scale. It is 0 for black."""
    return (first - second) / np.maximum(np.abs(first) + np.abs(second), 1e-9)
