"""Reading back where each frame of a tally lies."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.footprints import Footprint
from lidartools.core.scene import Scene
from lidartools.core.tally import SceneTally, Tally
from lidartools.ops.evaluate.ground.cells import Cells, unpack
from lidartools.ops.ground import joint_bounds

#: A frame's row `ground`, in metres: its bounds, a place among its points, and the edge of the
#: cells that its blocks are made from. NaN for what it does not have.
BOUNDS, NEAR, CELL = slice(0, 4), slice(4, 6), 6
NOT_PLACED = np.full(7, np.nan)


def ground_rows(part: SceneTally) -> Array:
    """A row for each frame, also of a scene that is not placed, or is only in some shards."""
    if "ground" in part.batches and len(part.rows("ground")) == len(part.frames):
        return part.rows("ground")
    return np.tile(NOT_PLACED, (len(part.frames), 1))


def even_out(tally: Tally) -> None:
    """Rows are stored for all of a tally's scenes or for none, and only some may be placed."""
    parts = tally.scenes.values()
    for part in parts:
        part.batches.pop("other_ground", None)
    if any("ground" in part.batches for part in parts):
        for part in parts:
            part.batches["ground"] = [ground_rows(part)]


def cells_of(part: SceneTally, name: str, size: float) -> Cells:
    places = ground_rows(part)[:, NEAR]
    places = places[~np.isnan(places[:, 0])]
    near = places[len(places) // 2] if len(places) else np.zeros(2)
    return unpack(*part.counts[name].totals(), size, near)


def in_own_units(scene: Scene, bounds: Array) -> list[float]:
    x_unit, y_unit, _ = scene.units or (1, 1, 1)
    return (bounds / np.array([x_unit, y_unit] * 2)).tolist()


def footprints(parts: list[SceneTally]) -> list[Footprint]:
    """Of the scenes that hold points, in metres."""
    found = [(part.scene, joint_bounds(ground_rows(part)[:, BOUNDS])) for part in parts]
    return [Footprint(s.name, b.tolist(), s.crs) for s, b in found if not np.isnan(b).any()]
