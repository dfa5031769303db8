"""The .bin scans of a dataset, which all have the columns that its first ones show."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from lidartools.core.columns import Column
from lidartools.core.content import Block
from lidartools.core.errors import DataError
from lidartools.formats import binary
from lidartools.formats.clouds import raw
from lidartools.formats.clouds.cloud import NoPointsError
from lidartools.formats.clouds.content import CloudContent
from lidartools.formats.clouds.fields import Roles, find_roles
from lidartools.formats.dataset import Dataset
from lidartools.formats.reading import Reading

#: A scan, and the number of labels that it has, if that is known.
Witness = tuple[str, int | None]
#: This many files are tried for one that is whole.
TRIED = 3


class Scans:
    def __init__(
        self, first: Iterable[Witness], usual: tuple[str, ...], dataset: Dataset, reading: Reading
    ) -> None:
        self._usual = usual
        self._stated = (
            reading.take("columns") or dataset.columns,
            reading.take("point_type") or dataset.point_type,
        )
        if dataset.exported:
            self._stated = self._stated[0] or usual, self._stated[1] or "float32"
        self.record = raw.Record(self._stated[0] or usual, self._stated[1] or "float32")
        # Scans that show no columns stop only the commands that read them, in `confirm`.
        with suppress(DataError):
            self.record = self._shown(first) or self.record
        self._roles: Roles | None = None
        self.columns = frozenset({"xyz", *usual[3:]})
        self.declared: dict[str, Column] = {}
        self.fields: dict[str, str] = {}

    @property
    def double(self) -> bool:
        return self.record.type == "float64"

    def assign_roles(self, stated: dict[str, str]) -> None:
        """Find what unusual columns are. `stated` names the field of some roles."""
        self._roles = find_roles(self.record.without_points(), stated)
        self.columns, self.declared = frozenset(self._roles.columns), self._roles.declared
        self.fields = self._roles.extras["fields"]

    @property
    def unusual(self) -> bool:
        return (self.record.columns, self.record.type) != (self._usual, "float32")

    @property
    def assumed(self) -> str:
        return str(self.record) if self.unusual and not all(self._stated) else ""

    def confirm(self, first: Iterable[Witness]) -> None:
        """Refuse a scene whose first scans are not like the source's."""
        first = list(islice(first, TRIED))
        shown = self._shown(first)
        if shown and (shown.size, shown.type) != (self.record.size, self.record.type):
            raise DataError(
                f"{Path(first[0][0]).parent} holds {shown}, but the source's first scans hold "
                f"{self.record}. Give its scenes as separate sources."
            )

    def _shown(self, first: Iterable[Witness]) -> raw.Record | None:
        """The record of the first file that is whole."""
        unclear = None
        for path, points in islice(first, TRIED):
            try:
                record = raw.find_record(Path(path), *self._stated, self._usual, points)
                if record.count(path):
                    return record
            except (raw.UnclearColumnsError, NoPointsError) as error:
                unclear = unclear or error
            except (DataError, OSError):
                # A damaged file gets its own error when it is read.
                continue
        if unclear:
            raise unclear
        return None

    def doubts(self, path: str) -> list[str]:
        return raw.doubts(Path(path), self.record)

    def blocks(self, path: str, count: int, columns: Collection[str]) -> Iterator[Block]:
        """At least the named columns."""
        if self._roles:
            yield from CloudContent(self.record.open(Path(path)), self._roles).blocks(columns)
            return
        for rows in binary.read_records(path, (count, len(self._usual)), "<f4"):
            block = {"xyz": rows[:, :3], "intensity": rows[:, 3]}
            if "ring" in columns:
                block["ring"] = rows[:, 4].astype(np.int16)
            yield block
