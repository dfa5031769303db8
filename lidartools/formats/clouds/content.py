"""A cloud file's points, as the columns that its fields were found to be."""

from collections.abc import Collection, Iterator

import numpy as np

from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, in_blocks
from lidartools.core.errors import DataError
from lidartools.formats.clouds.cloud import Cells, CloudFile
from lidartools.formats.clouds.fields import Roles, bare_name, fields_in
from lidartools.formats.clouds.values import as_colors, as_ids, as_instances, as_type, marks_none


class CloudContent(Content):
    def __init__(self, cloud: CloudFile, roles: Roles) -> None:
        self._cloud, self._columns, self._declared = cloud, roles.columns, roles.declared
        self._codes = roles.codes
        self._from_zero: dict[str, bool] = {}
        self.long = cloud.bound > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        wanted = {f: self._cells(name) for name in columns for f in fields_in(self._columns[name])}
        witnessed = self._codes and "raw_label" in columns
        if witnessed:
            wanted["classification"] = "anything"
        for block in in_blocks(self._cloud.read(wanted)):
            if witnessed:
                self._refuse_one_sided_edits(block)
            yield {name: self._column(name, block) for name in columns}

    def _refuse_one_sided_edits(self, block: Block) -> None:
        """A LAS editor changes `classification`, and leaves our field of labels as it was."""
        field = self._columns["raw_label"]
        ids, position = np.unique(block[field], return_inverse=True)
        codes = np.array([self._codes.get(str(raw_id), 0) for raw_id in ids.tolist()])
        if changed := np.count_nonzero(codes[position] != block["classification"]):
            raise DataError(
                f"{self._cloud.path}: classification and {field} no longer agree at {changed:,} "
                f"points, so one was edited. Choose with --label-field {field}, or with "
                "--label-field classification and a --label-set for its codes."
            )

    def _cells(self, name: str) -> Cells:
        if name in self._declared or name == "withheld":
            return "anything"
        return "numbers" if name == "xyz" else "numbers or blanks"

    def _column(self, name: str, block: Block) -> Array:
        fields = fields_in(self._columns[name])
        if name == "xyz":
            dtype = np.float64 if self._cloud.double else np.float32
            return np.stack([block[field] for field in fields], axis=1, dtype=dtype)
        if name == "rgb":
            return as_colors([block[field] for field in fields], bare_name(fields[0]) == "rf")
        values, no_data = block[fields[0]], self._cloud.no_data.get(fields[0])
        if name in self._declared:
            return as_type(values, self._declared[name].dtype, f"{self._cloud.path}: {fields[0]}")
        if name in ("intensity", "confidence"):
            return values.astype(np.float32)
        if name == "withheld":
            return (np.nan_to_num(values) != 0).view(np.uint8)
        what = f"{self._cloud.path}: the values of {fields[0]}"
        if name in ("instance", "predicted_instance"):
            return as_instances(values, what, no_data, self._counts_from_zero(fields[0], values))
        if name == "ring":
            return as_ids(values, what, no_data, blank=-1).astype(np.int16)
        return as_ids(values, what, no_data)

    def _counts_from_zero(self, field: str, values: Array) -> bool:
        """Whether 0 is an object, as it is where the field has another mark for none."""
        no_data = self._cloud.no_data.get(field)
        if field not in self._from_zero:
            zero, none = (values == 0).any(), marks_none(values, no_data)
            undecided = not (zero and none) and (values.dtype.kind != "u" or no_data is not None)
            if undecided and len(values) == BLOCK_POINTS:
                for piece in self._cloud.read({field: "numbers or blanks"}):
                    zero = zero or (piece[field] == 0).any()
                    none = none or marks_none(piece[field], no_data)
            self._from_zero[field] = bool(zero and none)
        return self._from_zero[field]
