"""What every export needs: safe file names, and the ids to write."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.label_maps import raw_ids
from lidartools.core.labels import LabelSet
from lidartools.core.source import Source

_WIDEST_TABLE = 2**20


def safe_path(root: Path, name: str, suffix: str = "") -> Path:
    """A new path inside `root`, whatever the name holds."""
    parts = [re.sub(r"^[.\s]|[\\\0-\x1f]", "_", part)[:200] or "_" for part in name.split("/")]
    path = root.joinpath(*parts[:-1], parts[-1] + suffix)
    if path.exists():
        raise DataError(f"{name} and another frame would be written to the same file")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class Ids:
    """The ids that an export holds: raw ones if the label set reads them, or else the classes'."""

    def __init__(self, source: Source, lowest: int = -(2**31), highest: int = 2**31) -> None:
        current = source.header.label_set
        sources = [scene.source for scene in source.scenes.values()]
        self.raw = all(
            s.label_set == current or (current.family and s.label_set.family == current.family)
            for s in sources
        )
        known = {**(sources[0].classes if sources and self.raw else {}), **current.ids}
        back: list[Any] = [min((i for i, n in known.items() if n == 0), key=abs, default=None)]
        back += [entry.id for entry in current.classes]
        if back[0] is None:
            # A label set with nothing ignored still needs an id for a point with no prediction.
            if current.inferred and lowest < 0:
                back[0] = -1
            else:
                back[0] = 0 if 0 not in known else max(known) + 1
        if None in back or not lowest <= min(known, default=0) <= max([*known, back[0]]) <= highest:
            self.raw, back = False, list(range(len(current) + 1))
        self._back = np.array(back, np.int32)
        if not self.raw:
            known = {raw_id: number for number, raw_id in enumerate(self._back.tolist())}
        #: The label set that reads the export.
        self.label_set: LabelSet = replace(
            current,
            classes=tuple(
                replace(c, id=i, takes=()) for c, i in zip(current.classes, back[1:], strict=True)
            ),
            ids={int(self._back[0]): 0, **known},
            id_names=current.id_names if self.raw else {},
            family=current.family
            if self.raw or back == [0, *(c.id for c in current.classes)]
            else "",
            predictions="raw",
        )

    def labels(self, block: Block) -> Array:
        return self._ids(block["label"], block.get("raw_label"))

    def predictions(self, block: Block) -> Array:
        return self._ids(block["prediction"], block.get("raw_prediction"))

    @property
    def ignored(self) -> int:
        return int(self._back[0])

    def classes(self, ids: Array) -> Array:
        """The class that the export's label set gives each id, or -1 if it knows none."""
        known, classes = np.array(sorted(self.label_set.ids.items()), np.int64).T
        if known[-1] - known[0] > _WIDEST_TABLE:
            place = np.searchsorted(known, ids).clip(max=len(known) - 1)
            return np.where(known[place] == ids, classes[place], -1)
        table = np.full(known[-1] - known[0] + 3, -1, np.int32)
        table[known - known[0] + 1] = classes
        return table.take(ids - (known[0] - 1), mode="clip")

    def _ids(self, classes: Array, raw: Array | None) -> Array:
        """A raw id says more than its class's own id, but only while it means that class."""
        if raw is None or not self.raw:
            return self._back[classes]
        true = self.classes(raw) == classes
        return raw if true.all() else np.where(true, raw, self._back[classes])


def benchmark_ids(frame: Frame, current: LabelSet) -> list[int]:
    """The source's own raw id for each class, which a submission needs."""
    back = raw_ids(frame.scene.source, current)
    if lost := [
        name for name, raw_id in zip(current.names, back[1:], strict=True) if raw_id is None
    ]:
        raise DataError(
            f"{current.name}'s {listed(lost, 4)} cannot be mapped back to the ids of "
            f"{frame.scene.source.label_set.name}. Predict in the benchmark's own classes."
        )
    return [raw_id or 0 for raw_id in back]


def layers_of(source: Source) -> list[str]:
    """The layers that a user asked for, which no export holds."""
    return [name for name, settings in source.header.layers.items() if settings]


def mention_lost(format: str, lost: Iterable[str]) -> None:
    if lost := list(dict.fromkeys(lost)):
        log.warning("not carried into %s: %s", format, listed(lost, 40))
