"""What the user should know of a split: what the gap cost, and which classes a list lacks."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import listed, log, plural
from lidartools.ops.split.divide import smaller_patches
from lidartools.ops.split.rule import LEFT_OUT, PART_NAMES, Splitting
from lidartools.ops.split.survey import Survey

#: Gaps that take more than this share of a map's points are worth advice.
_COSTLY = 0.25


def mention_shares(group: str, survey: Survey, division: Array, rule: Splitting) -> None:
    """For maps, whose frames differ too much in size for their number to say how much is held."""
    if not survey.placed.any():
        return
    shares = {
        part: survey.points[division == part].sum() / survey.points.sum()
        for part in (*rule.parts, LEFT_OUT)
    }
    words = [f"{PART_NAMES[part]} {shares[part]:.0%}" for part in rule.parts]
    log.info(
        "points in each list%s: %s, and %s in the gap of %g m",
        f" of {group}" if group else "", ", ".join(words), f"{shares[LEFT_OUT]:.0%}", rule.metres,
    )  # fmt: skip
    sides = survey.boxes[survey.placed, 2:] - survey.boxes[survey.placed, :2]
    if shares[LEFT_OUT] > _COSTLY and np.median(sides) > 2 * rule.metres:
        log.info(
            "a frame that reaches into the gap is left out whole. Smaller ones lose less: %s",
            smaller_patches(survey),
        )


def mention_missing(
    group: str, survey: Survey, rows: Array, lists: dict[str, list[int]], rule: Splitting
) -> None:
    """Name each class of the group's `rows` that one of its lists lacks, and how rare it is."""
    classes = survey.classes
    totals, holders = classes[rows].sum(axis=0), np.count_nonzero(classes[rows], axis=0)
    for part in rule.parts:
        name = f"{group}-{PART_NAMES[part]}" if group else PART_NAMES[part]
        lacking = np.flatnonzero((classes[lists[name]].sum(axis=0) == 0) & (totals > 0))
        words = [
            f"{survey.names[c]} ({plural(totals[c], 'point')} in {plural(holders[c], 'frame')})"
            for c in lacking
        ]
        if words:
            log.warning("could not place in %s: %s", name, listed(words, 24))
