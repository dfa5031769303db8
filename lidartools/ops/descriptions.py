"""Several descriptions as one, for `distance`."""

from fnmatch import fnmatchcase

from lidartools.core.errors import DataError, listed
from lidartools.core.frame import usual_split
from lidartools.core.tally import Summary


def renamed(description: Summary, name: str) -> Summary:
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


def selected(description: Summary, patterns: tuple[str, ...], splits: tuple[str, ...]) -> Summary:
    def wanted(name: str, scene: Summary) -> bool:
        names = name, name.removeprefix(f"{scene['source']}/")
        named = any(p == n or fnmatchcase(n, p) for p in patterns for n in names)
        in_split = usual_split(scene["split"]) in map(usual_split, splits)
        return (named or not patterns) and (in_split or not splits)

    scenes = {name: scene for name, scene in description["scenes"].items() if wanted(name, scene)}
    if not scenes:
        raise DataError(
            f"the selection holds none of the scenes: {listed(description['scenes'], 24)}"
        )
    return {**description, "scenes": scenes}


def check_comparable(first: Summary, second: Summary, name: str) -> None:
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


def join(parts: list[Summary], order: list[str]) -> Summary:
    """`order` names the sources as the user gave them."""
    scenes: dict[str, Summary] = {}
    for part in parts:
        check_comparable(parts[0], part, f"the description of {part['sources'][0]['name']}")
        if twice := scenes.keys() & part["scenes"].keys():
            raise DataError(
                f"scene {listed(sorted(twice))} is given twice. Name each source, as in "
                "a=PATH b=PATH."
            )
        scenes |= part["scenes"]
    position = {name: number for number, name in enumerate(order)}
    names = sorted(scenes, key=lambda name: position.get(name.partition("/")[0], 0))
    lists = {
        key: list(dict.fromkeys(name for part in parts for name in part[key]))
        for key in ("classes", "dynamic_classes")
    }
    return {
        **parts[0],
        **lists,
        "colors": {name: color for part in parts for name, color in part["colors"].items()},
        "sources": list({s["name"]: s for part in parts for s in part["sources"]}.values()),
        "scenes": {name: scenes[name] for name in names},
    }
