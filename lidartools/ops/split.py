"""Dividing frames into lists to train and to test on."""

import math
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import groupby, zip_longest

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.frame import Frame
from lidartools.ops.tree import PointTree

SIZES = (0.125, 0.25, 0.5, 0.75, 1.0)
Scenes = dict[str, list[Frame]]


@dataclass(frozen=True)
class Splitting:
    """Each field is the command-line option of the same name."""

    test: float = 0.25
    test_scenes: tuple[str, ...] = ()
    #: The names or patterns of each group's scenes, and the groups of each mix.
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    mixes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    equal: bool = False
    within: bool = False
    gap: float = 50.0
    sizes: tuple[float, ...] = SIZES
    repeats: int = 3
    stretch: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        names = [*self.groups, *self.mixes]
        needs = {
            "--test takes a share between 0 and 1": 0 < self.test < 1,
            "--sizes takes shares above 0 and up to 1": all(0 < size <= 1 for size in self.sizes),
            "--gap takes metres from 0 up": 0 <= self.gap < math.inf,
            "--repeats takes 0 to 100": 0 <= self.repeats <= 100,
            "--stretch takes at least one frame": self.stretch >= 1,
            "--seed takes a number from 0 up": self.seed >= 0,
            "give --within or --test-scenes, not both": not (self.within and self.test_scenes),
            "groups and mixes name files, so each needs its own name of letters, digits and _": (
                all(re.fullmatch(r"\w{1,60}", name) for name in names)
                and len({name.lower() for name in names}) == len(names)
            ),
            "--mix joins names that --group gives": all(
                parts and set(parts) <= set(self.groups) for parts in self.mixes.values()
            ),
            "the name mix stands for all the groups together": "mix" not in self.groups,
        }
        for message, met in needs.items():
            if not met:
                raise UsageError(message)


def split(frames: list[Frame], rule: Splitting) -> dict[str, list[str]]:
    """Each list by its name, as scene/frame in the source's order."""
    scenes: Scenes = {}
    for frame in frames:
        scenes.setdefault(frame.scene.name, []).append(frame)
    held_out = _matching(scenes, rule.test_scenes)
    sets = {
        name: _divide(name, members, held_out, rule)
        for name, members in _grouped(scenes, rule.groups).items()
    }
    mixes = rule.mixes or ({"mix": tuple(sets)} if len(sets) > 1 else {})
    parts = {**{name: (name,) for name in sets}, **mixes}
    most = min(len(train) for train, _ in sets.values()) if rule.equal else None
    position = {frame.key: number for number, frame in enumerate(frames)}

    lists: dict[str, list[Frame]] = {}
    for name, groups in parts.items():
        prefix, groups = f"{name}-" if name else "", tuple(dict.fromkeys(groups))
        trains = [sets[group][0] for group in groups]
        if most:
            turns = zip_longest(*(_shuffled(train, rule.stretch, rule.seed) for train in trains))
            in_turn = [frame.key for turn in turns for frame in turn if frame is not None]
            kept = set(in_turn[:most])
            trains = [[frame for frame in train if frame.key in kept] for train in trains]
        lists[f"{prefix}train"] = whole = [frame for train in trains for frame in train]
        lists[f"{prefix}test"] = [frame for group in groups for frame in sets[group][1]]
        for repeat in range(rule.repeats):
            order = _shuffled(whole, rule.stretch, rule.seed, repeat + 1)
            for size in rule.sizes:
                count = max(round(size * len(order)), 1)
                lists[f"{prefix}train-size{size:g}-seed{repeat}"] = order[:count]
    return {
        name: sorted((frame.key for frame in members), key=position.__getitem__)
        for name, members in lists.items()
    }


def _matching(scenes: Scenes, patterns: tuple[str, ...]) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        names = {name for name in scenes if name == pattern or fnmatchcase(name, pattern)}
        if not names:
            raise DataError(f"no scene with labels is {pattern}. The scenes: {listed(scenes, 24)}")
        found |= names
    return found


def _grouped(scenes: Scenes, groups: dict[str, tuple[str, ...]]) -> dict[str, Scenes]:
    grouped: dict[str, Scenes] = {}
    taken: set[str] = set()
    for group, patterns in groups.items():
        names = _matching(scenes, patterns)
        if names & taken:
            raise UsageError(
                f"scene {min(names & taken)} is in two groups, so one could train on what the "
                "other tests on. To join groups, use --mix."
            )
        taken |= names
        grouped[group] = {name: frames for name, frames in scenes.items() if name in names}
    return grouped or {"": scenes}


def _divide(
    group: str, scenes: Scenes, held_out: set[str], rule: Splitting
) -> tuple[list[Frame], list[Frame]]:
    """A group's training frames and its test frames."""
    if rule.within and rule.gap and (unplaced := _without_pose(scenes)):
        raise DataError(
            f"{unplaced.key} has no pose, so no gap can be kept. {_way_out(scenes, rule)}"
        )
    train, test = _sides(scenes, held_out, rule)
    if not (train and test):
        what = f"group {group}" if group else "the source"
        raise DataError(
            f"{what} leaves nothing to {'test' if train else 'train'} on. {_way_out(scenes, rule)}"
        )
    return train, test


def _sides(scenes: Scenes, held_out: set[str], rule: Splitting) -> tuple[list[Frame], list[Frame]]:
    random = np.random.default_rng(rule.seed)
    if rule.within:
        pairs = [_within(frames, rule, bool(random.integers(2))) for frames in scenes.values()]
    else:
        count = min(max(round(rule.test * len(scenes)), 1), len(scenes) - 1)
        held_out = held_out or set(random.permutation(sorted(scenes))[:count].tolist())
        pairs = [([], own) if name in held_out else (own, []) for name, own in scenes.items()]
    train = [frame for frames, _ in pairs for frame in frames]
    return train, [frame for _, frames in pairs for frame in frames]


def _way_out(scenes: Scenes, rule: Splitting) -> str:
    """Advice for scenes that `rule` cannot divide, made of just the options that can."""
    if len(scenes) > 1 and rule.test_scenes:
        return "Name some of its scenes in --test-scenes, and not all."
    ways = ["leave out --within, to split by whole scenes"] if len(scenes) > 1 else []
    within = replace(rule, within=True, test_scenes=())
    instead = " in place of --test-scenes" if rule.test_scenes else ""
    if not _without_pose(scenes) and all(_sides(scenes, set(), within)):
        ways.append(f"give --within{instead}, to divide its one scene")
    elif all(_sides(scenes, set(), replace(within, gap=0))):
        ways.append(f"give --within --gap 0{instead}, which accepts neighbouring frames")
    elif any(len(frames) > 1 for frames in scenes.values()):
        ways.append(f"give --within --gap 0 --test 0.5{instead}")
    if not ways:
        return (
            "It is a single frame, and split divides frames, not points. Give it more files, or "
            "cut this one into several, for example with `pdal tile`."
        )
    return f"To split it, {', or '.join(ways)}."


def _without_pose(scenes: Scenes) -> Frame | None:
    """The first frame with no pose, of those that have neighbours to keep a gap from."""
    for frames in scenes.values():
        for frame in frames if len(frames) > 1 else ():
            pose = frame.place().pose
            if pose is None or not np.isfinite(pose).all():
                return frame
    return None


def _within(frames: list[Frame], rule: Splitting, at_end: bool) -> tuple[list[Frame], list[Frame]]:
    """The test frames are one end of the scene, where a single gap parts them from the rest."""
    count = max(round(rule.test * len(frames)), 1)
    test, rest = (frames[-count:], frames[:-count]) if at_end else (frames[:count], frames[count:])
    if not (rule.gap and rest):
        return rest, test
    # By position and not along the path, since a drive may come back to the same street.
    squared = PointTree(_positions(test)).squared_distance(_positions(rest))
    return [frame for frame, far in zip(rest, squared >= rule.gap**2, strict=True) if far], test


def _positions(frames: list[Frame]) -> Array:
    poses = np.array([frame.place().pose for frame in frames], np.float64)
    return frames[0].scene.in_metres(poses[:, :3, 3])


def _shuffled(frames: list[Frame], stretch: int, *seed: int) -> list[Frame]:
    """Shuffled in stretches, since even a few scattered frames would cover the whole drive."""
    stretches: list[list[Frame]] = []
    for _, run in groupby(frames, lambda frame: frame.scene.name):
        scene = list(run)
        stretches += (scene[start : start + stretch] for start in range(0, len(scene), stretch))
    order = np.random.default_rng(seed).permutation(len(stretches))
    return [frame for number in order for frame in stretches[number]]
