"""One frame's findings as sightings: each doubted object once, whatever evidence found it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block, Content, length
from lidartools.core.frame import Frame
from lidartools.kernels import regions
from lidartools.ops.audit.evidence import Finding

#: Of one frame's findings, the strongest are kept, up to this many and this many points.
_MOST_FINDINGS, _MOST_POINTS = 2_000, 2**22
#: Two findings are of one object if they share this part of the larger one's points.
_SAME_OBJECT = 0.4
#: In metres: the cells in which pieces of a region touch across tiles.
_TOUCH = 1.0


class Reason(NamedTuple):
    """What one kind of evidence says of an object."""

    score: float
    suggested: int
    words: str


@dataclass(frozen=True)
class Sighting:
    rows: Array
    label: int
    instance: int
    #: By the kind of evidence.
    reasons: dict[str, Reason]

    @property
    def priority(self) -> float:
        return priority(combined(self.reasons), len(self.rows))

    def joined(self, other: "Sighting") -> "Sighting":
        return Sighting(
            np.union1d(self.rows, other.rows),
            self.label,
            self.instance or other.instance,
            strongest([self.reasons, other.reasons]),
        )


def combined(reasons: dict[str, Reason]) -> float:
    """The chance that some kind of evidence is right, if they err independently."""
    return 1 - float(np.prod([1 - reason.score for reason in reasons.values()]))


def priority(score: float, points: int) -> float:
    """What ranks suspects: size matters among small ones, and hardly among large ones."""
    return score * (1 - (points + 1) ** (-1 / 3))


def strongest(of_several: list[dict[str, Reason]]) -> dict[str, Reason]:
    """Each kind's best reason, the strongest first. Repeats add nothing, as mistakes repeat too."""
    best: dict[str, Reason] = {}
    pairs = [(reason, kind) for reasons in of_several for kind, reason in reasons.items()]
    for reason, kind in sorted(pairs, reverse=True):
        best.setdefault(kind, reason)
    return best


def suggestion(reasons: dict[str, Reason]) -> int:
    return next((reason.suggested for reason in reasons.values() if reason.suggested), 0)


class Picked:
    """The coordinates of some points of a frame, read in one pass."""

    def __init__(self, content: Content, rows: Array) -> None:
        self._rows, pieces = rows, []
        self.frame_points = 0
        for start, block in numbered_blocks(content, frozenset({"xyz"})):
            self.frame_points = start + length(block)
            low, high = np.searchsorted(rows, [start, self.frame_points])
            pieces.append(block["xyz"][rows[low:high] - start])
        self._xyz = np.concatenate(pieces)

    def at(self, rows: Array) -> Array:
        return self._xyz[np.searchsorted(self._rows, rows)]


def numbered_blocks(content: Content, columns: frozenset[str]) -> Iterator[tuple[int, Block]]:
    """Each block after the row of its first point."""
    start = 0
    for block in content.blocks(columns):
        yield start, block
        start += length(block)


def sightings_of(
    frame: Frame, content: Content, findings: list[tuple[str, Finding]]
) -> tuple[list[Sighting], Picked, int]:
    """Sightings that share no point, their points, and how many findings were too many to keep."""
    every = [
        Sighting(
            f.rows, f.label, f.instance, {kind: Reason(float(f.score), int(f.suggested), f.words)}
        )
        for kind, f in findings
    ]
    every.sort(key=lambda sighting: (-sighting.priority, sighting.rows[0]))
    fitting = np.searchsorted(np.cumsum([len(each.rows) for each in every]), _MOST_POINTS) + 1
    kept = every[: min(int(fitting), _MOST_FINDINGS)]
    rows = np.unique(np.concatenate([sighting.rows for sighting in kept]))
    picked = Picked(content, rows)
    whole = _across_tiles(frame, kept, picked) if content.long else kept
    return _without_overlaps(whole, rows), picked, len(every) - len(kept)


def _across_tiles(frame: Frame, pieces: list[Sighting], picked: Picked) -> list[Sighting]:
    """Pieces that touch, and of which the same is said, are one."""
    claims: dict[tuple[object, ...], int] = {}
    cells = []
    for piece in pieces:
        claim = (*piece.reasons, piece.label, piece.instance, suggestion(piece.reasons))
        metres = frame.scene.in_metres(picked.at(piece.rows))
        kinds = np.full(len(metres), claims.setdefault(claim, len(claims)))
        cells.append(np.column_stack([kinds, np.floor(metres / _TOUCH).astype(np.int64)]))
    keys = np.concatenate(cells)
    numbers = regions.number_cells(keys)
    distinct = keys[np.unique(numbers, return_index=True)[1]]
    unflagged = np.zeros(len(distinct), bool)
    areas = regions.connect_cells(distinct, unflagged, unflagged.copy())[numbers] + len(pieces)
    owners = np.repeat(np.arange(len(pieces)), [len(piece.rows) for piece in pieces])
    groups = regions.connect_pairs(owners, areas, int(areas.max()) + 1)
    joined: dict[int, Sighting] = {}
    for group, piece in zip(groups.tolist(), pieces, strict=False):
        joined[group] = joined[group].joined(piece) if group in joined else piece
    return list(joined.values())


def _without_overlaps(ranked: list[Sighting], rows: Array) -> list[Sighting]:
    """A point stays with the strongest sighting, which takes in any that is much the same."""
    kept: list[Sighting] = []
    owners = np.full(len(rows), -1)
    for sighting in ranked:
        positions = np.searchsorted(rows, sighting.rows)
        free = owners[positions] < 0
        rest, owner = replace(sighting, rows=sighting.rows[free]), len(kept)
        if not free.all():
            shared = np.bincount(owners[positions[~free]])
            rival = int(shared.argmax())
            if shared[rival] >= _SAME_OBJECT * max(len(sighting.rows), len(kept[rival].rows)):
                owner = rival
            elif free.mean() < 0.5:
                continue
        if owner == len(kept):
            kept.append(rest)
        else:
            kept[owner] = kept[owner].joined(rest)
        owners[positions[free]] = owner
    return kept
