"""Holding out whole scenes, or a stretch of each, where frames share no ground plan."""

from collections.abc import Callable

import numpy as np

from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.ops.split.rule import LEFT_OUT, TEST, TRAIN, VALID, Splitting
from lidartools.ops.split.survey import Survey
from lidartools.ops.tree import PointTree

#: How many more draws are tried while some part lacks a class.
_TRIES = 200


def hold_out_scenes(survey: Survey, named: Array, rule: Splitting) -> Array:
    """A division by whole scenes. Those that --test-scenes `named` are the test part."""
    scenes = survey.scenes
    free = sorted(name for name, rows in scenes.items() if not named[rows[0]])

    def draw(random: np.random.Generator) -> Array:
        division = np.where(named, TEST, TRAIN).astype(np.int8)
        waiting = random.permutation(free).tolist()
        for filled, (part, share) in enumerate(rule.shares.items()):
            # Each later part, and the training part, must still get a scene.
            spare = max(len(waiting) - (len(rule.shares) - filled), 0)
            count = min(max(round(share * len(scenes)), 1), spare)
            for name in waiting[:count]:
                division[scenes[name]] = part
            waiting = waiting[count:]
        return division

    return _best_draw(draw, survey, rule)


def hold_out_stretches(survey: Survey, rule: Splitting) -> Array:
    """The test frames are one end of each scene, and the validation frames the other."""
    ways = [
        (rows, [_stretches([survey.frames[row] for row in rows], rule, end) for end in (0, 1)])
        for rows in survey.scenes.values()
    ]

    def draw(random: np.random.Generator) -> Array:
        division = np.empty(len(survey.frames), np.int8)
        for rows, by_end in ways:
            division[rows] = by_end[random.integers(2)]
        return division

    return _best_draw(draw, survey, rule)


def without_pose(survey: Survey) -> Frame | None:
    """The first frame with no pose, of those that have neighbours to keep a gap from."""
    for rows in survey.scenes.values():
        for row in rows if len(rows) > 1 else ():
            pose = survey.frames[row].place().pose
            if pose is None or not np.isfinite(pose).all():
                return survey.frames[row]
    return None


def _best_draw(
    draw: Callable[[np.random.Generator], Array], survey: Survey, rule: Splitting
) -> Array:
    """The seed's first draw, unless a later one leaves fewer parts empty or without a class."""

    def faults(division: Array) -> tuple[int, int, int]:
        coverage = survey.coverage(division, rule.parts)
        empty = sum(part not in division for part in rule.parts)
        return empty, coverage.untrained, coverage.missing

    random = np.random.default_rng(rule.seed)
    best = draw(random)
    fewest = faults(best)
    for _ in range(_TRIES if rule.shares else 0):
        if not any(fewest):
            break
        division = draw(random)
        if (found := faults(division)) < fewest:
            best, fewest = division, found
    return best


def _stretches(frames: list[Frame], rule: Splitting, test_at_end: int) -> Array:
    division = np.full(len(frames), TRAIN, np.int8)
    from_test = division[::-1] if test_at_end else division
    if rule.valid:
        from_test[-max(round(rule.valid * len(frames)), 1) :] = VALID
    from_test[: max(round(rule.test * len(frames)), 1)] = TEST
    if not rule.metres or len(frames) == 1:
        return division
    # By position and not along the path, since a drive may come back to the same street.
    poses = np.array([frame.place().pose for frame in frames], np.float64)
    positions = frames[0].scene.in_metres(poses[:, :3, 3])
    for part in (TEST, VALID):
        others = np.flatnonzero((division >= TRAIN) & (division < part))
        if len(others) and part in division:
            squared = PointTree(positions[division == part]).squared_distance(positions[others])
            division[others[squared < rule.metres**2]] = LEFT_OUT
    return division
