"""Label sets from YAML, in our form or the SemanticKITTI devkit's."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from lidartools.core import document, limits
from lidartools.core.document import Node
from lidartools.core.labels import Class, Color, LabelSet, default_color
from lidartools.core.rules import RULES

_KEYS = "name about family rule predictions classes ignore id_names maps open_up_to sparse"


def load_label_set(name: str | Path) -> LabelSet:
    """A built-in label set by name, or one from a file."""
    path = document.locate(name, "label_sets", "label set")
    return _built_in(path) if path.is_relative_to(document.DATA) else _read(path)


def _read(path: Path) -> LabelSet:
    return parse_label_set(document.read(path), path.stem)


_built_in = cache(_read)


def parse_label_set(node: Node, name: str) -> LabelSet:
    if "learning_map" in node:
        return _from_devkit(node, name)
    node.only(*_KEYS.split())
    specs = _class_specs(node["classes"])
    ignored, drops = _ids_and_names(node.get("ignore"))
    ids = dict.fromkeys(ignored, 0)
    classes: list[Class] = []
    for number, (class_name, spec) in enumerate(specs, 1):
        entry, own_ids = _parse_class(class_name, spec, number)
        for raw_id in own_ids:
            if ids.setdefault(raw_id, number) != number:
                raise spec.error(f"id {raw_id} already belongs to another class or is ignored")
        classes.append(entry)
    highest = node.get("open_up_to", "0").integer()
    _check_count(node, highest)
    for raw_id in range(1, highest + 1):
        if ids.setdefault(raw_id, len(classes) + 1) > len(classes):
            classes.append(Class(str(raw_id), default_color(raw_id), raw_id))

    label_set = LabelSet(
        name=node.get("name", name).text(),
        classes=tuple(classes),
        ids=ids,
        id_names={key: value.text() for key, value in node.get("id_names").by_integer().items()},
        family=node.get("family").text(),
        rule=node.get("rule", "default").choice(RULES),
        predictions=node.get("predictions", "raw").choice(("raw", "class", "zero-based")),
        drops=drops,
        sparse=node.get("sparse").flag(),
        about=node.get("about").text(),
    )
    _check_classes(node, label_set)
    maps = {target: _parse_map(spec, label_set) for target, spec in node.get("maps").items()}
    return _inherit(replace(label_set, maps=maps))


def _class_specs(node: Node) -> list[tuple[str, Node]]:
    if isinstance(node.value, dict):
        _check_count(node, len(node.value))
        return node.items()
    _check_count(node, len(node.entries()))
    return [
        (entry["name"].text(), entry)
        if isinstance(entry.value, dict)
        else (entry.text(), replace(entry, value=""))
        for entry in node.entries()
    ]


def _parse_class(name: str, spec: Node, number: int) -> tuple[Class, list[int]]:
    if isinstance(spec.value, dict):
        spec.only("name", "ids", "from", "color", "dynamic", "thing")
        ids, takes = [i.integer() for i in spec.get("ids").entries()], spec.get("from").texts()
    else:
        ids, takes = _ids_and_names(spec)
        spec = replace(spec, value={})
    dynamic = spec.get("dynamic").flag()
    entry = Class(
        name,
        color=_color(spec["color"]) if "color" in spec else default_color(number),
        id=ids[0] if ids else None,
        dynamic=dynamic,
        thing=spec.get("thing", str(dynamic)).flag(),
        takes=takes,
    )
    return entry, ids


def _ids_and_names(node: Node) -> tuple[list[int], tuple[str, ...]]:
    words = tuple(text for text in node.texts() if not text.lstrip("-").isdecimal())
    return [entry.integer() for entry in node.entries() if entry.text() not in words], words


def _color(node: Node) -> Color:
    values = [entry.integer() for entry in node.entries()]
    if len(values) != 3 or not all(0 <= value <= 255 for value in values):
        raise node.error("a colour is three numbers from 0 to 255")
    return values[0], values[1], values[2]


def _parse_map(node: Node, label_set: LabelSet) -> dict[str, str]:
    known = {*label_set.names, *label_set.id_names.values()}
    mapping: dict[str, str] = {}
    for target, members in node.items():
        for name in members.texts():
            if name not in known or name in mapping:
                raise members.error(f"{name!r} is mapped twice, or is no name of this label set")
            mapping[name] = target
    return mapping


def _check_count(node: Node, count: int) -> None:
    if count > limits.CLASSES:
        raise node.error(f"{count:,} classes are past the limit of {limits.CLASSES:,}")


def _check_classes(node: Node, label_set: LabelSet) -> None:
    _check_count(node, len(label_set))
    if not label_set.classes or "" in label_set.names:
        raise node.error("a label set needs at least one class, and each needs a name")
    if len(set(label_set.names)) < len(label_set):
        raise node.error("two classes have the same name")
    taken = [name for entry in label_set.classes for name in set(entry.takes)]
    if len(set(taken)) < len(taken):
        twice = next(name for name in taken if taken.count(name) > 1)
        raise node.error(f"two classes take {twice!r}")


def _inherit(label_set: LabelSet) -> LabelSet:
    """Fill in id names and maps from the built-in label set that heads the family."""
    if label_set.name == label_set.family or label_set.family not in document.built_in(
        "label_sets"
    ):
        return label_set
    head = load_label_set(label_set.family)
    id_names = {**head.id_names, **label_set.id_names}
    maps = {
        target: {
            id_names[raw_id]: mapping[name]
            for raw_id in head.id_names
            for name in reversed(head.names_of(raw_id))
            if name in mapping
        }
        for target, mapping in head.maps.items()
    }
    return replace(label_set, id_names=id_names, maps={**maps, **label_set.maps})


def _from_devkit(node: Node, name: str) -> LabelSet:
    id_names = {key: value.text() for key, value in node["labels"].by_integer().items()}
    training = {key: value.integer() for key, value in node["learning_map"].by_integer().items()}
    inverse = {key: value.integer() for key, value in node["learning_map_inv"].by_integer().items()}
    ignored = {key for key, value in node["learning_ignore"].by_integer().items() if value.flag()}
    colors = node.get("color_map").by_integer()
    if lost := set(training.values()) - set(inverse) - ignored:
        raise node["learning_map_inv"].error(f"training id {min(lost)} is missing")

    kept = sorted(set(inverse) - ignored)
    number = {training_id: position for position, training_id in enumerate(kept, 1)}
    kitti = load_label_set("semantickitti-25")
    # The devkit's form says nothing of what moves, so take that from the names that we know.
    moving = {entry.name for entry in kitti.classes if entry.dynamic}
    classes = []
    for position, raw_id in enumerate((inverse[key] for key in kept), 1):
        class_name = id_names.get(raw_id, str(raw_id))
        color = _color(colors[raw_id])[::-1] if raw_id in colors else default_color(position)
        classes.append(Class(class_name, color, raw_id, class_name in moving, class_name in moving))

    is_kitti = kitti.id_names.items() <= id_names.items()
    label_set = LabelSet(
        name=name,
        classes=tuple(classes),
        ids={raw_id: number.get(training_id, 0) for raw_id, training_id in training.items()},
        id_names=id_names,
        family="semantickitti" if is_kitti else "",
        rule="semantickitti",
        maps=kitti.maps if is_kitti else {},
        splits={
            split: tuple(scene.zfill(2) for scene in scenes.texts())
            for split, scenes in node.get("split").items()
        },
    )
    _check_classes(node, label_set)
    return label_set
