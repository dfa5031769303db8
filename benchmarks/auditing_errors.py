"""Seeded errors, planted in a copy of labelled drives in the SemanticKITTI layout."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lidartools.core.content import Array

OBJECTS, FEWEST_POINTS = 30, 30
#: SemanticKITTI's raw ids, still and moving, and the class that each is easily mistaken for.
LIKELY = {
    10: 18, 252: 18, 18: 10, 258: 10,  # car and truck
    30: 31, 254: 31, 31: 30, 253: 30,  # person and bicyclist
    11: 15, 15: 11,  # bicycle and motorcycle
    13: 18, 257: 18, 20: 10, 259: 10,  # bus, and other vehicles
}  # fmt: skip
ROAD, SIDEWALK = 40, 48
FIRST_MOVING = 252
#: A frame is its scene and its name.
Key = tuple[str, str]
Labels = dict[Key, Array]


@dataclass(frozen=True)
class Planted:
    scene: str
    #: Its raw id before.
    was: int
    #: Its points in each frame where it is wrong.
    rows: dict[str, Array]


def read_labels(root: Path, scenes: list[str]) -> Labels:
    """Those of the first ten frames of each scene, as their files hold them."""
    return {
        (scene, path.stem): np.fromfile(path, "<u4")
        for scene in scenes
        for path in sorted((root / "sequences" / scene / "labels").glob("*.label"))[:10]
    }


def write_copy(root: Path, labels: Labels, copy: Path) -> Path:
    """A dataset with these labels, and links to the rest."""
    shutil.rmtree(copy, ignore_errors=True)
    for (scene, frame), words in labels.items():
        old, new = root.resolve() / "sequences" / scene, copy / "sequences" / scene
        if not new.exists():
            (new / "labels").mkdir(parents=True)
            (new / "velodyne").mkdir()
            for path in old.glob("*.txt"):
                shutil.copy(path, new)
        (new / "velodyne" / f"{frame}.bin").symlink_to(old / "velodyne" / f"{frame}.bin")
        words.tofile(new / "labels" / f"{frame}.label")
    return copy


def wrong_objects(true: Labels, seed: int, every_frame: bool) -> tuple[Labels, list[Planted]]:
    """Objects drawn evenly, each wrong in every frame, or in one with all instance ids removed."""
    random, objects = np.random.default_rng(seed), _objects(true)
    labels = {key: words.copy() if every_frame else words & 0xFFFF for key, words in true.items()}
    planted = []
    for number in random.permutation(len(objects))[:OBJECTS]:
        chosen = objects[number]
        if not every_frame:
            large = [frame for frame, rows in chosen.rows.items() if len(rows) >= FEWEST_POINTS]
            frame = large[random.integers(len(large))]
            chosen = Planted(chosen.scene, chosen.was, {frame: chosen.rows[frame]})
        for frame, rows in chosen.rows.items():
            words = labels[chosen.scene, frame]
            words[rows] = words[rows] & 0xFFFF0000 | LIKELY[chosen.was]
        planted.append(chosen)
    return labels, planted


def _objects(true: Labels) -> list[Planted]:
    """Each instance that is large enough in some frame."""
    found: dict[tuple[str, int], dict[str, Array]] = {}
    for (scene, frame), words in true.items():
        for word in np.unique(words[words > 0xFFFF]).tolist():
            if word & 0xFFFF in LIKELY:
                found.setdefault((scene, word), {})[frame] = np.flatnonzero(words == word)
    return [
        Planted(scene, word & 0xFFFF, rows)
        for (scene, word), rows in found.items()
        if max(map(len, rows.values())) >= FEWEST_POINTS
    ]


def spoiled_frames(true: Labels, seed: int) -> tuple[Labels, dict[Key, str]]:
    """Five frames drawn evenly, and how each was spoiled."""
    random, keys = np.random.default_rng(seed), list(true)
    labels, spoiled = dict(true), {}
    for way in ("swapped", "shuffled", "empty", "another drive's", "the next scan's"):
        able = [k for k in keys if k not in spoiled and (way != "swapped" or _has_both(true[k]))]
        key = able[random.integers(len(able))]
        words, spoiled[key] = true[key], way
        if way == "swapped":
            labels[key] = np.where(
                words == ROAD, SIDEWALK, np.where(words == SIDEWALK, ROAD, words)
            )
        elif way == "shuffled":
            labels[key] = random.permutation(words)
        elif way == "empty":
            labels[key] = np.zeros_like(words)
        elif way == "another drive's":
            others = [other for other in keys if other[0] != key[0]]
            labels[key] = np.resize(true[others[random.integers(len(others))]], len(words))
        else:
            drive = [other for other in keys if other[0] == key[0]]
            beside = drive[-2] if key == drive[-1] else drive[drive.index(key) + 1]
            labels[key] = np.resize(true[beside], len(words))
        labels[key] = labels[key].astype("<u4")
    return labels, spoiled


def _has_both(words: Array) -> bool:
    return min((words == ROAD).sum(), (words == SIDEWALK).sum()) >= 500
