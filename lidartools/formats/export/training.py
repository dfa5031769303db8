"""What training code expects of points: finite float32 metres, and intensity from 0 to 1."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, log, plural
from lidartools.core.frame import Frame
from lidartools.core.source import Source

#: Beyond this many metres float32 no longer holds millimetres.
_FAR = 8192
#: The full returns of floats, of 8 bits and of 16.
_USUAL_SCALES = (1, 255, 65535)


class Coordinates:
    """One frame's, block by block. Rows stay as they are, so predictions still pair by row."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._shift: Array | None = None
        self._count = 0
        self._missing: list[Array] = []

    def of(self, xyz: Array) -> Array:
        """With (0, 0, 0), as sensors write a missing return, for a point that is not finite."""
        xyz = self._frame.scene.in_metres(xyz)
        self._shift = _shift(xyz) if self._shift is None else self._shift
        near = (xyz - self._shift if self._shift.any() else xyz).astype("<f4")
        if not np.isfinite(near).all():
            rows = np.flatnonzero(~np.isfinite(near).all(axis=1))
            near[rows] = 0
            self._missing.append(rows + self._count)
        self._count += len(near)
        return near

    def note_missing(self, path: Path) -> None:
        """In a map (0, 0, 0) is a place like any other, so a file lists the rows that are not."""
        if self._missing and not self._frame.scene.scan:
            path.parent.mkdir(exist_ok=True)
            np.concatenate(self._missing).astype("<i8").tofile(path)

    @property
    def pose(self) -> Array | None:
        """In metres, for the coordinates that were given out."""
        pose, scene = self._frame.place().pose, self._frame.scene
        if pose is not None and scene.units != (1.0, 1.0, 1.0):
            pose = np.column_stack([pose[:, :3], [*scene.in_metres(pose[:3, 3]), 1]])
        if self._shift is None or not self._shift.any():
            return pose
        moved = np.eye(4)
        moved[:3, 3] = self._shift
        return moved if pose is None else pose @ moved


def _shift(xyz: Array) -> Array:
    """Map coordinates would lose decimetres in float32, so their offset moves into the pose."""
    finite = xyz[np.isfinite(xyz).all(axis=1)] if xyz.dtype == np.float64 else xyz[:0]
    middle = np.median(finite, axis=0).round() if len(finite) else np.zeros(3)
    return middle if abs(middle).max() > _FAR / 2 else np.zeros(3)


class Intensities:
    """Shares of a full return. Those of no known scale are divided once all have been seen."""

    def __init__(self, source: Source) -> None:
        self._is_shard = bool(source.header.shard)
        self._clipped = 0
        #: For each source of no known scale, its highest value and the files that hold them.
        self._peaks: dict[str, float] = {}
        self._files: dict[str, set[Path]] = {}

    def of(self, frame: Frame, intensity: Array, file: Path) -> Array:
        scale, name = frame.scene.intensity_scale, frame.scene.source.name
        shares = intensity / np.float32(scale or 1)
        highest = 1 if scale else np.finfo(np.float32).max
        if not 0 <= shares.min(initial=0) <= shares.max(initial=0) <= highest:
            self._clipped += int(np.count_nonzero(~((shares >= 0) & (shares <= highest))))
            shares = np.nan_to_num(shares, posinf=1 if scale else 0).clip(0, highest)
        if not scale:
            self._peaks[name] = max(self._peaks.get(name, 0), float(shares.max(initial=0)))
            self._files.setdefault(name, set()).update([file] if len(shares) else [])
        return shares

    def finish(self, written: Callable[[Path], Array]) -> None:
        """`written` maps the intensities of one file into memory, to be changed in place."""
        for name, peak in self._peaks.items():
            if peak <= 1:
                continue
            scale = next((usual for usual in _USUAL_SCALES if peak <= usual), peak)
            found = f"the intensities of {name} reach {peak:g}, on no known scale"
            if self._is_shard:
                raise DataError(
                    f"{found}, and every shard must divide them alike. State a full return, as "
                    f"in --intensity-scale {scale:g}."
                )
            for file in self._files[name]:
                written(file)[:] /= np.float32(scale)
            log.warning("%s: divided by %g. --intensity-scale states another.", found, scale)
        if self._clipped:
            log.warning(
                "%s had an intensity that is NaN, negative or past the scale, and got 0 or 1",
                plural(self._clipped, "point"),
            )
