"""Several descriptions as one, for `distance`."""

from fnmatch import fnmatchcase

from lidartools.core.errors import DataError, listed
from lidartools.core.scene import usual_split
from lidartools.ops.describe.shape import SceneSet, SceneTotals


def renamed(description: SceneSet, name: str) -> SceneSet:
    """With scenes called name/scene."""

    def called(source: str) -> str:
        return f"{name}/{source}" if len(description["sources"]) > 1 else name

    return {
        **description,
        "sources": [
            {**source, "name": called(source["name"])} for source in description["sources"]
        ],
        "scenes": {
            f"{name}/{key}": {**scene, "source": called(scene["source"])}
            for key, scene in description["scenes"].items()
        },
    }


def selected(description: SceneSet, patterns: tuple[str, ...], splits: tuple[str, ...]) -> SceneSet:
    scenes = description["scenes"]

    def named(pattern: str) -> set[str]:
        return {
            name
            for name, scene in scenes.items()
            for short in (name, name.removeprefix(f"{scene['source']}/"))
            if short == pattern or fnmatchcase(short, pattern)
        }

    def in_split(split: str) -> set[str]:
        return {
            n for n, scene in scenes.items() if usual_split(scene["split"]) == usual_split(split)
        }

    chosen = set(scenes)
    for what, asked, find in (("scene", patterns, named), ("split", splits, in_split)):
        found = {word: find(word) for word in asked}
        if lost := [word for word, names in found.items() if not names]:
            raise DataError(f"there is no {what} {listed(lost)}. The scenes: {listed(scenes, 24)}")
        chosen &= set().union(*found.values()) if found else chosen
    return {**description, "scenes": {name: s for name, s in scenes.items() if name in chosen}}


def check_comparable(first: SceneSet, second: SceneSet, name: str) -> None:
    # Descriptions in a sparse label set show different classes of it.
    sparse = first["sparse"] and second["sparse"] and first["label_set"] == second["label_set"]
    if first["classes"] != second["classes"] and not sparse:
        raise DataError(
            f"{name} has other classes ({second['label_set']}, against {first['label_set']}). "
            "Describe each with the same --labels, such as common."
        )
    if first["voxel_size"] != second["voxel_size"]:
        raise DataError(
            f"{name} has voxels of {second['voxel_size']:g} m, not {first['voxel_size']:g} m"
        )


def join(parts: list[SceneSet], order: list[str]) -> SceneSet:
    """`order` names the sources as the user gave them."""
    scenes: dict[str, SceneTotals] = {}
    for part in parts:
        if twice := scenes.keys() & part["scenes"].keys():
            raise DataError(
                f"scene {listed(sorted(twice))} is given twice. Name each source, as in "
                "a=PATH b=PATH."
            )
        scenes |= part["scenes"]
    position = {name: number for number, name in enumerate(order)}
    names = sorted(scenes, key=lambda name: position.get(name.partition("/")[0], 0))
    return {
        **parts[0],
        "classes": list(dict.fromkeys(name for part in parts for name in part["classes"])),
        "dynamic_classes": list(
            dict.fromkeys(n for part in parts for n in part["dynamic_classes"])
        ),
        "passed_over": list(dict.fromkeys(name for part in parts for name in part["passed_over"])),
        "colors": {name: color for part in parts for name, color in part["colors"].items()},
        "sources": list({s["name"]: s for part in parts for s in part["sources"]}.values()),
        "scenes": {name: scenes[name] for name in names},
    }
