"""Questions about single points, and a person's answers to them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, plural
from lidartools.core.frame import Frame


@dataclass(frozen=True, kw_only=True)
class Points:
    """Points of a source, one to a row. Text is in arrays of objects."""

    #: The names of each point's scene and frame.
    scene: Array
    frame: Array
    #: Its position among all the points of its frame, from 0.
    point: Array
    #: As the frame holds them, in its own axes and units: [N, 3] float64.
    xyz: Array

    def __len__(self) -> int:
        return len(self.point)

    def take(self, rows: Array) -> Self:
        """These rows, given as numbers or as a mask."""
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    def rows_of(self, frame: Frame) -> Array:
        """The numbers of the rows that are about a frame."""
        return np.array(self._rows.get((frame.scene.name, frame.name), ()), np.int64)

    @cached_property
    def _rows(self) -> dict[tuple[str, str], list[int]]:
        rows = defaultdict(list)
        for row, names in enumerate(zip(self.scene, self.frame, strict=True)):
            rows[names].append(row)
        return rows


@dataclass(frozen=True, kw_only=True)
class Questions(Points):
    #: The likeliest class of each point, from 1, or 0 for no suggestion.
    suggested: Array
    #: The class that `--truth` fills in, with 0 for a point without one. None for a person to fill.
    truth: Array | None = None

    def take(self, rows: Array) -> Self:
        columns = {f.name: getattr(self, f.name) for f in fields(self)}
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})


@dataclass(frozen=True, kw_only=True)
class Answers(Points):
    """Each point at most once, in the order of the source's frames and points.

    `xyz` is what the file says, which a spreadsheet may have rounded.
    """

    #: The class of each point, from 1. It is 0 where the person was asked and wrote `?`.
    label: Array
    #: How far each coordinate may be from the point's, given the digits that were written.
    tolerance: Array
    #: Where each answer stands, such as "round1.csv, line 7".
    line: Array

    @property
    def given(self) -> Answers:
        """Those that name a class."""
        return self.take(self.label > 0)

    def verify(self, rows: Array, xyz: Array) -> None:
        """Refuse these rows unless they are at `xyz`, which is NaN for a point past the last."""
        agrees = (np.abs(self.xyz[rows] - xyz) <= self.tolerance[rows]).all(axis=1)
        if agrees.all():
            return
        wrong = np.flatnonzero(~agrees)
        row, actual = rows[wrong[0]], xyz[wrong[0]]
        point = f"point {self.point[row]} of {self.scene[row]}/{self.frame[row]}"
        fault = f"{point} is at {_spelt(actual)}, not at {_spelt(self.xyz[row])}"
        if np.isnan(actual).any():
            fault = f"there is no {point}"
        others = f", and {plural(len(wrong) - 1, 'more answer')} like it" if len(wrong) > 1 else ""
        raise DataError(
            f"{self.line[row]}: {fault}{others}. Answers fit only the very frames that were "
            "asked about, since filtering and thinning renumber the points. Give those frames, or "
            "delete the line."
        )


def _spelt(xyz: Array) -> str:
    return "(" + ", ".join(f"{value:.10g}" for value in xyz) + ")"
