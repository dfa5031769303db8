"""--blend: a scan with parts of another, as PolarMix and LaserMix make it."""

import math
from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from lidartools.core.content import Array, Block, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.kernels import augment as kernels
from lidartools.kernels.arrays import records
from lidartools.ops.augment.beams import need_scan, need_sensor
from lidartools.ops.augment.moves import moved, rotation
from lidartools.ops.augment.points import count_of, joined, rows_of_classes
from lidartools.ops.augment.reading import hashes_of, read_scan
from lidartools.ops.augment.splits import split_of
from lidartools.ops.augment.step import Draw, Step

_INSTANCES = ("instance", "predicted_instance")
#: The highest instance that a .label file can hold.
_LAST_INSTANCE = 0xFFFF


class Blend(Step):
    name: str
    keeps_pose = False
    spoils = frozenset({"firing"})

    def __init__(self, selected: list[Frame]) -> None:
        self.words = f"--blend {self.name}"
        self._alike: dict[Hashable, list[Frame]] = {}
        #: Each frame's position among those that are like it.
        self._positions: dict[str, int] = {}
        for frame in selected:
            alike = self._alike.setdefault(_kind_of(frame), [])
            self._positions[frame.key] = len(alike)
            alike.append(frame)

    def check(self, frame: Frame) -> None:
        need_scan(frame, "--blend")
        if len(self._alike[_kind_of(frame)]) < 2:
            raise DataError(
                f"--blend needs a partner for {frame.key}, and no other selected frame has its "
                "source, split, sensor and columns. Select more frames."
            )

    def partner_points(self, draw: Draw, columns: Collection[str]) -> Block:
        partner = self._partner(draw)
        return read_scan(partner, partner.open(), columns)

    def lenders(self, draw: Draw) -> Sequence[int]:
        partner = self._partner(draw)
        return hashes_of(partner, partner.open(), draw.header).tolist()

    def _partner(self, draw: Draw) -> Frame:
        alike = self._alike[_kind_of(draw.frame)]
        steps = 1 + draw.key("partner") % (len(alike) - 1)
        return alike[(self._positions[draw.frame.key] + steps) % len(alike)]


class PolarBlend(Blend):
    """Half a turn from the partner, with all its things and two turned copies of them."""

    name = "polar"
    needs = frozenset({"xyz", "label"})
    turns = True

    def apply(self, draw: Draw, points: Block) -> Block:
        theirs = self.partner_points(draw, points.keys())
        azimuth = draw.uniform("sector", 0, 2 * math.pi)
        goes, comes = (
            _where(kernels.in_half_turn, draw, side, math.cos(azimuth), math.sin(azimuth))
            for side in (points, theirs)
        )
        things = _things(draw, theirs)
        comes[things] = True
        blended, (_, *copies) = _blended(points, ~goes, theirs, [comes, things, things])
        for third, copy in enumerate(copies):
            turn = rotation(draw.uniform(f"turn {third}", third, third + 1) * 2 * math.pi / 3)
            for name, values in moved(draw, copy, turn).items():
                if values is not copy[name]:
                    copy[name][:] = values
        return blended


class LaserBlend(Blend):
    """Equal bands of the field of view, from the scan and its partner in turn."""

    name = "laser"
    _BANDS = (4, 5, 6, 7, 8)

    def check(self, frame: Frame) -> None:
        need_sensor(frame, self.words)
        super().check(frame)

    def apply(self, draw: Draw, points: Block) -> Block:
        theirs, sensor = self.partner_points(draw, points.keys()), draw.frame.scene.sensor
        assert sensor
        bands = self._BANDS[draw.key("bands") % len(self._BANDS)]
        step = (sensor.fov_up - sensor.fov_down) / bands
        borders = [math.radians(sensor.fov_up - band * step) for band in range(1, bands)]
        slopes = np.array(list(map(math.tan, borders)), np.float32)
        goes, comes = (_where(kernels.in_odd_bands, draw, s, slopes) for s in (points, theirs))
        return _blended(points, ~goes, theirs, [comes])[0]


BLENDS: dict[str, type[Blend]] = {kind.name: kind for kind in (PolarBlend, LaserBlend)}


def _kind_of(frame: Frame) -> Hashable:
    """What partners share. Across splits, a later --split train would take in held-out points."""
    scene = frame.scene
    scales = scene.units, scene.origin, scene.intensity_scale, scene.rgb_scale
    return scene.source.name, split_of(frame), scene.scan, scene.sensor, scales, frame.columns


def _where(test: Callable[..., None], draw: Draw, points: Block, *settings: Any) -> Array:
    """The mask that a kernel makes of a scan."""
    mask = np.empty(length(points), bool)
    test(records(draw.frame.scene.from_sensor(points["xyz"])), *settings, mask)
    return mask


def _things(draw: Draw, points: Block) -> Array:
    """The positions of the points of countable classes."""
    if "label" not in points:
        return np.zeros(0, np.int64)
    is_thing = np.array([False, *(entry.thing for entry in draw.header.label_set.classes)])
    return rows_of_classes(points["label"], is_thing)


def _blended(
    ours: Block, kept: Array, theirs: Block, taken: list[Array]
) -> tuple[Block, list[Block]]:
    """Some of a scan's points and then some parts of another, and a view of each such part."""
    blended = joined((ours, kept), *((theirs, chosen) for chosen in taken))
    ends = accumulate(map(count_of, (kept, *taken)))
    parts = [{n: v[start:end] for n, v in blended.items()} for start, end in pairwise(ends)]
    for name in blended.keys() & _INSTANCES:
        highest = int(ours[name].max(initial=0))
        for part in parts:
            highest = _renumber(part[name], highest)
    return blended, parts


def _renumber(instances: Array, highest: int) -> int:
    """Give objects ids above `highest`, in place. Returns the highest id after that."""
    own = int(instances.max(initial=0))
    if highest + own > _LAST_INSTANCE // 4:
        # Sorting is slow, and only large ids need it to stay within what files can hold.
        rows = np.flatnonzero(instances > 0)
        ids, ranks = np.unique(instances[rows], return_inverse=True)
        instances[rows], own = ranks + 1, len(ids)
    kernels.raise_ids(instances, highest)
    return highest + own
