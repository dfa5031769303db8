"""Digests that tell one run's inputs from another's, wherever each node keeps its copy.

Every shard looks at the same parts of the whole run's inputs, and `merge` compares what they found:
the bytes of the files, and a few frames as they are read, which holds across formats. Each digest
is named after what it is of, and only those that two shards share must agree.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import xxhash

from lidartools.core.content import length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Source

T = TypeVar("T")
_MOST_FRAMES = 64
_MOST_POINTS = 2**21
_MOST_FILES = 2048
_MOST_BYTES = 2**27
_STRETCHES = 16
#: What each column is called in a message.
_COLUMNS = {
    "xyz": "points",
    "intensity": "intensities",
    "label": "labels",
    "instance": "instances",
    "prediction": "predictions",
    "other_prediction": "other predictions",
}


def digest_frames(source: Source) -> dict[str, str]:
    # A model has a digest of its own, and on a GPU its predictions need not repeat exactly.
    columns = _COLUMNS.keys() - ({"prediction"} if "model" in source.header.layers else set())
    named = [(frame.key, frame) for frame in source.frames]
    digests = _digest_sample(named, {column: _COLUMNS[column] for column in columns})
    facts = {(s.scan, s.origin, s.units, s.intensity_scale) for s in source.scenes.values()}
    digests |= source.header.digests | digest_files(_files_behind(source))
    return digests | {"units or intensity scales": digest(sorted(map(repr, facts)))}


def digest_outputs(frames: dict[tuple[str, str], Frame], role: str) -> dict[str, str]:
    """For predictions that are joined to a shard, as their files hold them."""
    named = [("/".join(key), frames[key]) for key in sorted(frames)]
    words = {
        "raw_prediction": f"ids of the {_COLUMNS[role]}",
        "scores": f"scores of the {_COLUMNS[role]}",
        "prediction": f"stored {_COLUMNS[role]}",
    }
    return _digest_sample(named, words)


def digest_files(files: dict[str, tuple[str, Frame]]) -> dict[str, str]:
    """`files` has each one's path and frame. Of much data, stretches of the files stand in."""
    names = sorted(files)
    names = names[:: len(names) // _MOST_FILES + 1]
    share = _MOST_BYTES // max(len(names), 1)
    digests = {}
    for name in names:
        path, frame = files[name]
        # A file that is plainly damaged will be mended, and only its own shard made again.
        with suppress(DataError, OSError), Path(path).open("rb", buffering=0) as file:
            if frame.fault:
                continue
            frame.open()
            size = os.fstat(file.fileno()).st_size
            length = size if size <= share else share // _STRETCHES
            starts = {(size - length) * n // (_STRETCHES - 1) for n in range(_STRETCHES)}
            data = b"".join(os.pread(file.fileno(), length, start) for start in sorted(starts))
            digests[f"bytes of {name} (of {len(names)} files)"] = xxhash.xxh3_64_hexdigest(
                data, size
            )
    return digests


def _files_behind(source: Source) -> dict[str, tuple[str, Frame]]:
    """The files of the selected frames, by names that every copy shares."""
    files = {f.key + Path(f.file).suffix: (f.file, f) for f in source.frames if f.file}
    scenes: dict[str, dict[str, Frame]] = {}
    for frame in source.frames:
        scenes.setdefault(frame.scene.name.rpartition("/")[2], {})[frame.name] = frame
    for given in source.header.inputs:
        path = Path(given)
        frames, name = scenes.get(path.parent.name), f"{path.parent.name}/{path.name}"
        if frames and given.endswith("/") and path.is_dir():
            for member in path.iterdir():
                if owner := frames.get(member.name.partition(".")[0]):
                    files[f"{name}/{member.name}"] = str(member), owner
        elif frames and path.suffix == ".txt":
            files[name] = given, next(iter(frames.values()))
    return files


def digest(values: Any) -> str:
    """Of numbers, whatever their type, or of text."""
    array = np.asarray(values)
    array = array.astype(np.float64) if array.dtype.kind in "biuf" else array
    return xxhash.xxh3_64_hexdigest(array.tobytes())


def _digest_sample(frames: list[tuple[str, Frame]], words: dict[str, str]) -> dict[str, str]:
    digests: dict[str, str] = {}
    points = 0
    for key, frame in spread_over(frames):
        columns = frame.columns & words.keys()
        # A damaged frame stops only the shard that holds it.
        with suppress(DataError, OSError):
            block = next(frame.open().blocks(columns)) if columns and not frame.fault else {}
            digests |= {f"{words[name]} in {key}": digest(block[name]) for name in sorted(block)}
            points += length(block)
        if points >= _MOST_POINTS:
            break
    return digests


def spread_over(items: Sequence[T]) -> Iterator[T]:
    """The first, the last, the middle, the quarters and so on, each once."""
    shares = [0.0, 1.0, *(odd / 2**depth for depth in range(1, 7) for odd in range(1, 2**depth, 2))]
    positions = dict.fromkeys(round(share * (len(items) - 1)) for share in shares if items)
    return (items[position] for position in list(positions)[:_MOST_FRAMES])
