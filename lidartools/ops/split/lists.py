"""From groups of scenes to named lists: each group's parts, their mixes, and nested subsets."""

from fnmatch import fnmatchcase
from itertools import groupby, zip_longest

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.ops.split.divide import divide, refuse_empty_parts
from lidartools.ops.split.ground import keep_gap
from lidartools.ops.split.rule import LEFT_OUT, PART_NAMES, TRAIN, Splitting
from lidartools.ops.split.survey import Survey


def grouped(survey: Survey, rule: Splitting) -> dict[str, Array]:
    """The rows of each group. Without groups there is one, with no name."""
    groups: dict[str, Array] = {}
    taken = np.zeros(len(survey.frames), bool)
    for group, patterns in rule.groups.items():
        members = _matching(survey, patterns)
        if len(twice := np.flatnonzero(members & taken)):
            raise UsageError(
                f"scene {survey.frames[twice[0]].scene.name} is in two groups, so one could train "
                "on what the other tests on. To join groups, use --mix."
            )
        taken |= members
        groups[group] = np.flatnonzero(members)
    return groups or {"": np.arange(len(taken))}


def divide_groups(survey: Survey, groups: dict[str, Array], rule: Splitting) -> Array:
    """The part of each frame."""
    named = _matching(survey, rule.test_scenes)
    division = np.full(len(named), LEFT_OUT, np.int8)
    for rows in groups.values():
        division[rows] = divide(survey.take(rows), named[rows], rule)
    # One group's model is tested on the others, whose ground may lie next to its own.
    division = keep_gap(survey, division, rule)
    for group, rows in groups.items():
        refuse_empty_parts(group, survey.take(rows), division[rows], rule)
    return division


def make_lists(
    survey: Survey, groups: dict[str, Array], division: Array, rule: Splitting
) -> dict[str, list[int]]:
    """The rows of each list, in the source's order."""

    def members(group: str, part: int) -> list[int]:
        return groups[group][division[groups[group]] == part].tolist()

    mixes = rule.mixes or ({"mix": tuple(groups)} if len(groups) > 1 else {})
    most = min(len(members(group, TRAIN)) for group in groups)
    lists: dict[str, list[int]] = {}
    for name, joined in ({group: (group,) for group in groups} | mixes).items():
        prefix, joined = f"{name}-" if name else "", tuple(dict.fromkeys(joined))
        for part in rule.parts:
            lists[prefix + PART_NAMES[part]] = [row for g in joined for row in members(g, part)]
        if rule.equal:
            orders = [_shuffled(survey, members(g, TRAIN), rule.stretch, rule.seed) for g in joined]
            in_turn = [row for turn in zip_longest(*orders) for row in turn if row is not None]
            kept = set(in_turn[:most])
            lists[f"{prefix}train"] = [row for row in lists[f"{prefix}train"] if row in kept]
        for repeat in range(rule.repeats):
            order = _shuffled(survey, lists[f"{prefix}train"], rule.stretch, rule.seed, repeat + 1)
            for size in rule.sizes:
                count = max(round(size * len(order)), 1)
                lists[f"{prefix}train-size{size:g}-seed{repeat}"] = order[:count]
    return {name: sorted(rows) for name, rows in lists.items()}


def _matching(survey: Survey, patterns: tuple[str, ...]) -> Array:
    """Which frames are of the scenes that the patterns name."""
    scenes, found = survey.scenes, np.zeros(len(survey.frames), bool)
    for pattern in patterns:
        names = [name for name in scenes if name == pattern or fnmatchcase(name, pattern)]
        if not names:
            raise DataError(f"no scene with labels is {pattern}. The scenes: {listed(scenes, 24)}")
        found[[row for name in names for row in scenes[name]]] = True
    return found


def _shuffled(survey: Survey, rows: list[int], stretch: int, *seed: int) -> list[int]:
    """Shuffled in stretches, since even a few scattered frames would cover the whole drive."""
    stretches: list[list[int]] = []
    for _, run in groupby(rows, lambda row: survey.frames[row].scene.name):
        scene = list(run)
        stretches += (scene[start : start + stretch] for start in range(0, len(scene), stretch))
    order = np.random.default_rng(seed).permutation(len(stretches))
    return [row for number in order for row in stretches[number]]
