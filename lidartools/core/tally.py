"""Tallies: integer sums and best-of lists, which merge in any grouping."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lidartools.core.best import Best, merge_best
from lidartools.core.content import Array
from lidartools.core.scene import Scene
from lidartools.core.source import Header

#: A result as JSON values. Every table, figure and page is drawn from one.
Summary = dict[str, Any]


@dataclass(slots=True)
class FrameTally:
    """What one frame contributes."""

    #: int64 arrays, added up over the scene.
    sums: dict[str, Array] = field(default_factory=dict)
    #: Sparse sums: int64 keys and their counts. The keys alone are a set, merged by union.
    counts: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    #: Small arrays, kept for each frame.
    rows: dict[str, Array] = field(default_factory=dict)
    #: Candidates for lists of which only the best of the whole run are kept.
    best: dict[str, Best] = field(default_factory=dict)

    def include(self, other: FrameTally, prefix: str = "") -> None:
        """Take in what else was counted of the frame, under names that start with `prefix`."""
        self.sums |= {prefix + name: values for name, values in other.sums.items()}
        self.counts |= {prefix + name: values for name, values in other.counts.items()}
        self.rows |= {prefix + name: values for name, values in other.rows.items()}
        self.best |= {prefix + name: values for name, values in other.best.items()}


class Counts:
    """Sparse int64 sums by int64 key."""

    def __init__(self) -> None:
        self._parts: list[tuple[Array, Array]] = []

    def add(self, keys: Array, counts: Array) -> None:
        self._parts.append((keys, counts))
        if len(self._parts) > 128:
            self.totals()

    def totals(self) -> tuple[Array, Array]:
        """The keys in order, and their sums."""
        none = np.zeros(0, np.int64)
        keys, counts = map(np.concatenate, zip((none, none), *self._parts, strict=True))
        distinct, position = np.unique(keys, return_inverse=True)
        sums = np.zeros(len(distinct), np.int64)
        np.add.at(sums, position, counts)
        self._parts = [(distinct, sums)]
        return distinct, sums


@dataclass
class SceneTally:
    scene: Scene
    frames: list[str] = field(default_factory=list)
    sums: dict[str, Array] = field(default_factory=dict)
    counts: dict[str, Counts] = field(default_factory=dict)
    #: For each name, batches of rows whose first axis runs over frames.
    batches: dict[str, list[Array]] = field(default_factory=dict)
    #: The lists of the whole run, which all its scenes share.
    best: dict[str, Best] = field(default_factory=dict)

    def add(self, frames: list[str], part: FrameTally, batched: bool = False) -> None:
        self.frames += frames
        for name, values in part.sums.items():
            self.sums[name] = self.sums[name] + values if name in self.sums else values
        for name, (keys, counts) in part.counts.items():
            self.counts.setdefault(name, Counts()).add(keys, counts)
        for name, row in part.rows.items():
            self.batches.setdefault(name, []).append(row if batched else row[None])
        merge_best(self.best, part.best)

    def rows(self, name: str) -> Array:
        if len(self.batches[name]) > 1:
            self.batches[name] = [np.concatenate(self.batches[name])]
        return self.batches[name][0]

    def contents(self) -> FrameTally:
        """Its own sums, counts and rows so far, with the rows in one batch."""
        counts = {name: counts.totals() for name, counts in self.counts.items()}
        return FrameTally(self.sums, counts, {name: self.rows(name) for name in self.batches})


@dataclass
class Tally:
    kind: str
    header: Header
    #: The operation's settings, as JSON values. Tallies merge only if theirs are equal.
    settings: dict[str, Any]
    scenes: dict[str, SceneTally] = field(default_factory=dict)
    #: Sets of names that the result should mention, such as scenes left out.
    remarks: dict[str, set[str]] = field(default_factory=dict)
    best: dict[str, Best] = field(default_factory=dict)

    def of(self, scene: Scene) -> SceneTally:
        if scene.name not in self.scenes:
            if self.scenes:
                # The scene before is most likely done, and its many small arrays can be packed.
                next(reversed(self.scenes.values())).contents()
            self.scenes[scene.name] = SceneTally(scene, best=self.best)
        return self.scenes[scene.name]

    def merge(self, other: Tally) -> None:
        """Add a tally of the frames that come next."""
        for part in other.scenes.values():
            self.of(part.scene).add(part.frames, part.contents(), batched=True)
        for name, remarks in other.remarks.items():
            self.remarks.setdefault(name, set()).update(remarks)
        merge_best(self.best, other.best)


def one_count(count: int) -> tuple[Array, Array]:
    """A single number as a sparse sum, which unlike other sums a frame may leave out."""
    return np.zeros(1, np.int64), np.array([count], np.int64)


def total(parts: list[SceneTally], name: str) -> Array:
    """One sum, over scenes."""
    return np.add.reduce([part.sums[name] for part in parts])


def total_counts(parts: list[SceneTally], name: str) -> tuple[Array, Array]:
    counts = Counts()
    for part in parts:
        if name in part.counts:
            counts.add(*part.counts[name].totals())
    return counts.totals()


def total_rows(parts: list[SceneTally], name: str) -> Array:
    return np.concatenate([part.rows(name) for part in parts])
