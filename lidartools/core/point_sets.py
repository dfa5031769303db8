"""Exact points of a frame, in a form that is small and can be checked against a source."""

from dataclasses import dataclass

import numpy as np
import xxhash

from lidartools.core.content import Array


@dataclass(frozen=True)
class PointSet:
    """Some points of one frame."""

    frame: str
    #: How many points the whole frame has.
    frame_points: int
    #: [R, 2]: the first row and the length of each run of consecutive rows, ascending.
    runs: Array
    #: What `Digest` gives for their coordinates.
    digest: str

    def rows_in(self, start: int, stop: int) -> Array:
        """Its points in the block from `start` to `stop`, counted from the block's first."""
        firsts, ends = self.runs[:, 0].clip(start, stop), self.runs.sum(axis=1).clip(start, stop)
        return rows_of(np.column_stack([firsts - start, ends - firsts]))


class Digest:
    """Of coordinates in the order of their rows, given in pieces of any length."""

    def __init__(self) -> None:
        self._hash = xxhash.xxh3_64()

    def add(self, xyz: Array) -> None:
        self._hash.update(xyz.astype("<f8").tobytes())

    def __str__(self) -> str:
        return self._hash.hexdigest()


def runs_of(rows: Array) -> Array:
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
    return np.column_stack([rows[starts], np.diff(starts, append=len(rows))]).astype(np.int64)


def rows_of(runs: Array) -> Array:
    firsts, lengths = runs.T
    before = np.cumsum(lengths) - lengths
    return np.repeat(firsts - before, lengths) + np.arange(lengths.sum())
