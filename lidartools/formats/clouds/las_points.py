"""The point records of a LAS or LAZ file, and the contiguous fields that they are cut into.

lazrs works on the chunks of each call in parallel, and holds Python's lock until they are done.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import laspy
import lazrs
import numpy as np
from laspy import DecompressionSelection as Layers
from laspy.point.dims import get_sub_fields_dict

from lidartools.core.content import BLOCK_POINTS, Array
from lidartools.core.thread_limit import THREAD_LIMIT
from lidartools.formats import binary

#: As laspy writes them, and nearly every other program.
_CHUNK_POINTS = 50_000
#: Records are cut up and put together this many at a time, so that they stay in the cache.
_CACHED_POINTS = 2**14
#: Point formats 6 to 10 compress groups of fields apart, and those not wanted need no decoding.
_LAYER_OF_FIELD = {
    **dict.fromkeys(
        ("x", "y", "return_number", "number_of_returns", "scanner_channel"),
        Layers.XY_RETURNS_CHANNEL,
    ),
    **dict.fromkeys(("synthetic", "key_point", "withheld", "overlap"), Layers.FLAGS),
    **dict.fromkeys(("scan_direction_flag", "edge_of_flight_line"), Layers.FLAGS),
    **dict.fromkeys(("red", "green", "blue"), Layers.RGB),
    "z": Layers.Z,
    "classification": Layers.CLASSIFICATION,
    "intensity": Layers.INTENSITY,
    "scan_angle": Layers.SCAN_ANGLE,
    "user_data": Layers.USER_DATA,
    "point_source_id": Layers.POINT_SOURCE_ID,
    "gps_time": Layers.GPS_TIME,
    "nir": Layers.NIR,
}


def read_fields(path: Path, names: Collection[str]) -> Iterator[dict[str, Array]]:
    """At least one block, with x, y and z scaled, and extra fields as they are stored."""
    with path.open("rb") as file:
        header = laspy.LasHeader.read_from(file)
        extra = set(header.point_format.extra_dimension_names)
        bits = bit_fields(header.point_format)
        axes = {name: "xyz".index(name) for name in {*"xyz"}.intersection(names) - extra}
        homes = {name: name.upper() for name in axes}
        homes |= {name: bits[name][0] for name in bits.keys() & set(names) - extra}

        layers = Layers.base()
        for name in names:
            # The fields of wave packets are left, and are seldom wanted.
            layer = _LAYER_OF_FIELD.get(name, Layers.WAVEPACKET)
            layers |= Layers.ALL_EXTRA_BYTES if name in extra else layer

        def field(name: str, stored: dict[str, Array]) -> Array:
            if name in axes:
                scaled = stored[homes[name]] * header.scales[axes[name]]
                scaled += header.offsets[axes[name]]
                return scaled
            if name in homes:
                _, mask, lowest = bits[name]
                return (stored[homes[name]] & mask) // lowest
            return stored[name]

        for records in _read_records(path, file, header, layers):
            stored = _cut_up(records, {homes.get(name, name) for name in names})
            yield {name: field(name, stored) for name in names}


def bit_fields(point_format: Any) -> dict[str, tuple[str, int, int]]:
    """For each field of a few bits: the byte that holds it, its mask, and its lowest bit."""
    return {
        name: (byte, field.mask, field.mask & -field.mask)
        for name, (byte, field) in get_sub_fields_dict(point_format.id).items()
    }


def _read_records(path: Path, file: IO[bytes], header: Any, layers: Layers) -> Iterator[Array]:
    """Each block overwrites the one before."""
    count, dtype = header.point_count, header.point_format.dtype()
    room = np.empty(min(count, BLOCK_POINTS), dtype)
    file.seek(header.offset_to_point_data)
    decompressor = None
    if count and header.are_points_compressed:
        settings = header.vlrs.get("LasZipVlr")[0].record_data
        if lazrs.LazVlr(settings).item_size() != dtype.itemsize:
            raise ValueError("its header and its record of compression disagree on a point's size")
        decompressor = lazrs.ParLasZipDecompressor(file, settings, layers.to_lazrs())
    for start in range(0, max(count, 1), BLOCK_POINTS):
        records = room[: count - start]
        if decompressor:
            for part in parts_for_lazrs(records, start):
                decompressor.decompress_many(part.view(np.uint8))
        elif (size := file.readinto(records.view(np.uint8))) < records.nbytes:  # type: ignore[attr-defined]
            binary.check_claim(path, count, start + size // dtype.itemsize)
        yield records


def parts_for_lazrs(records: Array, before: int) -> list[Array]:
    """Stretches of no more chunks than the job has threads. `before` points precede the records.

    lazrs sizes its pool once for each process, so in Python a later call cannot shrink it.
    """
    pool, limit = os.environ.get("RAYON_NUM_THREADS"), THREAD_LIMIT.get()
    if limit is None or str(limit) == pool:
        return [records]
    step = limit * _CHUNK_POINTS
    cuts = sorted({0, *range(-before % step, len(records), step), len(records)})
    return [records[start:stop] for start, stop in pairwise(cuts)]


def _cut_up(records: Array, names: Collection[str]) -> dict[str, Array]:
    fields = {name: np.empty(len(records), records.dtype[name]) for name in names}
    _copy_fields({name: records[name] for name in names}, fields, len(records))
    return fields


def put_together(fields: Mapping[str, Array], records: Array) -> None:
    """Fill these fields of the records, and leave the others as they are."""
    homes = {name: records[name] for name in fields}
    shaped = {name: values.reshape(homes[name].shape) for name, values in fields.items()}
    _copy_fields(shaped, homes, len(records))


def _copy_fields(sources: dict[str, Array], targets: dict[str, Array], count: int) -> None:
    for start in range(0, count, _CACHED_POINTS):
        rows = slice(start, start + _CACHED_POINTS)
        for name, values in sources.items():
            targets[name][rows] = values[rows]
