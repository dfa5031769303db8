"""How alike scenes and sources are in the scans themselves, with or without labels."""

from itertools import combinations
from typing import Any, Literal, cast

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.ops.describe.shape import SceneSet
from lidartools.ops.distance.naming import name_that_dataset
from lidartools.ops.distance.shape import GeometryDistances, Pair, Traits
from lidartools.ops.sensor.differences import ASPECT_OF, ASPECTS, features
from lidartools.ops.sensor.shape import Profile
from lidartools.ops.sensor.summary import common_height, typical
from lidartools.ops.summaries import as_json, ratio

#: From this difference on, an aspect is said to differ.
DIFFERS = 0.5
#: With more sources, the matrices alone compare them.
_FEW_SOURCES = 32


def geometry_distances(description: SceneSet, group: str | None) -> GeometryDistances:
    scans = _Scans(description)
    by_source = scans.grouped("source")
    if group not in (None, "split", "source"):
        raise UsageError("--group is split or source")
    items = scans.grouped(group) if group else {name: [name] for name in scans.profiles}
    if group and len(items) < 2:
        raise DataError(f"--group {group} needs two groups of scans: {listed(items)}")
    matrices = scans.differences(list(items.values()))
    frames = {
        source: [scans.features([name]) for name in names] for source, names in by_source.items()
    }
    return {
        "kind": "geometry",
        "sources": description["sources"],
        "passed_over": description["passed_over"],
        "group": group,
        "scenes": list(items),
        "scene_sources": [
            " + ".join(dict.fromkeys(description["scenes"][name]["source"] for name in names))
            for names in items.values()
        ],
        "left_out": [name for name in description["scenes"] if name not in scans.profiles],
        "intensity_by": scans.intensity_by,
        "distance": as_json(matrices["distance"]),
        "aspects": {aspect: as_json(matrices[aspect]) for aspect in ASPECTS},
        "traits": {name: scans.traits(names) for name, names in items.items()},
        "source_traits": {name: scans.traits(names) for name, names in by_source.items()},
        "between_sources": _pairs(scans, by_source) if len(by_source) <= _FEW_SOURCES else [],
        "name_that_dataset": name_that_dataset(frames) if len(frames) > 1 else None,
    }


class _Scans:
    """The profiles of a description's scenes. Methods take the names of scenes to pool."""

    def __init__(self, description: SceneSet) -> None:
        self._scenes = description["scenes"]
        self.profiles = {n: s["scans"] for n, s in self._scenes.items() if s.get("scans")}
        if not self.profiles:
            raise DataError(
                "--by geometry needs scans of 500 points or more, and found none. A map has no "
                "sensor to compare, and a description from release 0.1 must be made again."
            )
        sensors = {source["name"]: source.get("sensor") for source in description["sources"]}
        self._sensors: dict[str, Any] = {
            name: sensors.get(self._scenes[name]["source"]) or {} for name in self.profiles
        }
        bright = [s["intensity"] for s in self._sensors.values() if s.get("intensity")]
        self.intensity_by: Literal["scale", "brightest"] = "brightest"
        if all(intensity["scale"] for intensity in bright):
            self.intensity_by = "scale"

    def grouped(self, key: str) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.profiles:
            groups.setdefault(cast(Any, self._scenes[name])[key] or "no split", []).append(name)
        return groups

    def _pooled(self, names: list[str]) -> list[Profile]:
        """With intensities as shares of a full return."""
        pooled = []
        for name in names:
            intensity = self._sensors[name].get("intensity")
            full = intensity and (
                intensity["scale"] if self.intensity_by == "scale" else intensity["quantiles"][-1]
            )
            for profile in (own.copy() for own in self.profiles[name]):
                own = profile["intensity_quantiles"]
                profile["intensity_quantiles"] = [q / full for q in own] if own and full else None
                pooled.append(profile)
        return pooled

    def features(self, names: list[str]) -> Array:
        """A row for each frame."""
        return np.array([features(profile, 1) for profile in self._pooled(names)])

    def traits(self, names: list[str]) -> Traits:
        profiles = self._pooled(names)
        counts = {self._sensors[name].get("beam_count") for name in names}
        return {
            "frames": len(profiles),
            "beam_count": counts.pop() if len(counts) == 1 else None,
            "lowest": typical(profiles, "lowest"),
            "highest": typical(profiles, "highest"),
            "mount_height": common_height(profiles),
            "returns": round(typical(profiles, "returns")),
            "range_quartiles": typical(profiles, "range_quartiles"),
            "intensity_quantiles": typical(profiles, "intensity_quantiles"),
        }

    def differences(self, items: list[list[str]]) -> dict[str, Array]:
        """For each aspect, the largest difference in a feature; and their root mean square."""
        traits = [self.traits(names) for names in items]
        table = np.array([[*features(t, 1), np.log2(t["beam_count"] or np.nan)] for t in traits])
        matrices = {aspect: np.full((len(items),) * 2, np.nan) for aspect in ASPECTS}
        for aspect, column in zip([*ASPECT_OF, "beams"], table.T, strict=True):
            matrices[aspect] = np.fmax(matrices[aspect], np.abs(column[:, None] - column))
        squares = np.array(list(matrices.values())) ** 2
        mean = ratio(np.nansum(squares, axis=0), np.isfinite(squares).sum(axis=0))
        return matrices | {"distance": np.sqrt(mean)}


def _pairs(scans: _Scans, by_source: dict[str, list[str]]) -> list[Pair]:
    matrices, names = scans.differences(list(by_source.values())), list(by_source)
    return [
        {
            "sources": [names[i], names[j]],
            "distance": float(matrices["distance"][i, j]),
            "aspects": {aspect: as_json(matrices[aspect][i, j]) for aspect in ASPECTS},
            "differs": [aspect for aspect in ASPECTS if matrices[aspect][i, j] >= DIFFERS],
        }
        for i, j in combinations(range(len(names)), 2)
    ]
