"""How far apart scans are, in units of a marked difference: such as twice the points."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lidartools.core.content import Array

ASPECTS = ("beams", "height", "density", "intensity")
#: The aspect of each feature, in the order of `features`.
ASPECT_OF = np.array(["beams"] * 2 + ["height"] + ["density"] * 4 + ["intensity"] * 3)
#: What counts as 1: in degrees of elevation, metres of height, and shares of a full intensity.
#: Returns count by doublings. Ranges change with the street, so they count by quadruplings.
DEGREES, METRES, BRIGHTNESS = 10.0, 0.5, 0.25


def features(profile: Mapping[str, Any], scale: float | None) -> Array:
    """A profile as numbers whose differences can be compared. NaN is unknown."""
    height, quantiles = profile["mount_height"], profile["intensity_quantiles"]
    brightness = np.array(quantiles[1:4]) / scale if quantiles and scale else np.full(3, np.nan)
    return np.array(
        [
            profile["lowest"] / DEGREES,
            profile["highest"] / DEGREES,
            np.nan if height is None else height / METRES,
            np.log2(max(profile["returns"], 1)),
            *np.log2(np.maximum(profile["range_quartiles"], 0.1)) / 2,
            *brightness / BRIGHTNESS,
        ]
    )
