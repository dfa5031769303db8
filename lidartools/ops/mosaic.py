"""Many frames as one bird's-eye view, over their own bounds, for a GIS."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block, Content, Layer
from lidartools.core.errors import DataError
from lidartools.core.footprints import Footprint
from lidartools.core.frame import Frame
from lidartools.core.raster import Raster
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally, Tally, total_rows
from lidartools.ops.ground import band_ids, bounds_of, check_side_by_side, joint_bounds, on_ground
from lidartools.ops.operation import need_points
from lidartools.ops.project_bev import DEFAULT_SIZE, Plan
from lidartools.ops.withheld import hiding_withheld

_SIZES = [step * 10.0**power for power in range(-2, 6) for step in (1, 2, 5)]
#: With this many points in a cell on average, few cells are empty by chance.
_POINTS_IN_CELL = 4
_SHOWN = frozenset({"xyz", "label", "intensity", "rgb"})


class Extents:
    """Each frame's bounds on the ground, and its number of points."""

    kind = "extents"

    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        need_points(frame)
        bounds, points = [], 0
        for block in hiding_withheld(frame, content).blocks({"xyz"}):
            xyz = on_ground(frame, block["xyz"])
            bounds.append(bounds_of(xyz))
            points += int(np.count_nonzero(~np.isnan(xyz[:, 0])))
        return FrameTally(
            rows={"bounds": joint_bounds(np.array(bounds)), "points": np.array(points)}
        )


def plan_over(extents: Tally, size: float | None) -> Plan:
    """Cells that cover every point. By default they are the finest that the points fill."""
    parts = list(extents.scenes.values())
    bounds, points = total_rows(parts, "bounds"), int(total_rows(parts, "points").sum())
    if not points:
        raise DataError("there are no points to draw")
    placed = [
        Footprint(p.scene.name, joint_bounds(p.rows("bounds")).tolist(), p.scene.crs) for p in parts
    ]
    check_side_by_side([each for each in placed if not np.isnan(each.bounds).any()], "one view")

    def plan(size: float) -> Plan:
        west, south, east, north = (math.floor(end / size) for end in joint_bounds(bounds))
        return Plan(size, (west, east), (south, north), around_sensor=False)

    fitting = [each for each in _SIZES if math.prod(plan(each).shape) <= limits.PIXELS]
    if size is None and fitting:
        area = np.nansum(np.prod(bounds[:, 2:] - bounds[:, :2], axis=1))
        filled = DEFAULT_SIZE if parts[0].scene.scan else math.sqrt(_POINTS_IN_CELL * area / points)
        size = next((each for each in fitting if each >= filled), fitting[-1])
    if size is None or math.prod(plan(size).shape) > limits.PIXELS:
        west, south, east, north = joint_bounds(bounds)
        larger = f"--size {fitting[0]:g} or " if fitting else ""
        raise DataError(
            f"the points spread over {east - west:,.0f} x {north - south:,.0f} m, which is past "
            f"the limit of {limits.PIXELS:,} pixels. Give {larger}smaller --bounds."
        )
    return plan(size)


def joined(source: Source) -> Frame:
    """One frame with the points of all, on the ground and in metres."""
    for frame in source.frames:
        need_points(frame)
    scene = replace(source.frames[0].scene, scan=False, origin=None, units=(1.0, 1.0, 1.0))
    columns = _SHOWN.intersection(*(frame.columns for frame in source.frames))
    if any("label" in frame.columns for frame in source.frames):
        columns |= {"label"}
    return Frame(scene, "all", columns, lambda: _Joined(source.frames))


class _Joined(Content):
    long = True

    def __init__(self, frames: list[Frame]) -> None:
        self._frames = frames

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        first = self._frames[0].scene
        for frame in self._frames:
            for block in hiding_withheld(frame, frame.open()).blocks(frame.columns & set(columns)):
                block = {**block, "xyz": on_ground(frame, block["xyz"])}
                block.setdefault("label", np.zeros(len(block["xyz"]), np.uint16))
                if "rgb" in block and frame.scene.rgb_scale != first.rgb_scale:
                    block["rgb"] = block["rgb"] * (first.rgb_scale / frame.scene.rgb_scale)
                yield {name: block[name] for name in columns}


def as_raster(view: Layer, plan: Plan, source: Source, crs: str | None) -> Raster:
    """A view has +x up and +y to the left, so north up is a quarter turn from it."""
    scene: Scene = source.frames[0].scene
    x_unit, y_unit, z_unit = scene.units or (1.0, 1.0, 1.0)
    along_x, along_y = filled = np.nonzero(view["density"])
    columns, (ids, names) = joined(source).columns, band_ids(source.header.label_set)
    bands: dict[str, Array] = {
        "height": view["height"][filled] / z_unit,
        "density": view["density"][filled],
    }
    if "intensity" in columns:
        bands["intensity"] = view["intensity"][filled]
    if "label" in columns:
        bands["label"] = ids[view["label"][filled]]
    # Many LAS files have fields for colour, and hold zeros there.
    if "rgb" in columns and view["rgb"].any():
        bands |= dict(zip(("red", "green", "blue"), view["rgb"][filled].T, strict=True))
    width, height = plan.shape
    corner = plan.x[0] * plan.size, (plan.y[1] + 1) * plan.size
    return Raster(
        (height, width), along_y, width - 1 - along_x, bands, corner, plan.size,
        (x_unit, y_unit), crs, names, ("label",),
    )  # fmt: skip
