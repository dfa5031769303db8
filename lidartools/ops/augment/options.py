"""The options of `augment`, checked, and the steps that they stand for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.ops.augment.blends import BLENDS
from lidartools.ops.augment.corruptions import parse_corruption
from lidartools.ops.augment.moves import Dropout, Jitter, Move, Span
from lidartools.ops.augment.step import Step
from lidartools.ops.augment.thinning import FewerBeams

#: What each option means without a value.
ROTATE, FLIP, SCALE, JITTER, DROPOUT = 180.0, "xy", (0.95, 1.05), 0.01, 0.1
#: True for the usual span, or one number for as much to either side, or the two ends.
Extent = bool | float | Sequence[float]


@dataclass(frozen=True)
class Changes:
    """Every option but --paste. None or nothing is an option that was not given."""

    blend: str | None
    beams: int | None
    corrupt: str | None
    #: The steps that need to know nothing of the source, in their order.
    moves: list[Step]

    @classmethod
    def of(
        cls, rotate: Extent, flip: bool | str, scale: Extent, jitter: float, dropout: float,
        blend: str | None, beams: int | None, corrupt: str | None,
    ) -> "Changes":  # fmt: skip
        if blend is not None and blend not in BLENDS:
            raise UsageError(f"--blend takes {' or '.join(BLENDS)}")
        if beams is not None and beams < 1:
            raise UsageError("--beams takes the number of beams to keep, from 1 up")
        if corrupt is not None:
            parse_corruption(corrupt)
        moves: list[Step] = []
        if dropout is not False:
            moves.append(Dropout(_share(dropout)))
        if not (rotate is False and flip is False and scale is False):
            moves.append(Move(_angles(rotate), _axes(flip), _factors(scale)))
        if jitter is not False:
            moves.append(Jitter(_metres(jitter)))
        return cls(blend, beams, corrupt, moves)

    @property
    def is_empty(self) -> bool:
        return not (self.blend or self.beams or self.corrupt or self.moves)

    def steps(self, selected: Source) -> list[Step]:
        """Those that rely on the sensor's geometry come before those that change it."""
        steps: list[Step] = []
        if self.blend:
            steps.append(BLENDS[self.blend](selected.frames))
        if self.beams:
            steps.append(FewerBeams(self.beams))
        if self.corrupt:
            kind, level = parse_corruption(self.corrupt)
            steps.append(kind(level, self.beams, selected.header.label_set))
        return steps + self.moves


def _span(given: Extent, usual: Extent, middle: float) -> Span:
    """NaN for what is no span, which then fails every test."""
    numbers = np.ravel(usual if given is True else given).astype(float).tolist()
    if len(numbers) == 1:
        return middle - numbers[0], middle + numbers[0]
    return (numbers[0], numbers[1]) if len(numbers) == 2 else (math.nan, math.nan)


def _angles(given: Extent) -> Span | None:
    if given is False:
        return None
    low, high = _span(given, ROTATE, 0)
    if not -360 <= low <= high <= 360 or low == high == 0:
        raise UsageError(
            "--rotate takes the most degrees to either side, above 0 and up to 360, or MIN,MAX"
        )
    return low, high


def _factors(given: Extent) -> Span | None:
    if given is False:
        return None
    low, high = _span(given, SCALE, 1)
    # One larger number is more likely meant as a factor than as a share to either side.
    least = 0.5 if np.size(given) == 1 else 0
    if not least < low <= high < math.inf or low == high == 1:
        raise UsageError(
            "--scale takes the least and greatest factor, as in 0.9,1.1, or a share to either "
            "side that is below 0.5, as in 0.1"
        )
    return low, high


def _axes(given: bool | str) -> str:
    if isinstance(given, bool):
        return FLIP if given else ""
    axes = "".join(sorted(str(given).replace(",", "")))
    if axes not in ("x", "y", "xy"):
        raise UsageError("--flip takes the axes that may change sign: x, y or xy")
    return axes


def _metres(given: float) -> float:
    metres = JITTER if given is True else float(given)
    if not 0 < metres < math.inf:
        raise UsageError("--jitter takes the deviation of the noise in metres, above 0")
    return metres


def _share(given: float) -> float:
    share = DROPOUT if given is True else float(given)
    if not 0 < share < 1:
        raise UsageError("--dropout takes the share of points to drop, between 0 and 1, as in 0.1")
    return share
