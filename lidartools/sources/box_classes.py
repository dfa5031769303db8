"""Which class of a label set each name of a box stands for."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from lidartools.core import document, limits
from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.core.labels import Class, LabelSet, default_color

#: In place of a class, this leaves the boxes unlabelled.
NONE = "none"
#: Names that mark the lack of a class, and so make none.
_NO_CLASS = (NONE, "dontcare", "unassigned")


def stated_classes(stated: Mapping[str, str] | Sequence[str] | str | None) -> dict[str, str]:
    """--box-classes, as a mapping from the boxes' names."""
    if isinstance(stated, Mapping):
        return dict(stated)
    pairs = {}
    for entry in stated.split(",") if isinstance(stated, str) else stated or ():
        name, _, wanted = (part.strip() for part in entry.rpartition("="))
        if not (name and wanted):
            raise UsageError(
                f"--box-classes takes NAME=CLASS, as in Rider=bicyclist, not {entry!r}"
            )
        pairs[name] = wanted
    return pairs


def renamed(names: Collection[str], stated: Mapping[str, str]) -> dict[str, str]:
    """For each name that the user gave a class, that class."""
    present = set(map(_plain, names))
    if absent := [name for name in stated if _plain(name) not in present]:
        raise UsageError(
            f"--box-classes names {listed(absent)}, and no box is called so. "
            f"The boxes are {listed(names, 40)}."
        )
    wanted = {_plain(name): there for name, there in stated.items()}
    return {name: wanted[_plain(name)] for name in names if _plain(name) in wanted}


def own_label_set(names: Collection[str], stated: Mapping[str, str]) -> LabelSet:
    """A class for each name, in alphabetical order."""
    spellings: dict[str, str] = {}
    for name in sorted(stated.get(name, name) for name in names):
        spellings.setdefault(_plain(name), name)
    kept = [name for plain, name in sorted(spellings.items()) if plain not in _NO_CLASS]
    if not 0 < len(kept) <= limits.CLASSES:
        raise DataError(
            f"the boxes have {len(kept):,} classes, and a label set has 1 to {limits.CLASSES:,}"
        )
    classes = tuple(Class(name, default_color(n), n, thing=True) for n, name in enumerate(kept, 1))
    return LabelSet("boxes", classes, {number: number for number in range(len(kept) + 1)})


def class_numbers(
    names: Collection[str], stated: Mapping[str, str], label_set: LabelSet
) -> dict[str, int]:
    """The class of each name, or 0 for boxes that give no labels."""
    known = _known_names(label_set)
    exact = {name: number for number, name in enumerate(label_set.names, 1)}
    classes = f"Its classes are {listed(label_set.names, 40)}."
    if strange := [name for name in stated.values() if _plain(name) not in known]:
        raise UsageError(f"{label_set.name} has no class {listed(strange)}. {classes}")
    numbers, unknown = {}, []
    for name in names:
        wanted = stated.get(name, name)
        if found := next((word for word in _other_names(wanted) if word in known), None):
            numbers[name] = exact.get(wanted, known[found])
        else:
            unknown.append(name)
    if unknown:
        pairs = [f"{name}={there}" for name, there in stated.items()]
        option = shlex.quote(",".join(pairs + [f"{name}=CLASS" for name in unknown]))
        raise DataError(
            f"{label_set.name} has no class for the boxes called {listed(unknown)}. Give each a "
            f"class, or {NONE}, with --box-classes {option}. {classes}"
        )
    _say_choices({n: numbers[n] for n in names if n not in stated}, label_set)
    return numbers


def _say_choices(numbers: dict[str, int], label_set: LabelSet) -> None:
    classes = {name: ["unlabelled", *label_set.names][n] for name, n in numbers.items()}
    changed = [f"{name} is {now}" for name, now in classes.items() if _plain(name) != _plain(now)]
    if changed:
        log.warning("of the boxes, %s. --box-classes changes that.", listed(changed, 40))


def _known_names(label_set: LabelSet) -> dict[str, int]:
    """Every name that the label set has a class for, or ignores. Later ones here win."""
    known = {NONE: 0} | {name: label_set.ids.get(i, 0) for i, name in label_set.id_names.items()}
    known |= dict.fromkeys(label_set.drops, 0)
    for number, entry in enumerate(label_set.classes, 1):
        known |= dict.fromkeys(entry.takes, number)
    plain = {_plain(name): number for name, number in known.items()}
    return plain | {_plain(name): number for number, name in enumerate(label_set.names, 1)}


def _other_names(name: str) -> list[str]:
    """The name itself, and then ever wider ones."""
    found = [_plain(name)]
    for word in found:
        found += [wider for wider in _wider_names().get(word, ()) if wider not in found]
    return found


@cache
def _wider_names() -> dict[str, list[str]]:
    table = document.read(document.DATA / "box_names.yaml")
    return {_plain(name): list(map(_plain, wider.texts())) for name, wider in table.items()}


def _plain(name: str) -> str:
    """Without the differences between Traffic_Cone, traffic-cone and TrafficCone."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold() or name
