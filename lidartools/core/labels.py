"""Label sets: which raw ids make up which classes."""

from __future__ import annotations

import colorsys
from collections.abc import Iterable
from dataclasses import dataclass, field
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

    @classmethod
    def from_ids(cls, present: Iterable[int]) -> LabelSet:
        """One class for each id, with negative ids ignored."""
        ids = dict.fromkeys(sorted(set(present) - {NO_ID}), 0)
        kept = [raw_id for raw_id in ids if raw_id >= 0]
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
            "classes": tuple(
                Class(**{**entry, "color": tuple(entry["color"]), "takes": tuple(entry["takes"])})
                for entry in record["classes"]
            ),
            "ids": {int(key): value for key, value in record["ids"].items()},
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
