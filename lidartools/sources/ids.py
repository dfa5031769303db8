"""From the ids in files to classes."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from lidartools.core import document
from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed, plural
from lidartools.core.label_files import load_label_set, parse_label_set
from lidartools.core.label_maps import map_ids
from lidartools.core.labels import NO_ID, LabelSet
from lidartools.core.scene import Provenance
from lidartools.kernels import labels
from lidartools.kernels.jit import numba_is_running

READINGS = ("raw", "class", "zero-based", "source-class", "source-zero-based")

_UNKNOWN = 0xFFFF
_WIDEST_TABLE = 2**20


class UnknownIdError(DataError):
    """An id that its label set, or its reading, gives no class."""


class IdTable:
    """Looks ids up. `explain` words the error, given the ids that it lacks and all that it met."""

    def __init__(self, classes: dict[int, int], explain: Callable[[str, set[int]], str]) -> None:
        self._explain = explain
        self._ids = np.array(sorted(classes), np.int64)
        self._lowest = min([0, *classes])
        span = max([0, *classes]) - self._lowest + 1
        self._dense = span <= _WIDEST_TABLE
        # The last entry takes every id that lies outside.
        self._table = np.full((span if self._dense else len(classes)) + 1, _UNKNOWN, np.uint16)
        places = self._ids - self._lowest if self._dense else slice(-1)
        self._table[places] = [classes[raw_id] for raw_id in sorted(classes)]

    def __call__(self, ids: Array, name: str) -> Array:
        if self._dense and numba_is_running():
            classes = np.empty(len(ids), np.uint16)
            largest = labels.look_up(ids, self._lowest, self._table, classes)
        else:
            classes = self._table.take(self._positions(ids), mode="clip")
            largest = classes.max(initial=0)
        if largest == _UNKNOWN:
            classes[ids == NO_ID] = 0
            largest = classes.max()
        if largest == _UNKNOWN:
            strange, counts = np.unique(ids[classes == _UNKNOWN], return_counts=True)
            found = listed(
                f"{i} ({plural(n, 'point')})" for i, n in zip(strange, counts, strict=True)
            )
            raise UnknownIdError(f"{name}: {self._explain(found, set(np.unique(ids).tolist()))}")
        return classes

    @cached_property
    def of_16_bits(self) -> Array:
        return self._table.take(self._positions(np.arange(2**16, dtype=np.int32)), mode="clip")

    def _positions(self, ids: Array) -> Array:
        if self._dense:
            return (ids - np.int32(self._lowest) if self._lowest else ids).view(np.uint32)
        position = np.searchsorted(self._ids, ids)
        return np.where(self._ids.take(position, mode="clip") == ids, position, len(self._ids))


def label_table(source: Provenance, current: LabelSet) -> IdTable:
    def explain(found: str, ids: set[int]) -> str:
        family = source.label_set.family
        relatives = [load_label_set(name) for name in document.built_in("label_sets")]
        fitting = [s.name for s in relatives if s.family == family and ids <= s.ids.keys()]
        known = source.label_set if not ids <= source.label_set.ids.keys() else current
        hint = f", such as {fitting[0]}" if fitting and known.name not in fitting else ""
        return (
            f"label set {known.name} does not know id {found}. "
            f"Name the right label set with --label-set{hint}."
        )

    return IdTable(source.classes, explain)


def prediction_table(source: Provenance, current: LabelSet, reading: str | Path | None) -> IdTable:
    usual = source.label_set.predictions
    if reading is None:
        reading = usual if usual == "raw" or source.label_set == current else f"source-{usual}"

    def explain(found: str, ids: set[int]) -> str:
        relevant = READINGS[: 3 if source.label_set == current else None]
        fitting = [r for r in relevant if ids <= prediction_ids(source, current, r).keys()]
        if not fitting:
            way = "No usual reading fits; give --prediction-ids a YAML file of `id: class name`."
        else:
            kind = "raw ids" if fitting[0] == "raw" else "training ids"
            options = " or ".join(f"--prediction-ids {name}" for name in fitting)
            way = f"These look like {kind}: read them with {options}."
        return f"predicted id {found} is not among the {reading} ids of {current.name}. {way}"

    return IdTable(prediction_ids(source, current, reading), explain)


def prediction_ids(source: Provenance, current: LabelSet, reading: str | Path) -> dict[int, int]:
    """The class of each predicted id, under one value of --prediction-ids."""
    if reading == "raw":
        return source.classes
    if reading not in READINGS:
        return _from_file(source, current, Path(reading))
    classes = list(range(1, len(current) + 1))
    if str(reading).startswith("source-"):
        classes = [source.classes.get(entry.id or 0, 0) for entry in source.label_set.classes]
    if str(reading).endswith("class"):
        return dict(enumerate([0, *classes]))
    # The usual ignore indices of frameworks that count from zero.
    return {-1: 0, 255: 0, **dict(enumerate(classes))}


def _from_file(source: Provenance, current: LabelSet, path: Path) -> dict[int, int]:
    """A mapping of `id: class name`, or a whole label set."""
    if not path.is_file():
        raise UsageError(f"--prediction-ids takes {', '.join(READINGS)} or a file, not {path}")
    node = document.read(path)
    if "classes" in node or "learning_map" in node:
        own = parse_label_set(node, path.stem)
        by_name = LabelSet(current.name, current.classes, family=current.family)
        return map_ids(Provenance(str(path), source.dataset, own, own.ids), own, by_name)
    numbers = {"ignore": 0, **{name: number for number, name in enumerate(current.names, 1)}}
    return {key: numbers[name.choice(numbers)] for key, name in node.by_integer().items()}
