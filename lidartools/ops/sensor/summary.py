"""The sensor of each source in a description."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lidartools.core.tally import Tally, total_counts
from lidartools.ops.sensor.layout import UNKNOWN, common_layout
from lidartools.ops.sensor.sample import sample_of, unpacked_layout, unpacked_profile
from lidartools.ops.sensor.shape import (
    INTENSITY_SHARES,
    RANGE_EDGES,
    Density,
    Intensity,
    Layout,
    MeasuredSensor,
    Profile,
)

#: Scenes whose lowest elevations are further apart than this, in degrees, are of other sensors.
_SAME_SENSOR = 5.0
#: A mount height is known if most frames show it to within this many metres.
_SAME_HEIGHT = 0.25


def measurements(tally: Tally) -> tuple[dict[str, MeasuredSensor], dict[str, list[Profile]]]:
    """The sensor of each source that shows one, and the profiles of each scene, in frame order."""
    parts = tally.scenes
    sample = sample_of(tally)
    sums = {name: total_counts([part], "sensor") for name, part in parts.items()}
    sensors: dict[str, MeasuredSensor] = {}
    profiles: dict[str, list[Profile]] = {}
    for source, first in sample.first.items():
        chosen = set(sample.spread[source])
        scenes = {scene for scene, _ in chosen}
        own = {
            scene: [
                profile
                for name in part.frames
                if (scene, name) in chosen and (profile := unpacked_profile(name, sums[scene]))
            ]
            for scene, part in parts.items()
            if scene in scenes
        }
        own = {scene: found for scene, found in own.items() if found}
        layouts = [found for scene, name in first if (found := unpacked_layout(name, sums[scene]))]
        if own or layouts:
            scales = {parts[scene].scene.intensity_scale for scene in scenes}
            scale = scales.pop() if len(scales) == 1 else None
            sensors[source] = _sensor(layouts, list(own.values()), scale)
        profiles |= own
    return sensors, profiles


def _sensor(
    layouts: list[Layout], scenes: list[list[Profile]], scale: float | None
) -> MeasuredSensor:
    profiles = [profile for own in scenes for profile in own]
    layout, lowest = common_layout(layouts), [typical(own, "lowest") for own in scenes]
    mixed = bool(layouts) and layout["fov_up"] is None
    mixed = mixed or (bool(scenes) and max(lowest) - min(lowest) > _SAME_SENSOR)
    intensity: Intensity | None = None
    if found := typical(profiles, "intensity_quantiles"):
        intensity = {"scale": scale, "shares": list(INTENSITY_SHARES), "quantiles": found}
    return {
        **(UNKNOWN if mixed else layout),
        "mixed": mixed,
        "mount_height": None if mixed else common_height(profiles),
        "frames_measured": len(profiles),
        "returns": round(typical(profiles, "returns")) if profiles else None,
        "intensity": intensity,
        "density": _density(profiles) if profiles else None,
    }


def typical(profiles: Sequence[Mapping[str, Any]], key: str) -> Any:
    """The median of a number or of a list, over the frames that have it, or None."""
    values = [profile[key] for profile in profiles if profile[key] is not None]
    if not values:
        return None
    ordered = np.sort(values, axis=0)
    return ((ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2).round(4).tolist()


def common_height(profiles: list[Profile]) -> float | None:
    middle = typical(profiles, "mount_height")
    heights = [profile["mount_height"] for profile in profiles]
    near = sum(height is not None and abs(height - middle) < _SAME_HEIGHT for height in heights)
    return round(middle, 3) if 2 * near > len(profiles) else None


def _density(profiles: list[Profile]) -> Density:
    returns = np.mean([profile["returns_by_range"] for profile in profiles], axis=0).tolist()
    areas = [math.pi * (far**2 - near**2) for near, far in pairwise(RANGE_EDGES)]
    per_area = [round(count / area, 4) for count, area in zip(returns, areas, strict=False)]
    return {"edges": list(RANGE_EDGES), "returns": returns, "per_square_metre": [*per_area, None]}
