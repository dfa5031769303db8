"""Writing frames to a pipe: a header, sealed parts, and a trailer."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np

from lidartools.core.columns import Column
from lidartools.core.content import Array, length
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.store import layout, parts
from lidartools.store.file import creating, seal
from lidartools.store.outlet import Outlet
from lidartools.store.packing import least_version, packed
from lidartools.store.pieces import Piece, first_seed, join

#: A part ends once it has this much. A scan is then sent alone, while it is still in the cache.
PART_BYTES = 2**20
_NOTE = (
    "This is only the header of a lidartools stream; the points follow the end of this HDF5 file. "
    "For a plain file, run: lidartools convert THIS_FILE -o plain.h5"
)


#: Gives the same frames back, read ahead on other threads.
Loading = Callable[[Source], AbstractContextManager[Source]]


def write_stream(source: Source, descriptor: int, loading: Loading = nullcontext) -> None:
    trailer: list[Array] = []
    with Outlet(descriptor) as outlet, loading(source.each(partial(packed, outlet))) as loaded:
        for part in loaded.parts():
            # A trailer waits for the input to reach its own, so that no failure looks complete.
            outlet.send(trailer)
            trailer = _write_parts(part, outlet)
        outlet.send(trailer)


def _write_parts(source: Source, outlet: Outlet) -> list[Array]:
    """Write the header and the frames, and return the trailer."""
    seed, points = _write_header(source, outlet), 0
    for pieces in _in_parts(_pieces(source)):
        outlet.send(parts.encode(join(pieces), seed))
        points += sum(length(piece.groups["points"]) for piece in pieces)
        seed += 1
    totals = {"totals/frames": len(source.frames), "totals/points": points}
    return parts.encode({path: np.array([count]) for path, count in totals.items()}, seed)


def _write_header(source: Source, outlet: Outlet) -> int:
    """Returns the seed of the first part's seal."""
    header = io.BytesIO()
    with creating(header) as file:
        layout.write_frame_table(file, source.frames)
        file.attrs["note"] = _NOTE
        scenes, version = source.scenes.values(), least_version(source)
        seal(file, "stream", source.header, scenes, source.columns, least_version=version)
        seed = first_seed(file)
    outlet.write(header.getbuffer())
    return seed


def _pieces(source: Source) -> Iterator[Piece]:
    columns = source.columns
    for number, frame in enumerate(source.frames):
        yield from _cut(number, frame, columns, source.header)


def _cut(number: int, frame: Frame, columns: list[Column], header: Header) -> Iterator[Piece]:
    content = frame.open()
    rows = None
    for block in content.blocks(frame.columns) if frame.columns else [{}]:
        if rows is not None:
            yield Piece(number, False, {"points": rows})
        count = length(block)
        rows = {c.name: block[c.name] if c.name in block else c.zeros(count) for c in columns}
    yield Piece(number, True, {"points": rows or {}, **layout.layer_rows(content, header)})


def _in_parts(pieces: Iterator[Piece]) -> Iterator[list[Piece]]:
    """Small pieces together, and each large one alone, which spares joining its arrays."""
    waiting: list[Piece] = []
    size = 0
    for piece in pieces:
        if waiting and (piece.size >= PART_BYTES or not piece.is_like(waiting[0])):
            yield waiting
            waiting, size = [], 0
        waiting.append(piece)
        size += piece.size
        if size >= PART_BYTES:
            yield waiting
            waiting, size = [], 0
    if waiting:
        yield waiting
