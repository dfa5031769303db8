"""Instances in a description. Their counts are keyed by class times 2³² plus a value."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.tally import SceneTally, total, total_counts
from lidartools.ops.describe.shape import Instances
from lidartools.ops.summaries import ShownClasses

#: Instances of fewer points are hard even for a person to tell (Gao et al., Fig. 16).
SMALL = 120
SIZE_EDGES = (0, 15, 30, 60, 120, 240, 480, 960, 1920, 3840)


def _by_class(parts: list[SceneTally], name: str, number: int) -> tuple[Array, Array]:
    keys, counts = total_counts(parts, name)
    own = keys >> 32 == number
    return keys[own] & 0xFFFFFFFF, counts[own]


def per_frame(parts: list[SceneTally], shown: ShownClasses, frames: int) -> dict[str, float] | None:
    """The dynamic descriptor O."""
    if not frames:
        return None
    keys, counts = total_counts(parts, "instance_sizes")
    return {
        entry.name: int(counts[keys >> 32 == number].sum()) / frames
        for number, entry in zip(shown.numbers, shown.classes, strict=True)
        if entry.dynamic
    }


def distributions(parts: list[SceneTally], shown: ShownClasses) -> dict[str, Instances]:
    """For each class with instances: how many a frame holds, and how many points each has."""
    frames = int(total(parts, "frames")[2])
    present = set((total_counts(parts, "instance_sizes")[0] >> 32).tolist())
    summary: dict[str, Instances] = {}
    for number, name in zip(shown.numbers, shown.names, strict=True):
        if number not in present:
            continue
        sizes, counts = _by_class(parts, "instance_sizes", number)
        in_frame, frame_counts = _by_class(parts, "instances_in_frame", number)
        histogram = np.bincount(in_frame, frame_counts).astype(np.int64)
        histogram[0] = frames - frame_counts.sum()
        count = int(counts.sum())
        middle = np.searchsorted(counts.cumsum(), [(count - 1) // 2, count // 2], side="right")
        bins = np.searchsorted(SIZE_EDGES, sizes, side="right") - 1
        summary[name] = {
            "count": count,
            "frames_by_count": histogram.tolist(),
            "median_points": float(sizes[middle].mean()),
            "share_under_120": int(counts[sizes < SMALL].sum()) / count,
            "size_edges": list(SIZE_EDGES),
            "by_size": np.bincount(bins, counts, len(SIZE_EDGES)).astype(np.int64).tolist(),
        }
    return summary


def distinct_objects(parts: list[SceneTally], classes: int) -> Array:
    """Per class, the different (scene, raw label, instance id)."""
    objects = np.zeros(classes, np.int64)
    for part in parts:
        raw_ids, counts = np.unique(total_counts([part], "objects")[0] >> 32, return_counts=True)
        for raw_id, count in zip(raw_ids.tolist(), counts, strict=True):
            objects[part.scene.source.classes[raw_id]] += count
    return objects
