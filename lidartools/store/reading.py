"""Opening what lidartools wrote, judged by its content and by whether it can seek."""

import io
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from lidartools.core.errors import DataError, UsageError
from lidartools.core.source import Source
from lidartools.core.tally import Summary
from lidartools.store import pipe
from lidartools.store.file import Stored
from lidartools.store.frames import read_frames
from lidartools.store.receiving import read_stream
from lidartools.store.sniff import SIGNATURE
from lidartools.store.superblock import declared_size

#: Frames, or results: whole files, and summaries that came as JSON.
Contents = Source | list[Stored | Summary]

STDIN = "standard input"
_FRAMES = ("frames", "stream")
_IN_MEMORY_BYTES = 2**26


def read_contents(path: Path | None) -> Contents:
    """Read a path, or with None standard input."""
    name = STDIN if path is None else str(path)
    if path is None and os.isatty(0):
        raise UsageError("no input. Give a dataset folder or a file, or pipe frames in.")
    status = os.fstat(0) if path is None else path.stat()
    inlet = pipe.Inlet(path, name)
    start = inlet.peek()
    if not start:
        if path is None:
            raise UsageError("standard input is empty. Give a source, or see the stage before.")
        raise DataError(f"{name} is empty: the command that wrote it may have failed")
    if not start.startswith(SIGNATURE[: len(start)]):
        return list(_read_json(inlet))

    size = declared_size(start)
    if stat.S_ISREG(status.st_mode) and (size is None or size >= status.st_size):
        if size is not None and size > status.st_size:
            raise DataError(f"{name} is cut short: {status.st_size:,} of {size:,} bytes")
        stored = Stored.open(path or io.FileIO(0, closefd=False), name)
        if stored.kind == "stream":
            raise inlet.cut_short()
        return read_frames(stored) if stored.kind == "frames" else [stored]
    contents = _read_run(inlet)
    if stat.S_ISREG(status.st_mode) and isinstance(contents, Source):
        # A stream that was saved is no longer a stage of the pipeline that wrote it.
        return contents.each(lambda part: part.with_header(inputs=()))
    return contents


def _read_run(inlet: pipe.Inlet) -> Contents:
    first = _next_file(inlet)
    if first.kind == "frames" and not inlet.peek():
        return read_frames(first)
    if first.kind in _FRAMES:
        source = Source.in_parts(_frame_parts(first, inlet))
        return source.with_header(continues=True) if first.kind == "frames" else source
    results: list[Stored | Summary] = [first]
    while inlet.peek():
        results.append(_next_file(inlet))
    return results


def _frame_parts(stored: Stored, inlet: pipe.Inlet) -> Iterator[Source]:
    while stored.kind in _FRAMES:
        yield from read_stream(stored, inlet) if stored.kind == "stream" else [read_frames(stored)]
        if not inlet.peek():
            return
        stored = _next_file(inlet)
    raise DataError(f"{inlet.name} holds both frames and results")


def _next_file(inlet: pipe.Inlet) -> Stored:
    size = inlet.next_size()
    large = size > _IN_MEMORY_BYTES
    return Stored.open(
        inlet.spool(size) if large else io.BytesIO(inlet.read(size).data), inlet.name
    )


def _read_json(inlet: pipe.Inlet) -> Iterator[Summary]:
    refusal = DataError(
        f"{inlet.name} is neither lidartools HDF5 nor its JSON, or is cut short. "
        "Point clouds are read from files, not pipes."
    )
    if not inlet.peek().lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        raise refusal
    try:
        text = inlet.rest().decode("utf-8-sig")
        while text := text.lstrip():
            summary, end = json.JSONDecoder().raw_decode(text)
            if not isinstance(summary, dict) or "kind" not in summary:
                raise refusal
            yield summary
            text = text[end:]
    except (ValueError, RecursionError):
        raise refusal from None
