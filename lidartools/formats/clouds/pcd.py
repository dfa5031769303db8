"""PCD, through pypcd4."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import require
from lidartools.formats import binary
from lidartools.formats.clouds import text
from lidartools.formats.clouds.cloud import (
    CloudFile,
    fields_of,
    from_records,
    header_lines,
    is_double,
    library_errors,
)

#: LZF packs at most 264 bytes into 3.
_DENSEST_LZF = 88


def open_clouds(path: Path, columns: tuple[str, ...]) -> list[CloudFile]:
    pypcd4 = require("pypcd4", "formats", f"reading {path}")
    with library_errors(path, "PCD"):
        lines, offset = header_lines(path, "DATA")
        # Every version has the fields that we use, and pypcd4 accepts only 0.7.
        header = pypcd4.MetaData.parse_header([line for line in lines if "VERSION" not in line])
        dtype = header.build_dtype()
    # pypcd4 gives padding a random name.
    dtype.names = [f"_{i}" if name.startswith("#") else name for i, name in enumerate(dtype.names)]

    if header.data.value == "ascii":
        cloud = text.from_rows(path, dtype, header.points, offset)
    elif header.data.value == "binary":
        cloud = from_records(path, dtype, header.points, offset)
    else:
        cloud = _compressed(path, pypcd4, dtype, header.points, offset)
    # Points in rows and columns are one sensor's view, and VIEWPOINT is where it stood.
    position = tuple(header.viewpoint[:3])
    if any(position):
        return [replace(cloud, scene={"origin": position})]
    return [replace(cloud, scene={"scan": header.height > 1 or "ring" in dtype.names})]


def _compressed(
    path: Path, pypcd4: Any, dtype: np.dtype[Any], count: int, offset: int
) -> CloudFile:
    packed, unpacked = [*np.fromfile(path, "<u4", 2, offset=offset).tolist(), 0, 0][:2]
    whole = packed <= path.stat().st_size - offset - 8 and unpacked <= packed * _DENSEST_LZF
    binary.check_claim(path, count, whole * unpacked // dtype.itemsize)

    def read(names: list[str]) -> Iterator[dict[str, Array]]:
        with library_errors(path, "PCD"):
            rows = pypcd4.PointCloud.from_path(path).pc_data.view(dtype)
        yield {name: rows[name] for name in names}

    return CloudFile(path, fields_of(dtype), read, count, is_double(dtype))
