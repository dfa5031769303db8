"""Label sets as results: the list of them, and what one of them merges and drops."""

from typing import Literal, TypedDict

from lidartools.core.label_maps import map_ids
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance
from lidartools.ops.summaries import Color


class Listed(TypedDict):
    classes: int
    rule: str
    about: str


class LabelSets(TypedDict):
    kind: Literal["labels"]
    label_sets: dict[str, Listed]


ClassEntry = TypedDict(
    "ClassEntry",
    {
        "class": int,
        "ids": dict[str, str | None],
        "from": list[str],
        "color": Color,
        "dynamic": bool,
        "thing": bool,
    },
)


class LabelMap(TypedDict):
    merges: dict[str, list[str]]
    drops: list[str]


class LabelSetDetail(TypedDict):
    kind: Literal["labels"]
    name: str
    about: str
    rule: str
    predictions: str
    classes: dict[str, ClassEntry]
    ignored: dict[str, str | None]
    maps: dict[str, LabelMap]


def overview(label_sets: list[LabelSet]) -> LabelSets:
    rows: dict[str, Listed] = {
        s.name: {"classes": len(s), "rule": s.rule, "about": s.about} for s in label_sets
    }
    return {"kind": "labels", "label_sets": rows}


def detail(label_set: LabelSet, targets: list[LabelSet]) -> LabelSetDetail:
    def members(table: dict[int, int], number: int) -> list[int]:
        return [raw_id for raw_id in label_set.ids if table.get(raw_id) == number]

    def called(ids: list[int]) -> dict[str, str | None]:
        return {str(i): next(iter(label_set.names_of(i)), None) for i in ids}

    def by_class(ids: list[int]) -> list[str]:
        """A class's name where all its ids are here, and otherwise those ids' own."""
        whole = [
            i
            for i in ids
            if label_set.ids[i] and set(members(label_set.ids, label_set.ids[i])) <= set(ids)
        ]
        names = (
            label_set.names_of(i)[-1 if i in whole else 0] for i in ids if label_set.names_of(i)
        )
        return list(dict.fromkeys(names))

    source = Provenance(label_set.name, label_set.name, label_set, label_set.ids)
    maps: dict[str, LabelMap] = {}
    for target in targets:
        table = map_ids(source, label_set, target)
        maps[target.name] = {
            "merges": {name: by_class(members(table, n)) for n, name in enumerate(target.names, 1)},
            "drops": by_class([i for i in members(table, 0) if label_set.ids[i]]),
        }
    return {
        "kind": "labels",
        "name": label_set.name,
        "about": label_set.about,
        "rule": label_set.rule,
        "predictions": label_set.predictions,
        "classes": {
            entry.name: {
                "class": number,
                "ids": called(members(label_set.ids, number)),
                "from": list(entry.takes),
                "color": f"#{bytes(entry.color).hex()}",
                "dynamic": entry.dynamic,
                "thing": entry.thing,
            }
            for number, entry in enumerate(label_set.classes, 1)
        },
        "ignored": called(members(label_set.ids, 0)),
        "maps": maps,
    }
