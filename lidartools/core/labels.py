"""Label sets: which raw ids make up which classes."""

from __future__ import annotations

import colorsys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from lidartools.core import limits
from lidartools.core.errors import DataError

Color = tuple[int, int, int]
#: The raw id of a point whose file holds NaN or a no-data value. It is ignored in every label set.
NO_ID = -(2**31)


@dataclass(frozen=True)
class Class:
    name: str
    color: Color
    #: The raw id that stands for the class in files that we write.
    id: int | None = None
    dynamic: bool = False
    #: Countable, for panoptic scores.
    thing: bool = False
    #: Names in other label sets that map into this class.
    takes: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Class:
        typed = {
            "color": tuple(int(channel) for channel in record["color"]),
            "id": None if record["id"] is None else int(record["id"]),
            "takes": tuple(record["takes"]),
        }
        return cls(**{**record, **typed})


@dataclass(frozen=True)
class LabelSet:
    """Classes 1 to K, with 0 for ignored points."""

    name: str
    classes: tuple[Class, ...] = ()
    #: The class of each raw id.
    ids: dict[int, int] = field(default_factory=dict)
    id_names: dict[int, str] = field(default_factory=dict)
    #: Label sets of one family read the same raw ids. Empty if unknown.
    family: str = ""
    rule: str = "default"
    #: What the benchmark's submissions hold: "raw" ids or "class" numbers.
    predictions: str = "raw"
    #: For each other label set, the class there of each name here.
    maps: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Names that a mapping into this label set drops on purpose.
    drops: tuple[str, ...] = ()
    #: Results show only the classes that occur.
    sparse: bool = False
    #: Made from the ids present, for want of a label set.
    inferred: bool = False
    splits: dict[str, tuple[str, ...]] = field(default_factory=dict)
    about: str = ""

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    def same_classes(self, other: LabelSet) -> bool:
        return self.names == other.names

    def names_of(self, raw_id: int) -> list[str]:
        """What a raw id is called, from its own name to its class's."""
        number = self.ids.get(raw_id, 0)
        own = [self.id_names[raw_id]] if raw_id in self.id_names else []
        return own + ([self.classes[number - 1].name] if number else [])

    def widened(self, more: Iterable[int]) -> LabelSet:
        """An inferred label set, with classes for further ids."""
        ignored = [raw_id for raw_id, number in self.ids.items() if not number]
        return LabelSet.from_ids({*self.ids, *more}, ignored)

    def numbered(self) -> LabelSet:
        """The same classes, whose ids are their numbers."""
        classes = tuple(replace(c, id=n, takes=()) for n, c in enumerate(self.classes, 1))
        ids = {number: number for number in range(len(self) + 1)}
        return replace(self, classes=classes, ids=ids, id_names={}, family="")

    def ignoring(self, ignored: Collection[int]) -> LabelSet:
        """Without these ids, and without any class that had no others."""
        remaining = {n for raw_id, n in self.ids.items() if raw_id not in ignored}
        gone = {self.ids.get(raw_id) for raw_id in ignored} - remaining
        kept = [n for n in range(1, len(self) + 1) if n not in gone]
        numbers = {old: new for new, old in enumerate(kept, 1)}
        ids = {i: numbers.get(n, 0) for i, n in self.ids.items()} | dict.fromkeys(ignored, 0)
        classes = []
        for old, new in numbers.items():
            entry = self.classes[old - 1]
            if entry.id in ignored:
                entry = replace(entry, id=next(i for i, number in ids.items() if number == new))
            classes.append(entry)
        names = {i: self.names_of(i)[0] for i in ignored if self.names_of(i)} | self.id_names
        return replace(self, classes=tuple(classes), ids=ids, id_names=names)

    @classmethod
    def from_ids(cls, present: Iterable[int], ignored: Collection[int] = ()) -> LabelSet:
        """One class for each id, but for negative ones and those `ignored`."""
        ids = dict.fromkeys(sorted({*present, *ignored} - {NO_ID}), 0)
        kept = [raw_id for raw_id in ids if raw_id >= 0 and raw_id not in ignored]
        if len(kept) > limits.CLASSES:
            raise DataError(
                f"the labels hold {len(kept):,} different ids, past the limit of "
                f"{limits.CLASSES:,} classes. Is this the right field? See --label-field."
            )
        ids.update({raw_id: number for number, raw_id in enumerate(kept, 1)})
        classes = tuple(Class(str(i), default_color(ids[i]), i) for i in kept)
        return cls("ids", classes, ids, inferred=True)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> LabelSet:
        typed = {
            "classes": tuple(Class.from_json(entry) for entry in record["classes"]),
            "ids": {int(key): int(value) for key, value in record["ids"].items()},
            "id_names": {int(key): value for key, value in record["id_names"].items()},
            "drops": tuple(record["drops"]),
            "splits": {key: tuple(value) for key, value in record["splits"].items()},
        }
        return cls(**{**record, **typed})


NO_LABELS = LabelSet("none", inferred=True)


def default_color(number: int) -> Color:
    """Hues a golden angle apart, so that neighbouring classes differ."""
    red, green, blue = colorsys.hsv_to_rgb(number * 0.381966 % 1, 0.7, 0.95 - 0.2 * (number % 3))
    return round(red * 255), round(green * 255), round(blue * 255)
