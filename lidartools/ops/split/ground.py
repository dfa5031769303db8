"""Holding out blocks of a map's ground, with a gap around them.

Many divisions are drawn at random and graded. The search sees where classes lie and how many points
there are, and never a model's scores.
"""

import math
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.ops import boxes
from lidartools.ops.margins import MARGIN
from lidartools.ops.split.rule import LEFT_OUT, TEST, TRAIN, VALID, Splitting
from lidartools.ops.split.survey import Survey

#: A held-out part may differ from its share by this much of it, since patches are coarse.
_LEEWAY = 0.4
#: A part with less than this of its share is only a sliver of the map.
_TINY = 0.2
#: Half the points are kept to train on, if no more than this is asked to be held out.
_MOST_HELD = 0.4
#: Gaps may take this share of the points at no cost, which on a large map buys more blocks.
_FREE_GAP = 0.1
#: The cost of a class that is scarce in a part, as a share of the points.
_SCARCE_COST = 0.03
#: Divisions this near to the cheapest are as good, which leaves the seed a choice.
_AS_GOOD = 0.04
#: How many blocks a part is tried in. Several stand better for a map than one does.
_BLOCKS = (8, 4, 2, 1, 1)
#: A small map has few good divisions, and each try is quick.
_FEWEST_TRIES, _MOST_TRIES, _FRAMES_TRIED = 50, 1500, 150_000
#: How often the tries are repeated, holding out less, while too little is left to train on.
_FRUGAL_ROUNDS = 4


class _Faults(NamedTuple):
    """The gravest first, since they are compared in this order."""

    #: Parts with no labelled point, and parts with next to none of their share.
    empty: int
    tiny: int
    #: In steps: how far training falls short of half, and held-out parts lie outside their leeway.
    misfit: int
    under_half: bool
    #: Classes that the training part lacks, and that any part does.
    untrained: int
    missing: int


class _Grade(NamedTuple):
    faults: _Faults
    #: Decides between divisions with the same faults.
    cost: float


def hold_out_ground(survey: Survey, named: Array, rule: Splitting) -> Array:
    """A division of placed frames. Those that --test-scenes `named` are the test part."""
    start = keep_gap(survey, np.where(named, TEST, TRAIN).astype(np.int8), rule)
    if not rule.shares:
        return start
    ground = _Ground(survey, rule)
    tries = int(np.clip(_FRAMES_TRIED // len(start), _FEWEST_TRIES, _MOST_TRIES))
    counts = np.repeat(_BLOCKS, tries // len(_BLOCKS)).tolist()
    grade, division = _choose(survey, [ground.draw(start, count) for count in counts], rule)
    for attempt in range(_FRUGAL_ROUNDS):
        # After the first round, only a near miss is worth another.
        if not grade.faults.misfit or (attempt and grade.faults.misfit > 1):
            break
        frugal = [ground.draw(start, 1, frugal=True) for _ in range(tries)]
        grade, division = _choose(survey, [division, *frugal], rule)
    for part, share in rule.shares.items():
        # A score from a sliver would mean nothing, so such a part is refused as an empty one is.
        if survey.points[division == part].sum() < _TINY * share * survey.points.sum():
            division[division == part] = LEFT_OUT
    return division


def _choose(survey: Survey, divisions: list[Array], rule: Splitting) -> tuple[_Grade, Array]:
    """The first that is as good as the best."""
    distinct = {division.tobytes(): division for division in divisions}.values()
    graded = [(_grade(survey, division, rule), division) for division in distinct]
    best = min(grade for grade, _ in graded)
    return next(
        (grade, division)
        for grade, division in graded
        if grade.faults == best.faults and grade.cost <= best.cost + _AS_GOOD
    )


def keep_gap(survey: Survey, division: Array, rule: Splitting) -> Array:
    """Leave out what is too near to the test frames, and then to the validation frames."""
    division = division.copy()
    # With no gap, tiles may touch. Patches with margins would still share points.
    if not rule.metres and all(MARGIN.name not in frame.columns for frame in survey.frames):
        return division
    placed = survey.placed
    for part in (TEST, VALID):
        others = np.flatnonzero(placed & (division >= TRAIN) & (division < part))
        held = survey.boxes[placed & (division == part)]
        division[others[boxes.within(survey.boxes[others], held, rule.metres)]] = LEFT_OUT
    return division


class _Ground:
    """Draws divisions of one map."""

    def __init__(self, survey: Survey, rule: Splitting) -> None:
        self._survey, self._rule = survey, rule
        self._random = np.random.default_rng(rule.seed)
        self._shares = survey.points / survey.points.sum()
        # Rounded, so that the patches of a row or a column join a block together.
        step = float(np.median(survey.boxes[:, 2:] - survey.boxes[:, :2])) / 4 or 1.0
        self._centres = np.round(boxes.centres(survey.boxes) / step)

    def draw(self, start: Array, blocks: int, frugal: bool = False) -> Array:
        """A `frugal` one holds out little, and at the corners, to leave the most to train on."""
        division = start.copy()
        for part, share in self._rule.shares.items():
            wanted = share * self._random.uniform(1 - _LEEWAY, 1 if frugal else 1 + _LEEWAY / 2)
            count = max(min(blocks, int(share * len(start) / 4)), 1)
            for _ in range(count):
                if len(free := np.flatnonzero(division == TRAIN)):
                    anchor = self._corner(free) if frugal else self._anchor(free)
                    division[self._block(free, anchor, wanted / count)] = part
            division = keep_gap(self._survey, division, self._rule)
        return division

    def _block(self, free: Array, anchor: Array, share: float) -> Array:
        """The free frames in a rectangle that holds about this share of all points."""
        stretch = math.exp(self._random.normal(0, 0.6))
        offsets = np.abs(self._centres[free] - anchor)
        reach = np.maximum(offsets[:, 0] * stretch, offsets[:, 1] / stretch)
        rings, ring = np.unique(reach, return_inverse=True)
        held = np.bincount(ring, self._shares[free]).cumsum()
        return free[reach <= rings[np.abs(held - share).argmin()]]

    def _corner(self, free: Array) -> Array:
        """The free frame that lies furthest in some direction."""
        centres = self._centres[free]
        return centres[(centres @ self._random.normal(size=2)).argmax()]

    def _anchor(self, free: Array) -> Array:
        """Where a block grows from: a rare class, or else often an edge, which needs less gap."""
        random, centres, classes = self._random, self._centres[free], self._survey.classes[free]
        holders = np.count_nonzero(classes, axis=0)
        if holders.any() and random.random() < 0.25:
            rarity = np.where(holders, 1 / np.maximum(holders, 1), 0)
            points = classes[:, random.choice(len(rarity), p=rarity / rarity.sum())]
            return centres[random.choice(len(free), p=points / points.sum())]
        choices = np.array([centres.min(axis=0), centres.max(axis=0), random.choice(centres)])
        return choices[random.integers(3, size=2), [0, 1]]


def _grade(survey: Survey, division: Array, rule: Splitting) -> _Grade:
    total = survey.points.sum()
    got = {part: survey.points[division == part].sum() / total for part in (*rule.parts, LEFT_OUT)}
    due = {TRAIN: 0.5 if sum(rule.shares.values()) <= _MOST_HELD else 0, **rule.shares}
    errors = {part: abs(got[part] - share) for part, share in rule.shares.items()}
    misfit = max(due[TRAIN] - got[TRAIN], 0)
    misfit += 2 * sum(max(errors[part] - _LEEWAY * due[part], 0) for part in errors)
    coverage = survey.coverage(division, rule.parts)
    faults = _Faults(
        empty=sum(not survey.classes[division == part].any() for part in rule.parts),
        tiny=sum(got[part] < _TINY * share for part, share in due.items()),
        misfit=math.ceil(misfit / _AS_GOOD),
        under_half=bool(got[TRAIN] < due[TRAIN]),
        untrained=coverage.untrained,
        missing=coverage.missing,
    )
    waste = max(got[LEFT_OUT] - _FREE_GAP, 0)
    return _Grade(faults, waste + 2 * sum(errors.values()) + _SCARCE_COST * coverage.scarce)
