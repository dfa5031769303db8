"""How alike scenes are, from their descriptions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.ops.describe.shape import SceneSet
from lidartools.ops.distance.shape import Distances, Extreme, Noise, NoiseFloor
from lidartools.ops.distance.spreads import between_sources, spread
from lidartools.ops.summaries import as_json, ratio

_FLAT = 1e-12
#: A scene, a stretch of one, or a pool of several, with the keys of a description's scenes.
Member = Mapping[str, Any]


@dataclass(frozen=True)
class Scale:
    """Each class's mean and deviation over scenes. A class that does not vary counts as 0."""

    mean: Array
    per_deviation: Array

    @classmethod
    def over(cls, values: Array) -> "Scale":
        values = values[np.isfinite(values).all(axis=1)]
        # Between two scenes every z-score is 1 or -1, whatever they hold.
        if len(values) < 3:
            return cls(np.full(values.shape[1], np.nan), np.ones(values.shape[1]))
        varies = np.ptp(values, axis=0) > _FLAT
        return cls(values.mean(axis=0), np.where(varies, ratio(1, values.std(axis=0)), 0))

    def scores(self, values: Array) -> Array:
        return (values - self.mean) * self.per_deviation


def scaled_distances(scores: Array, classes: int) -> Array:
    lengths = np.array([np.sqrt(((scores - row) ** 2).sum(axis=1)) for row in scores])
    return ratio(lengths, classes)


def jensen_shannon(shares: Array) -> Array:
    def divergence(own: Array, middle: Array) -> Array:
        return (own * np.log2(np.where(own > 0, ratio(own, middle), 1))).sum(axis=-1)

    rows = [divergence(row, mix := (shares + row) / 2) + divergence(shares, mix) for row in shares]
    return np.sqrt(np.maximum(np.array(rows) / 2, 0))


def distances(description: SceneSet, reference: SceneSet | None, group: str | None) -> Distances:
    scenes = _usable(description)
    if not scenes:
        raise DataError(
            "distance needs scenes with labelled points, and the source has none. "
            "--by geometry compares scans without labels."
        )
    basis = list(_usable(reference).values()) if reference else list(scenes.values())
    if reference and len(basis) < 3:
        raise DataError("--reference needs a description of at least three labelled scenes")
    classes, dynamic = _classes([description, reference or description], [*scenes.values(), *basis])
    # A class that the basis lacks has no scale, and must not change what distances are divided by.
    counted, counted_dynamic = map(len, _classes([reference or description], basis))
    scale = Scale.over(_table(basis, "descriptor", classes))
    instance_scale = Scale.over(_table(basis, "instances_per_frame", dynamic))

    items = _pooled(scenes, group, classes, dynamic) if group else scenes
    members = list(items.values())
    shares = _table(members, "descriptor", classes)
    scores = scale.scores(shares)
    matrices = {
        "distance": scaled_distances(scores, counted),
        "dynamic_distance": scaled_distances(
            scores[:, [classes.index(name) for name in dynamic]], counted_dynamic
        ),
        "instance_distance": scaled_distances(
            instance_scale.scores(_table(members, "instances_per_frame", dynamic)), counted_dynamic
        ),
        "jensen_shannon": jensen_shannon(shares),
    }
    sources = [member["source"] for member in members]
    return {
        "kind": "distances",
        "label_set": description["label_set"],
        "classes": classes,
        "dynamic_classes": dynamic,
        "colors": (reference or description)["colors"] | description["colors"],
        "voxel_size": description["voxel_size"],
        "sources": description["sources"],
        "passed_over": description["passed_over"],
        "group": group,
        "scenes": list(items),
        "scene_sources": sources,
        "left_out": [name for name in description["scenes"] if name not in scenes],
        "standardised_over": len(basis),
        "distance": as_json(matrices["distance"]),
        "dynamic_distance": as_json(matrices["dynamic_distance"]),
        "instance_distance": as_json(matrices["instance_distance"]),
        "jensen_shannon": as_json(matrices["jensen_shannon"]),
        "between_sources": between_sources(sources, matrices),
        "noise_floor": _noise_floor(scenes, scale, classes, counted),
        "z_scores": as_json(scores),
        "class_points": [[m["class_points"].get(name, 0) for name in classes] for m in members],
        "class_extremes": _extremes(list(items), members, scores, classes),
        "descriptors": shares.tolist(),
        "source_shares": _source_shares(scenes, classes),
    }


def _source_shares(scenes: dict[str, Member], classes: list[str]) -> dict[str, dict[str, float]]:
    sources: dict[str, list[Member]] = {}
    for scene in scenes.values():
        sources.setdefault(scene["source"], []).append(scene)
    return {name: _mean(own, "descriptor", "voxels", classes) for name, own in sources.items()}


def _mean(members: list[Member], key: str, weight: str, names: list[str]) -> dict[str, float]:
    """Over the members that have the key. It is empty if none has."""
    members = [member for member in members if member[key]]
    if not members:
        return {}
    values = np.average(_table(members, key, names), 0, [member[weight] for member in members])
    return dict(zip(names, values.tolist(), strict=True))


def _classes(descriptions: Sequence[Member], scenes: list[Member]) -> tuple[list[str], list[str]]:
    """All classes and the dynamic ones. Of a sparse label set, only those that the scenes hold."""
    held = {name for scene in scenes for name, share in scene["descriptor"].items() if share}
    every, dynamic = (
        list(dict.fromkeys(n for d in descriptions for n in d[key] if n in held or not d["sparse"]))
        for key in ("classes", "dynamic_classes")
    )
    return every, dynamic


def _usable(description: SceneSet) -> dict[str, Member]:
    """Scenes with a descriptor. A source without a single instance does not label them."""
    scenes = {name: scene for name, scene in description["scenes"].items() if scene["descriptor"]}
    counted = {
        s["source"] for s in scenes.values() if any((s["instances_per_frame"] or {}).values())
    }
    return {
        name: scene if scene["source"] in counted else {**scene, "instances_per_frame": None}
        for name, scene in scenes.items()
    }


def _table(scenes: list[Member], key: str, classes: list[str]) -> Array:
    rows = [[(s[key].get(name, 0) if s[key] else np.nan) for name in classes] for s in scenes]
    return np.array(rows, np.float64).reshape(len(scenes), len(classes))


def _pooled(
    scenes: dict[str, Member], group: str, classes: list[str], dynamic: list[str]
) -> dict[str, Member]:
    if group not in ("split", "source"):
        raise UsageError("--group is split or source")
    groups: dict[str, list[Member]] = {}
    for scene in scenes.values():
        groups.setdefault(scene[group] or "no split", []).append(scene)
    if len(groups) < 2:
        raise DataError(f"--group {group} needs two groups of labelled scenes: {listed(groups)}")

    return {
        name: {
            "source": " + ".join(dict.fromkeys(member["source"] for member in members)),
            "descriptor": _mean(members, "descriptor", "voxels", classes),
            "instances_per_frame": _mean(
                members, "instances_per_frame", "instance_frames", dynamic
            ),
            "class_points": {c: sum(m["class_points"].get(c, 0) for m in members) for c in classes},
        }
        for name, members in groups.items()
    }


def _noise_floor(
    scenes: dict[str, Member], scale: Scale, classes: list[str], counted: int
) -> NoiseFloor | None:
    """Distances between stretches of the same scene, on the scale of those between scenes."""
    within: dict[str, dict[str, Array]] = {}
    for name, scene in scenes.items():
        if len(scene["stretches"]) > 1:
            shares = _table(scene["stretches"], "descriptor", classes)
            pairs = np.triu_indices(len(shares), 1)
            within[name] = {
                "distance": scaled_distances(scale.scores(shares), counted)[pairs],
                "jensen_shannon": jensen_shannon(shares)[pairs],
            }
    if not within:
        return None

    def noise(members: list[dict[str, Array]]) -> Noise:
        return {
            "distance": spread(np.concatenate([own["distance"] for own in members])),
            "jensen_shannon": spread(np.concatenate([own["jensen_shannon"] for own in members])),
        }

    by_scene = {name: noise([own]) for name, own in within.items()}
    return {**noise(list(within.values())), "scenes": by_scene}


def _extremes(
    names: list[str], members: list[Member], scores: Array, classes: list[str]
) -> dict[str, Extreme] | None:
    """For each class, the scene where it stands out most, and on how many points."""
    if not np.isfinite(scores).all():
        return None
    return {
        name: {
            "largest_z": float(scores[row, column]),
            "in_scene": names[row],
            "points_there": members[row]["class_points"].get(name, 0),
        }
        for column, (name, row) in enumerate(zip(classes, abs(scores).argmax(axis=0), strict=True))
    }
