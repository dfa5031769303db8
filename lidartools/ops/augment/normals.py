"""Normals, which turn with their points. They are open columns, known only by their names."""

from collections.abc import Collection

import numpy as np

from lidartools.core.content import Array, Block

_SPELLINGS = (("normal",), ("normals",), ("nx", "ny", "nz"), ("normalx", "normaly", "normalz"))


def normal_columns(columns: Collection[str]) -> list[list[str]]:
    """For each normal among the columns, its one column of vectors or its three of numbers."""
    names = {name.lower().replace("_", ""): name for name in columns}
    return [[names[n] for n in parts] for parts in _SPELLINGS if all(n in names for n in parts)]


def turned(points: Block, matrix: Array) -> Block:
    """The points with their normals turned by a 3 x 3 rotation or reflection."""
    points = dict(points)
    for names in normal_columns(points):
        normals = np.column_stack([points[name] for name in names])
        if normals.shape[1:] != (3,):
            continue
        # Not by BLAS, whose last bits depend on the CPU.
        axes = [a * normals[:, 0] + b * normals[:, 1] + c * normals[:, 2] for a, b, c in matrix]
        for name, values in zip(names, axes if names[1:] else [np.column_stack(axes)], strict=True):
            dtype = points[name].dtype
            if dtype.kind in "iu":
                values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            points[name] = values.astype(dtype)
    return points
