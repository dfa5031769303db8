"""Predictions that have coordinates, joined to the true points at the same positions."""

from collections.abc import Collection, Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block, Wrapped, concatenate, in_blocks, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.sources.predictions.matching import Matching, Side, match_points
from lidartools.sources.predictions.precision import coordinate_steps

#: Columns that tell apart the points at one position, where both files have them unchanged.
HINTS = frozenset({"gps_time", "return_number", "intensity", "raw_label"})
#: Above this share of undecided points, the pairing would decide the score.
_MOST_UNDECIDED = 0.001
_BY_ROW = "If the rows do correspond, add --match order."


class _Space(NamedTuple):
    """Both clouds in one system of coordinates, with the step to which each was rounded."""

    truth: Array
    true_step: Array
    predicted: Array
    predicted_step: Array

    @property
    def tolerance(self) -> Array:
        """Just under a step, so that a cloud that was moved by a whole one differs."""
        return np.maximum(0.999 * np.maximum(self.true_step, self.predicted_step), 1e-9)


class ByPosition(Wrapped):
    """A frame with some columns from another. `theirs` gives each one's name there.

    Blocks pass straight through while their rows agree. From the first that does not, the rest of
    both clouds is held in memory and matched.
    """

    def __init__(self, truth: Frame, predicted: Frame, theirs: dict[str, str]) -> None:
        super().__init__(truth.open())
        self._other = predicted.open()
        self.long = self.long or self._other.long
        self._truth, self._predicted, self._theirs = truth, predicted, theirs
        self._hints = sorted(HINTS & truth.columns & predicted.columns)

    def hold(self) -> None:
        self.inner.hold()
        self._other.hold()

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        theirs = {name: self._theirs[name] for name in columns if name in self._theirs}
        ours = set(columns) - theirs.keys()
        if not theirs:
            yield from self.inner.blocks(columns)
            return
        compared = {"xyz", *self._hints}
        pairs = self._aligned(
            self.inner.blocks(ours | compared | (self._truth.columns & {"label"})),
            self._other.blocks({*theirs.values(), *compared, "prediction"}),
        )
        for points, other in pairs:
            yield {c: other[theirs[c]] if c in theirs else points[c] for c in columns}

    def _aligned(self, *sides: Iterator[Block]) -> Iterator[tuple[Block, Block]]:
        passed = 0
        pairs: Iterator[tuple[Block, ...]] = zip_longest(*sides, fillvalue={})
        for points, other in pairs:
            if self._rows_agree(points, other):
                passed += length(points)
                yield points, other
                continue
            points, other = self._gather(chain([(points, other)], pairs), passed)
            order = self._match(points, other, passed)
            other = {name: values[order] for name, values in other.items()}
            yield from zip(in_blocks([points]), in_blocks([other]), strict=True)

    def _rows_agree(self, points: Block, other: Block) -> bool:
        if not (points and other) or length(points) != length(other):
            return False
        if any(_is_shuffled(points[name], other[name]) for name in self._hints):
            return False
        if np.array_equal(points["xyz"], other["xyz"]):
            return True
        return any(map(_are_close, self._spaces(points["xyz"], other["xyz"])))

    def _gather(self, pairs: Iterator[tuple[Block, ...]], passed: int) -> tuple[Block, Block]:
        held: tuple[list[Block], list[Block]] = [], []
        counts = [0, 0]
        for pair in pairs:
            for side, block in enumerate(pair):
                counts[side] += length(block)
                held[side].extend([block] if block else [])
            if min(counts) > limits.POINTS_REORDERED:
                raise DataError(
                    f"{self._predicted.file} does not list the points of {self._truth.key} in "
                    f"their order, and pairing by position is limited to "
                    f"{limits.POINTS_REORDERED:,} points. Sort both files alike, or cut them into "
                    f"the same smaller tiles. {_BY_ROW}"
                )
            if counts[0] != counts[1]:
                # One side has ended, so the rest of the other is only counted.
                held = [], []
        if counts[0] != counts[1]:
            raise DataError(
                f"{self._predicted.file} holds {passed + counts[1]:,} points, but "
                f"{self._truth.key} has {passed + counts[0]:,} points. Predict for every point."
            )
        return concatenate(held[0]), concatenate(held[1])

    def _match(self, points: Block, other: Block, passed: int) -> Array:
        """For each true point, the row of its prediction."""
        hints = [name for name in self._hints if _same_values(points[name], other[name])]
        labels = points.get("label", np.zeros(length(points), np.uint16))
        total, failures = passed + length(points), list[Matching]()
        for space in self._spaces(points["xyz"], other["xyz"]):
            truth = Side(space.truth / space.tolerance, [points[h] for h in hints], labels)
            predicted = Side(
                space.predicted / space.tolerance, [other[h] for h in hints], other["prediction"]
            )
            truth_is_finer = space.true_step.sum() <= space.predicted_step.sum()
            match = match_points(*((truth, predicted) if truth_is_finer else (predicted, truth)))
            if match.partner is not None and match.undecided <= _MOST_UNDECIDED * total:
                return match.partner if truth_is_finer else np.argsort(match.partner)
            failures.append(match)
        raise self._refusal(min(failures, key=lambda match: match.strays), total)

    def _refusal(self, match: Matching, total: int) -> DataError:
        predicted, truth = self._predicted.file, self._truth.key
        if match.strays:
            return DataError(
                f"{predicted} holds other points than {truth}: {match.strays:,} of {total:,} have "
                f"no partner at the same position. {_BY_ROW}"
            )
        return DataError(
            f"{predicted} lists the points of {truth} in another order, and its coordinates are "
            f"too coarse to tell {match.undecided:,} of them apart. Save them in float64, or in "
            f"the truth's order. {_BY_ROW}"
        )

    def _spaces(self, truth: Array, predicted: Array) -> Iterator[_Space]:
        """As the files have them and, since an export may move an offset into a pose, posed."""
        frames, clouds = (self._truth, self._predicted), (truth, predicted)
        local = [_with_steps(frame, xyz) for frame, xyz in zip(frames, clouds, strict=True)]
        yield _Space(*local[0], *local[1])
        if frames[0].scene.units != frames[1].scene.units and all(f.scene.units for f in frames):
            metres = [
                [frame.scene.in_metres(values) for values in side]
                for frame, side in zip(frames, local, strict=True)
            ]
            yield _Space(*metres[0], *metres[1])
        poses = [frame.place().pose for frame in frames]
        if any(pose is not None for pose in poses) and all(f.scene.units for f in frames):
            posed = [
                _in_world(frame, pose, *side)
                for frame, pose, side in zip(frames, poses, local, strict=True)
            ]
            yield _Space(*posed[0], *posed[1])


def _with_steps(frame: Frame, xyz: Array) -> tuple[Array, Array]:
    return xyz.astype(np.float64), coordinate_steps(xyz, frame.scene)


def _in_world(frame: Frame, pose: Array | None, xyz: Array, step: Array) -> tuple[Array, Array]:
    if pose is not None:
        xyz, step = transform(pose, xyz), np.abs(pose[:3, :3]) @ step
    return frame.scene.in_metres(xyz), frame.scene.in_metres(step)


def _are_close(space: _Space) -> bool:
    with np.errstate(invalid="ignore"):
        near = (np.abs(space.truth - space.predicted) < space.tolerance).all(axis=1)
    # Exports for training write (0, 0, 0) for a point that is not finite.
    rest = space.truth[~near], space.predicted[~near]
    lost = [~np.isfinite(xyz).all(axis=1) | ~xyz.any(axis=1) for xyz in rest]
    return bool((lost[0] & lost[1]).all())


def _same_values(first: Array, second: Array) -> bool:
    return np.array_equal(np.sort(first), np.sort(second))


def _is_shuffled(first: Array, second: Array) -> bool:
    """Points at one position may have changed places, which only their other columns show."""
    return not np.array_equal(first, second) and _same_values(first, second)
