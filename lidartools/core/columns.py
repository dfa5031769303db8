"""Columns: what each per-point array is called, its type, and what thinning does with it.

`STANDARD` holds those that operations understand. Any other field of a file becomes a column
too, which the source's header declares and which is carried along untouched.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

#: What a voxel gets when it stands in for its points: their mean; the value of its first point of
#: the majority class; or nothing, as the column is left out.
Thinning = Literal["mean", "representative", "dropped"]
#: Goes before the name of a file's field that we use for something else.
PREFIX = "source_"


@dataclass(frozen=True)
class Column:
    name: str
    #: NumPy's name for the type of one value.
    dtype: str
    #: The shape of one point's values, which is () for a single number.
    shape: tuple[int, ...] = ()
    thinning: Thinning = "representative"
    #: What its file called it, if that is not `name`. Exports give it this name again.
    field: str = ""
    #: The layer whose cells it numbers. It goes when that layer goes.
    layer: str = ""
    #: Why it cannot be stored, if files disagree on what it is. Only writing it is refused.
    conflict: str = ""

    @classmethod
    def of_field(
        cls, field: str, dtype: Any, shape: tuple[int, ...] = (), taken: Collection[str] = ()
    ) -> Column:
        """The column for a field that has no standard meaning, named unlike any in `taken`."""
        # HDF5 paths and our lists of names give these characters a meaning.
        name = re.sub(r"[/,\0-\x1f\ud800-\udfff]|^\.?$", "_", field)
        while name in RESERVED or name in taken:
            name = PREFIX + name
        return cls(name, np.dtype(dtype).name, tuple(shape), field=field if name != field else "")

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Column:
        return cls(**{**record, "shape": tuple(record["shape"])})

    def zeros(self, count: int) -> np.ndarray:
        return np.zeros((count, *self.shape), self.dtype)

    def joined(self, other: Column) -> Column:
        """One column that holds the values of both exactly."""
        if self == other or self.conflict:
            return self
        dtypes = np.dtype(self.dtype), np.dtype(other.dtype)
        common = np.promote_types(*dtypes)
        rounded = common.kind == "f" and any(d.kind in "iu" and d.itemsize == 8 for d in dtypes)
        if self.shape != other.shape or rounded:
            return replace(self, conflict=f"{self.type} in one file and {other.type} in another")
        return replace(self, dtype=common.name, conflict=other.conflict)

    @property
    def type(self) -> str:
        """As people read it: `float32`, or `float32 [3]` for a vector."""
        return f"{self.dtype} {list(self.shape)}" if self.shape else self.dtype


STANDARD = {
    column.name: column
    for column in (
        # Coordinates are float64 where the header says `double`.
        Column("xyz", "float32", (3,), "mean"),
        Column("intensity", "float32", thinning="mean"),
        Column("rgb", "uint16", (3,), "mean"),
        Column("ring", "int16"),
        Column("firing", "int32", thinning="dropped"),
        Column("label", "uint16"),
        Column("raw_label", "int32"),
        Column("instance", "int32"),
        Column("confidence", "float32"),
        Column("withheld", "uint8"),
        Column("prediction", "uint16"),
        Column("raw_prediction", "int32"),
        Column("predicted_instance", "int32"),
        # Its shape is the number of classes, which the header knows.
        Column("probability", "float16"),
        Column("voxel", "int32", thinning="dropped", layer="voxels"),
        Column("row", "int32", thinning="dropped", layer="range_image"),
        Column("column", "int32", thinning="dropped", layer="range_image"),
        Column("cell", "int32", thinning="dropped", layer="bev"),
    )
}
#: The raw id in nuScenes' panoptic files, which differs from lidarseg's outside every box.
PANOPTIC_ID = Column("panoptic_raw_label", "uint8")
#: 1 where `--match nearest` found no predicted point in reach. The prediction there is class 0.
UNMATCHED = Column("unmatched", "uint8")
#: For each column of predictions that `evaluate` scores, the one that marks its unmatched points.
UNMATCHED_OF = {"prediction": UNMATCHED.name, "other_prediction": "other_unmatched"}
#: All that one model says of the points. A new prediction replaces them together.
PREDICTED = frozenset(
    {"prediction", "raw_prediction", "predicted_instance", "probability", UNMATCHED.name}
)
#: Columns that number the cells of a layer.
OF_LAYERS = frozenset(name for name, column in STANDARD.items() if column.layer)
#: The other groups that are made, and dropped, with each layer.
LAYER_GROUPS = {
    "range_image": ("range_totals",),
    "bev": ("bev_totals",),
    "voxels": ("voxel_classes", "voxel_totals"),
    "sample": ("sample_totals",),
}
#: Names that our files, `evaluate --against` and the frames of Python use.
RESERVED = frozenset(
    {*STANDARD, *LAYER_GROUPS, *(group for groups in LAYER_GROUPS.values() for group in groups)}
    | {"offsets", "model", "scene", "name", "pose", "time"}
    | {f"other_{name}" for name in PREDICTED}
)


def join_columns(declared: Iterable[Mapping[str, Column]]) -> dict[str, Column]:
    """The columns of several files or sources, as those of one."""
    joined: dict[str, Column] = {}
    for columns in declared:
        for name, column in columns.items():
            joined[name] = joined[name].joined(column) if name in joined else column
    return joined


def in_order(names: Collection[str], declared: Iterable[str] = ()) -> list[str]:
    """The standard columns first, and then the others as their files list them."""
    return [name for name in dict.fromkeys([*STANDARD, *declared]) if name in names]
