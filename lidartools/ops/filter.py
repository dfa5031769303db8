"""Keeping some of each frame's points, in their order and with all their columns."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lidartools.core.content import Array, Block, Wrapped, in_blocks, length
from lidartools.core.errors import UsageError
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Header, Source
from lidartools.ops import conditions
from lidartools.ops.comparisons import Meaning, PerPoint, ranges
from lidartools.ops.operation import need_points, without_layers

#: A lowest and a highest value for each axis, or for range.
Bounds = list[tuple[float, float]]
_BOX = "X0,X1,Y0,Y1,Z0,Z1"


class Filter:
    """A point is kept if it passes every test."""

    def __init__(
        self,
        range: Sequence[float] | None,
        box: Sequence[float] | None,
        outside: Sequence[float] | None,
        drop_invalid: bool,
        where: Sequence[str],
    ) -> None:
        self._range = _as_bounds(range, "--range", "MIN,MAX")
        self._box = _as_bounds(box, "--box", _BOX)
        self._outside = _as_bounds(outside, "--outside", _BOX)
        self._by_position = bool(self._range or self._box or self._outside or drop_invalid)
        self._where = [conditions.parse(text) for text in where]
        if not (self._by_position or self._where):
            raise UsageError(
                "say which points to keep: --range, --box, --outside, --drop-invalid or --where"
            )
        self._choice = f"filter {self._range} {self._box} {self._outside} {drop_invalid} {[*where]}"
        #: By frame, since a writer may pass over one several times.
        self._counts: dict[str, dict[str, int]] = {}

    def apply(self, source: Source) -> Source:
        return source.each(self._of_part).noting(self._choice)

    def take_totals(self) -> Counter[tuple[str, str]]:
        """The points read and kept since the last call."""
        counts, self._counts = self._counts, {}
        totals: Counter[tuple[str, str]] = Counter()
        for of_frame in counts.values():
            totals.update({("filter", name): count for name, count in of_frame.items()})
        return totals

    def record(self, frame: Frame, points: int, kept: int) -> None:
        self._counts[frame.key] = {"points": points, "kept": kept}

    def _of_part(self, part: Source) -> Source:
        plans: dict[tuple[str, frozenset[str]], tuple[set[str], list[PerPoint]]] = {}
        frames = []
        for frame in part.frames:
            alike = frame.scene.name, frame.columns
            if alike not in plans:
                plans[alike] = self._plan(frame, part.header)
            opener = partial(_Filtered, frame, self, *plans[alike])
            frames.append(frame.with_content(frame.columns, opener))
        return without_layers(replace(part, frames=frames))

    def _plan(self, frame: Frame, header: Header) -> tuple[set[str], list[PerPoint]]:
        """The columns to read, and the tests of them."""
        meaning = Meaning(frame, header)
        tests = [meaning.test(condition) for condition in self._where]
        if not self._by_position:
            return meaning.needs, tests
        need_points(frame)
        return meaning.needs | {"xyz"}, [partial(self._is_in_place, frame.scene), *tests]

    def _is_in_place(self, scene: Scene, block: Block) -> Array:
        # With each axis in one piece, every test below is several times faster.
        xyz = np.asfortranarray(block["xyz"])
        keep = scene.valid(xyz)
        if self._range:
            keep &= _within([ranges(scene, xyz)], self._range)
        if self._box:
            keep &= _within(list(xyz.T), self._box)
        if self._outside:
            keep &= ~_within(list(xyz.T), self._outside)
        return keep


def _as_bounds(values: Sequence[float] | None, option: str, form: str) -> Bounds:
    if values is None:
        return []
    pairs = [
        (float(low), float(high)) for low, high in zip(values[::2], values[1::2], strict=False)
    ]
    if len(values) != len(form.split(",")) or not all(low <= high for low, high in pairs):
        raise UsageError(f"{option} takes {form}, each lower bound before its upper one")
    return pairs


def _within(axes: list[Array], bounds: Bounds) -> Array:
    inside = np.ones(len(axes[0]), bool)
    with np.errstate(over="ignore"):
        for values, (low, high) in zip(axes, bounds, strict=True):
            inside &= (values >= low) & (values <= high)
    return inside


class _Filtered(Wrapped):
    def __init__(self, frame: Frame, op: Filter, needs: set[str], tests: list[PerPoint]) -> None:
        super().__init__(frame.open())
        self._frame, self._op, self._needs, self._tests = frame, op, needs, tests

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        return in_blocks(self._pieces(columns))

    def _pieces(self, columns: Collection[str]) -> Iterator[Block]:
        points = kept = 0
        for block in self.inner.blocks(self._needs.union(columns)):
            rows = np.flatnonzero(np.logical_and.reduce([test(block) for test in self._tests]))
            points, kept = points + length(block), kept + len(rows)
            yield {name: _take(block[name], rows) for name in columns}
        self._op.record(self._frame, points, kept)


def _take(values: Array, rows: Array) -> Array:
    if values.ndim == 2 and not values.flags.c_contiguous:
        # Cut from a scan. `take` would first copy it whole, a short row at a time.
        return np.column_stack([axis[rows] for axis in values.T])
    return values.take(rows, axis=0)
