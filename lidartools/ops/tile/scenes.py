"""A patch is a scene of one frame, as a tile is. This is what it inherits from its files."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.crs import require_one_crs
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.scene import Provenance, Scene

#: The step of a LAS export whose points never had one, and the finest that is ever chosen.
_USUAL_STEP, _FINEST_STEP = 1e-4, 1e-9
#: These describe a sensor's frames, and are false of a map.
_OF_SCANS = ("calibration", "bounds_in_world", "deskewed")
_APART = "give --apart to cut each scene on its own"


def check_one_map(scenes: list[Scene]) -> None:
    """Refuse scenes whose coordinates or ids do not mean the same."""
    try:
        require_one_crs(scenes, "cutting across files")
    except DataError as error:
        raise DataError(f"{error} Or {_APART}.") from None
    first = scenes[0]
    for scene in scenes:
        if not np.allclose(scene.units or 0, first.units or 0, rtol=1e-9, atol=0):
            raise DataError(
                f"{first.name} and {scene.name} are in different units. Reproject one, for "
                f"example with `pdal translate`, or {_APART}."
            )
    labelled = [scene for scene in scenes if scene.source.classes]
    for scene in labelled:
        if scene.source.classes != labelled[0].source.classes:
            raise DataError(
                f"the ids of {labelled[0].name} and {scene.name} mean different classes. Name one "
                f"label set for both with --label-set, or {_APART}."
            )


def common_source(scenes: list[Scene]) -> Provenance:
    """Files that were named one by one are each a source. Their patches have one."""
    sources = [scene.source for scene in scenes]
    source = next((source for source in sources if source.classes), sources[0])
    if all(other.name == source.name for other in sources):
        return source
    return replace(source, name="patches", synthetic=any(other.synthetic for other in sources))


def patch_scene(frames: list[Frame], bounds: Callable[[], Array]) -> Scene:
    """For points from these frames. `bounds` reads their lowest and highest x, y and z."""
    # The richest file lends its LAS header, whose point format has room for the most.
    base = max(frames, key=lambda f: ("rgb" in f.columns, bool(f.scene.crs), len(f.columns))).scene
    scenes = [base, *(frame.scene for frame in frames)]
    posed = any(frame.place().pose is not None for frame in frames)
    origins = {scene.origin for scene in scenes}
    located = next((scene for scene in scenes if scene.crs), base)
    return replace(
        base,
        scan=False,
        sensor=None,
        origin=base.origin if len(origins) == 1 and not posed else None,
        crs=located.crs,
        intensity_scale=_scale(frames, "intensity", "intensity_scale", base),
        rgb_scale=_scale(frames, "rgb", "rgb_scale", base),
        extras=_extras(base, located, scenes) | _las_grid(scenes, bounds),
    )


def _extras(base: Scene, located: Scene, scenes: list[Scene]) -> dict[str, Any]:
    extras = {key: value for key, value in base.extras.items() if key not in _OF_SCANS}
    for scene in scenes:
        if "fields" in scene.extras:
            extras["fields"] = scene.extras["fields"] | extras.get("fields", {})
    if located is not base:
        # The base's LAS header would lose the CRS, so an export makes a new one.
        extras.pop("las_envelope", None)
        extras["las_projection"] = located.extras.get("las_projection", [])
    return extras


def _scale(frames: list[Frame], column: str, fact: str, base: Scene) -> Any:
    """The full value of a column, on which the frames that have it must agree."""
    scales = {getattr(f.scene, fact): f.scene.name for f in frames if column in f.columns}
    if len(scales) > 1:
        one, other, *_ = scales.values()
        stated = "state one with --intensity-scale, " if column == "intensity" else ""
        raise DataError(
            f"{one} and {other} share a patch, and their {column} values have different scales. "
            f"Leave them out with --drop {column}, {stated}or {_APART}."
        )
    return next(iter(scales), getattr(base, fact))


def _las_grid(scenes: list[Scene], bounds: Callable[[], Array]) -> dict[str, list[float]]:
    """A LAS scale and offset that hold the points of every file, if the files' own differ."""
    scales = np.array([scene.extras.get("las_scale", [_USUAL_STEP] * 3) for scene in scenes])
    offsets = np.array([scene.extras.get("las_offset", [0.0] * 3) for scene in scenes])
    if (scales == scales[0]).all() and (offsets == offsets[0]).all():
        return {}
    axes = list(map(_common_steps, scales.T.tolist(), offsets.T.tolist(), bounds().T.tolist()))
    return {"las_scale": [step for step, _ in axes], "las_offset": [start for _, start in axes]}


def _common_steps(
    scales: list[float], offsets: list[float], span: list[float]
) -> tuple[float, float]:
    """Along one axis: the longest step that reaches every file's values, and where it starts."""
    low, high = np.nan_to_num(span).tolist()
    start = Fraction(str(offsets[0]))
    lengths = [Fraction(str(scale)) for scale in scales]
    lengths += [Fraction(str(offset)) - start for offset in offsets]
    denominator = math.lcm(*(length.denominator for length in lengths))
    step = Fraction(math.gcd(*(int(length * denominator) for length in lengths)), denominator)
    # Offsets with many digits share no step that 32 bits can span, and are rounded to the finest.
    finest = Fraction(10) ** math.ceil(math.log10(max((high - low) / 2**30, _FINEST_STEP)))
    step = max(step, finest)
    if max(abs(low - start), abs(high - start)) / step >= 2**31 - 1:
        start += round((low - start) / step) * step
    return float(step), float(start)
