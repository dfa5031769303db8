"""The YAML files of a SemanticKITTI export: a config for its loaders, a definition for ours."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from lidartools.core.augmented import AUGMENTED
from lidartools.core.crs import crs_in_metres
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Scene
from lidartools.formats.dataset import OWN_DEFINITION

LABELS, NAMES = "labels.yaml", "names.yaml"

_METRES = (1.0, 1.0, 1.0)


def write_definitions(
    root: Path, scenes: list[Scene], label_set: LabelSet, splits: dict[str, list[str]], tagged: bool
) -> list[str]:
    """Returns what the definition cannot say, since it speaks of all the scenes at once."""
    lost = []

    def shared(what: str, values: set[Any]) -> Any:
        if len(values) == 1:
            return values.pop()
        lost.append(f"{what}, in which the scenes differ")
        return None

    definition: dict[str, Any] = {
        "name": scenes[0].source.name if len({s.source.name for s in scenes}) == 1 else "export",
        "layout": "sequences",
        "exported": True,
        "scan": bool(shared("being a scan", {scene.scan for scene in scenes})),
        "synthetic": any(scene.source.synthetic for scene in scenes),
        "splits": splits,
        "folders": {"tags": "tag"} if tagged else {},
        "intensity_scale": 1.0,
        **about_augmentation(scenes),
    }
    if sensor := shared("the sensor", {scene.sensor for scene in scenes}):
        dump(root / "sensor.yaml", {**vars(sensor), "beams": list(sensor.beams)})
        definition["sensor"] = "sensor.yaml"
    if stated := shared("the CRS", {(s.crs, s.units) if s.crs else None for s in scenes}):
        crs, units = stated
        definition["crs"] = crs if units == _METRES else crs_in_metres(crs)
    if any(not scene.crs and scene.extras.get("las_projection") for scene in scenes):
        lost.append("a CRS that only GeoTIFF keys spell out")
    if any(scene.origin for scene in scenes):
        lost.append("the origin")
    if label_set.classes:
        definition["label_set"] = own_form(label_set)
        dump(root / LABELS, _devkit_form(label_set, splits))
    dump(root / OWN_DEFINITION, definition)
    return lost


def about_augmentation(scenes: Iterable[Scene]) -> dict[str, list[str]]:
    """The key of a definition that says how its frames were augmented, if any were."""
    ways = {tuple(scene.extras.get(AUGMENTED, ())) for scene in scenes}
    if not any(ways):
        return {}
    return {
        "augmented": list(ways.pop()) if len(ways) == 1 else ["differently from scene to scene"]
    }


def own_form(label_set: LabelSet) -> dict[str, Any]:
    def members(number: int, first: int | None = None) -> list[int]:
        return sorted(
            (i for i, n in label_set.ids.items() if n == number), key=lambda i: i != first
        )

    known = {*label_set.names, *label_set.id_names.values()}
    return {
        **{
            key: getattr(label_set, key) for key in ("name", "family", "rule", "sparse", "id_names")
        },
        "classes": {
            c.name: {
                "ids": members(n, c.id),
                "color": list(c.color),
                "dynamic": c.dynamic,
                "thing": c.thing,
            }
            for n, c in enumerate(label_set.classes, 1)
        },
        "ignore": members(0),
        "maps": {
            target: {
                to: [n for n in mapping if mapping[n] == to and n in known]
                for to in mapping.values()
            }
            for target, mapping in label_set.maps.items()
        },
    }


def _devkit_form(label_set: LabelSet, splits: dict[str, list[str]]) -> dict[str, Any]:
    colors = [(0, 0, 0), *(entry.color for entry in label_set.classes)]
    ignored = min((i for i, n in label_set.ids.items() if n == 0), key=abs)
    back = {0: ignored, **{n: entry.id for n, entry in enumerate(label_set.classes, 1)}}
    names = {i: (label_set.names_of(i) or ["unlabeled"])[0] for i in label_set.ids}
    return {
        "labels": names | {entry.id: entry.name for entry in label_set.classes},
        "color_map": {i: list(colors[number][::-1]) for i, number in label_set.ids.items()},
        "learning_map": dict(label_set.ids),
        "learning_map_inv": back,
        "learning_ignore": {number: number == 0 for number in back},
        "split": {
            split: list(map(int, splits.get(split, ())))
            for split in sorted({"train", "valid", "test", *splits})
        },
    }


def dump(path: Path, content: dict[Any, Any]) -> None:
    path.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None), "utf-8")
