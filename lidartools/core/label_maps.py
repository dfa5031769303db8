"""Mapping one label set into another."""

from collections import defaultdict

from lidartools.core.errors import DataError, listed
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance


def map_ids(source: Provenance, current: LabelSet, target: LabelSet) -> dict[int, int]:
    """The class in `target` of each raw id of a source whose classes are now `current`'s."""
    native = source.label_set
    if target == current:
        return source.classes
    if target.ids and target.family in ("", native.family):
        return {**_by_name(source, current, _takes(target)), **target.ids}

    own_map = native.maps.get(target.name)
    if own_map is not None and not _takes(target):
        if strange := sorted(set(own_map.values()) - set(target.names)):
            raise DataError(f"{native.name} maps into {listed(strange)}, which {target.name} lacks")
        numbers = {name: target.names.index(there) + 1 for name, there in own_map.items()}
        return {i: _first(native.names_of(i), numbers) or 0 for i in native.ids}

    numbers = {name: number for number, name in enumerate(target.names, 1)} | _takes(target)
    table = dict.fromkeys(native.ids, 0) | _by_name(source, current, numbers)
    foreign = bool(target.ids) and not any(entry.takes for entry in target.classes)
    if native.ids and (foreign or not any(table.values())):
        raise DataError(
            f"{source.name}: there is no map from its label set ({native.name}) into "
            f"{target.name}. Name its label set with --label-set, or give --labels a YAML "
            "file whose classes list the names or ids that they take."
        )
    return table


def names_in(source: Provenance, current: LabelSet, raw_id: int) -> list[str]:
    """All that a raw id is called, most specific first."""
    native = source.label_set
    names = native.names_of(raw_id)
    if number := source.classes.get(raw_id):
        names.append(current.classes[number - 1].name)
    common = native.maps.get("common", {})
    return names + [common[name] for name in names if name in common][:1]


def map_classes(source: Provenance, current: LabelSet, table: dict[int, int]) -> list[int | None]:
    """Where each current class goes, given where raw ids go. None where its ids part ways."""
    targets: dict[int, set[int]] = defaultdict(set)
    for raw_id, number in source.classes.items():
        if raw_id in table:
            targets[number].add(table[raw_id])
    targets[0].add(0)
    return [
        next(iter(targets[number])) if len(targets[number]) == 1 else None
        for number in range(len(current) + 1)
    ]


def raw_ids(source: Provenance, current: LabelSet) -> list[int | None]:
    """The raw id that stands for each class from 0 to K. None where no single one does."""
    native = source.label_set
    members: dict[int, list[int]] = defaultdict(list)
    for raw_id, number in sorted(source.classes.items(), key=lambda pair: abs(pair[0])):
        members[number].append(raw_id)
    chosen: list[int | None] = [members[0][0] if members[0] else None]
    for number, entry in enumerate(current.classes, 1):
        there = {native.ids.get(raw_id, 0) for raw_id in members[number]}
        usual = native.classes[min(there) - 1].id if len(there) == 1 and min(there) else None
        own = entry.id if current.family in ("", native.family) else None
        candidates = [own, usual, *(members[number] if len(members[number]) == 1 else ())]
        chosen.append(next((i for i in candidates if i in members[number]), None))
    return chosen


def _takes(target: LabelSet) -> dict[str, int]:
    taken = {name: number for number, entry in enumerate(target.classes, 1) for name in entry.takes}
    return dict.fromkeys(target.drops, 0) | taken


def _by_name(source: Provenance, current: LabelSet, numbers: dict[str, int]) -> dict[int, int]:
    found = {i: _first(names_in(source, current, i), numbers) for i in source.label_set.ids}
    return {raw_id: number for raw_id, number in found.items() if number is not None}


def _first(names: list[str], numbers: dict[str, int]) -> int | None:
    return next((numbers[name] for name in names if name in numbers), None)
