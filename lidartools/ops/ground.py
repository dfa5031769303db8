"""Points on one ground: a map's own coordinates, or a drive's world frame, in metres."""

from collections.abc import Iterable

import numpy as np

from lidartools.core.content import Array
from lidartools.core.crs import require_one_crs
from lidartools.core.errors import DataError, listed
from lidartools.core.footprints import Footprint, are_piled
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.poses import transform
from lidartools.core.scene import Scene

#: West, south, east and north of no points at all.
NOWHERE = (np.nan,) * 4


def on_ground(frame: Frame, xyz: Array) -> Array:
    """In float64, with NaN for an invalid point."""
    metres = frame.scene.in_metres(xyz.astype(np.float64, copy=False))
    valid = frame.scene.valid(xyz)
    if not valid.all():
        metres = np.where(valid[:, None], metres, np.nan)
    if not frame.scene.scan:
        return metres
    if (pose := frame.place().pose) is None:
        raise DataError(
            f"{frame.key} has no pose, so it has no place on a map. "
            "`lidartools register` estimates poses."
        )
    return transform(pose, metres)


def bounds_of(xyz: Array) -> Array:
    """West, south, east and north, passing over NaN."""
    x, y = xyz[:, 0], xyz[:, 1]
    low, high = ([end.reduce(v, initial=np.nan) for v in (x, y)] for end in (np.fmin, np.fmax))
    return np.array([*low, *high])


def joint_bounds(bounds: Array) -> Array:
    """The bounds of rows of bounds."""
    return bounds_of(np.reshape(bounds, (-1, 2)))


def check_one_ground(scenes: Iterable[Scene], purpose: str) -> str | None:
    """The CRS of scenes that can lie on one map. `purpose` is a noun, such as "a GeoTIFF"."""
    scenes = list(scenes)
    names = listed((scene.name for scene in scenes), 3)
    if len(scenes) > 1 and any(scene.scan for scene in scenes):
        raise DataError(
            f"each drive has a world frame of its own, so {purpose} can show just one of {names}. "
            "Choose it with --scenes."
        )
    if len({scene.units for scene in scenes}) > 1:
        raise DataError(f"{names} have different units, and {purpose} needs one. Use --scenes.")
    return require_one_crs(scenes, purpose)


def check_side_by_side(footprints: list[Footprint], purpose: str) -> None:
    """Without a CRS, only their lying side by side shows that scenes share their coordinates."""
    if not any(footprint.crs for footprint in footprints) and are_piled(footprints):
        raise DataError(
            f"{listed((footprint.name for footprint in footprints), 3)} have no CRS and lie on top "
            f"of each other, so {purpose} can show just one. Choose it with --scenes."
        )


def band_ids(label_set: LabelSet) -> tuple[Array, dict[int, str]]:
    """What a raster holds for each class from 0, and the names of those values.

    They are the ids that files hold, such as ASPRS's codes, if every class has one.
    """
    own = [entry.id for entry in label_set.classes if entry.id is not None]
    ids = own if len(own) == len(label_set) else list(range(1, len(label_set) + 1))
    return np.array([np.nan, *ids]), dict(zip(ids, label_set.names, strict=True))
