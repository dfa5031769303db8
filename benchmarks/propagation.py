"""How much of the frames between keyframes `annotate --propagate` labels, and how well.

For real drives, run `python -m benchmarks.propagation SEMANTICKITTI`, which takes the first ten
frames of each training sequence. The settings were chosen on sequences 00 to 04.
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import heading, row
from lidartools.core.poses import transform

_TUNED_ON = ("00", "01", "02", "03", "04")
#: SemanticKITTI's ids for moving objects start here. Only the scoring reads them.
_MOVING = 252
_PLAIN_RADIUS = 0.2
_COLUMNS = ("label", "raw_label")


def run(inputs: Inputs) -> None:
    measure(lidartools.simulate(frames=10, interval=0.1))


def measure(truth: lidartools.Frames) -> None:
    heading(
        "labels from", "drives", "covered", "right", "moving points: labelled", "wrongly",
        "still points with a moving object's label", "CPU a scan",
    )  # fmt: skip
    for name, labelled, keyframes in (
        (f"frame 0, the nearest point within {_PLAIN_RADIUS} m", _by_nearest(truth), (0,)),
        ("frame 0, `--propagate`", _propagated(truth, "0"), (0,)),
        ("frames 0 and 9, `--propagate`", _propagated(truth, "::9"), (0, 9)),
    ):
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        start = time.process_time()
        for index, made in enumerate(labelled):
            if index % 10 not in keyframes:
                counts = _count(truth.read(index, *_COLUMNS), made)
                groups["all"].update(counts)
                if made["scene"].isdecimal():
                    groups["00 to 04" if made["scene"] in _TUNED_ON else "others"].update(counts)
        spent = f"{(time.process_time() - start) / groups['all']['frames'] * 1000:.0f} ms"
        for drives, counts in groups.items():
            row(name, drives, *_shares(counts), spent if drives == "all" else "")


def _propagated(truth: lidartools.Frames, keyframes: str) -> Iterator[dict[str, Any]]:
    made = lidartools.annotate(truth, propagate=True, keyframes=keyframes, replace=True)
    return (made.read(index, *_COLUMNS) for index in range(len(made)))


def _by_nearest(truth: lidartools.Frames) -> Iterator[dict[str, Any]]:
    for index in range(len(truth)):
        frame = truth.read(index, "xyz", *_COLUMNS)
        world = transform(frame["pose"], frame["xyz"])
        if index % 10 == 0:
            tree, labels = cKDTree(world), {name: np.append(frame[name], 0) for name in _COLUMNS}
        nearest = tree.query(world, distance_upper_bound=_PLAIN_RADIUS)[1]
        yield frame | {name: values[nearest] for name, values in labels.items()}


def _count(true: dict[str, Any], made: dict[str, Any]) -> dict[str, int]:
    scored, moving = true["label"] > 0, true["raw_label"] >= _MOVING
    covered = scored & (made["label"] > 0)
    wrong = covered & (made["label"] != true["label"])
    masks = {
        "scored": scored,
        "covered": covered,
        "wrong": wrong,
        "moving": moving,
        "moving covered": moving & covered,
        "moving wrong": moving & wrong,
        "smeared": covered & ~moving & (made["raw_label"] >= _MOVING),
    }
    return {"frames": 1} | {name: int(mask.sum()) for name, mask in masks.items()}


def _shares(counts: Counter[str]) -> list[str]:
    moving = max(counts["moving"], 1)
    return [
        f"{counts['covered'] / counts['scored']:.1%}",
        f"{1 - counts['wrong'] / counts['covered']:.1%}",
        f"{counts['moving covered'] / moving:.1%} of {counts['moving']:,}",
        f"{counts['moving wrong'] / moving:.1%}",
        f"{counts['smeared']:,}",
    ]


if __name__ == "__main__":
    measure(lidartools.open(sys.argv[1], split="train", frames="0:10"))
