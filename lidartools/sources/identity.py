"""Digests that tell one run's inputs from another's, wherever each node keeps its copy.

Every shard reads the same few frames, spread over the whole list, and `merge` compares what they
found. Each digest is named after what it is of, and only those that two shards share must agree.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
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
