"""Dividing one group of scenes, or saying how it could be divided."""

from dataclasses import replace

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.ops.split.drives import hold_out_scenes, hold_out_stretches, without_pose
from lidartools.ops.split.ground import hold_out_ground
from lidartools.ops.split.rule import TEST, TRAIN, VALID, Splitting
from lidartools.ops.split.survey import Survey

_VERBS = {TEST: "test", TRAIN: "train", VALID: "validate"}
_ROUND_SIZES = (1, 2, 5, 10, 20, 25, 50, 100, 200, 500)


def divide(survey: Survey, named: Array, rule: Splitting) -> Array:
    """The part of each frame. Maps are divided by their ground, and the rest by scene."""
    if rule.within:
        if rule.metres and (unplaced := without_pose(survey)):
            raise DataError(
                f"{unplaced.key} has no pose, so no gap can be kept. {_way_out(survey, rule)}"
            )
        return hold_out_stretches(survey, rule)
    division = np.empty(len(survey.frames), np.int8)
    for placed, hold_out in ((True, hold_out_ground), (False, hold_out_scenes)):
        if len(rows := np.flatnonzero(survey.placed == placed)):
            division[rows] = hold_out(survey.take(rows), named[rows], rule)
    return division


def refuse_empty_parts(group: str, survey: Survey, division: Array, rule: Splitting) -> None:
    for part, verb in _VERBS.items():
        if part in rule.parts and part not in division:
            what = f"group {group}" if group else "the source"
            raise DataError(f"{what} leaves nothing to {verb} on. {_way_out(survey, rule)}")


def smaller_patches(survey: Survey) -> str:
    """A command that cuts these maps finely enough to be split with little waste."""
    side = np.sqrt(_rough_area(survey)) / 10 if survey.placed.any() else 10
    size = max((size for size in _ROUND_SIZES if size <= side), default=_ROUND_SIZES[0])
    return f"`lidartools tile SOURCE --size {size} -o patches.h5`"


def _rough_area(survey: Survey) -> float:
    """From the usual frame, since stray points and far tiles swell the box around them all."""
    placed, points = survey.boxes[survey.placed], survey.points[survey.placed]
    whole = placed[points >= points.mean() / 2]
    areas = np.prod(whole[:, 2:] - whole[:, :2], axis=1)
    return float(np.quantile(areas, 0.5, method="lower")) * len(whole)


def _way_out(survey: Survey, rule: Splitting) -> str:
    """Advice for scenes that `rule` cannot divide, made of just the options that can."""
    if len(survey.frames) == 1:
        return (
            "It is a single frame, and split divides frames, not points. Give it more files, or "
            f"cut this one into patches with {smaller_patches(survey)}."
        )
    if survey.placed.all():
        ways = ["name other scenes in --test-scenes, and not all"] if rule.test_scenes else []
        ways.append(f"cut it into smaller patches with {smaller_patches(survey)}")
        ways += [f"lower --gap from {rule.metres:g} m"] if rule.metres else []
        return f"To split this map, {', or '.join(ways)}."
    return _way_out_of_scenes(survey, rule)


def _way_out_of_scenes(survey: Survey, rule: Splitting) -> str:
    def works(other: Splitting) -> bool:
        return set(other.parts) <= set(hold_out_stretches(survey, other).tolist())

    scenes = len(survey.scenes)
    if scenes > 1 and rule.test_scenes:
        return "Name some of its scenes in --test-scenes, and not all."
    ways = []
    if rule.within and scenes >= len(rule.parts):
        ways.append("leave out --within, to split by whole scenes")
    if rule.valid and scenes == 2 and not rule.within:
        ways.append("leave out --valid")
    within = replace(rule, within=True, test_scenes=())
    instead = " in place of --test-scenes" if rule.test_scenes else ""
    if not without_pose(survey) and works(within):
        ways.append(f"give --within{instead}, to divide each scene")
    elif works(replace(within, gap=0)):
        ways.append(f"give --within --gap 0{instead}, which accepts neighbouring frames")
    elif scenes < len(survey.frames):
        without_valid = ", with no --valid" if rule.valid else ""
        ways.append(f"give --within --gap 0 --test 0.5{instead}{without_valid}")
    return f"To split it, {', or '.join(ways or ['leave out --within and --valid'])}."
