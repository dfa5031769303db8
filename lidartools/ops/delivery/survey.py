"""What one frame of a map adds to a tally, and how a summary reads it back.

It is all sparse sums, which scans and the tallies of earlier releases can simply lack.
"""

import statistics
from collections.abc import Collection

import numpy as np
import xxhash

from lidartools.core.content import Array, Block
from lidartools.core.frame import Frame
from lidartools.core.tally import SceneTally
from lidartools.ops.delivery.outline import Outliner

#: As many as LAS can number.
MOST_RETURNS = 15
#: One frame's numbers, each of eight bytes. `bounds` and `height` are in the map's units, and
#: other lengths and areas in those of `regions`.
RECORD = np.dtype(
    [
        ("points", "i8"),
        ("unclassified", "i8"),
        ("bounds", "f8", 4),
        ("height", "f8"),
        ("area", "i8"),
        ("grain", "i8"),
        ("smallest_void", "i8"),
        ("split_pulses", "i8"),
        ("by_return", "i8", MOST_RETURNS),
    ]
)
_PLACES = np.arange(RECORD.itemsize // 8)
_PLACE_BITS = 5
_HEIGHT_SAMPLE = 1000
#: Roughly, which is enough to tell whether tiles overlap.
_METRES_PER_DEGREE = 111_000.0
#: ASPRS has two codes for points without a class: 0, never classified, and 1, unclassified.
_LAST_UNCLASSIFIED_CODE = 1


def is_surveyed(frame: Frame) -> bool:
    return not frame.scene.scan and "xyz" in frame.columns


class Survey:
    """A pass over the blocks of a map's frame, whose withheld points must be hidden."""

    def __init__(self, frame: Frame, columns: Collection[str]) -> None:
        """`columns` are those that it may read."""
        self._name = frame.name
        self._outliner = Outliner(frame.scene.units or (_METRES_PER_DEGREE,) * 2)
        self._record = np.zeros(1, RECORD)
        self._heights: list[float] = []
        self._return_number = _column_called("returnnumber", columns)
        self._return_count = _column_called("numberofreturns", columns)
        is_asprs = frame.scene.source.label_set.family == "asprs" and "raw_label" in columns
        self._classes = "raw_label" if is_asprs else "label"
        wanted = {"xyz", self._classes, self._return_number, self._return_count}
        self.needs = wanted.intersection(columns)

    def add(self, block: Block) -> None:
        valid = self._outliner.add(block["xyz"])
        if valid.any():
            self._heights.append(_typical_height(block["xyz"], valid))
        self._record["points"] += np.count_nonzero(valid)
        self._record["unclassified"] += np.count_nonzero(self._unclassified(block, valid))
        if self._return_number in block and block[self._return_number].ndim == 1:
            self._add_returns(block, valid)

    def _unclassified(self, block: Block, valid: Array) -> Array:
        if self._classes not in block:
            return valid
        last = _LAST_UNCLASSIFIED_CODE if self._classes == "raw_label" else 0
        return valid & (block[self._classes] <= last)

    def _add_returns(self, block: Block, valid: Array) -> None:
        numbers = block[self._return_number]
        for number in range(1, MOST_RETURNS + 1):
            self._record["by_return"][0, number - 1] += np.count_nonzero(
                valid & (numbers == number)
            )
            if not (numbers > number).any():
                break
        if self._return_count in block and block[self._return_count].ndim == 1:
            split = valid & (numbers == 1) & (block[self._return_count] > 1)
            self._record["split_pulses"] += np.count_nonzero(split)

    def finish(self) -> dict[str, tuple[Array, Array]]:
        """For a tally's `counts`."""
        outline = self._outliner.finish()
        self._record["bounds"] = self._outliner.bounds
        self._record["height"] = statistics.median_low(self._heights or [0.0])
        for field in ("area", "grain", "smallest_void"):
            self._record[field] = getattr(outline, field)
        # No other frame of the scene has these keys, so even the bits of floats survive the sums.
        values = self._record.view(np.int64)
        kept = values != 0
        return {"outline": outline.corners, "survey": (_keys([self._name])[0, kept], values[kept])}


def _typical_height(xyz: Array, valid: Array) -> float:
    """The median of a few valid points, which is near enough to aim a view at."""
    first, step = valid.argmax(), len(xyz) // _HEIGHT_SAMPLE + 1
    heights = np.sort(xyz[first::step, 2][valid[first::step]])
    return float(heights[len(heights) // 2])


def records_of(part: SceneTally) -> Array | None:
    """A `RECORD` for each of the scene's frames, if all were surveyed."""
    if "survey" not in part.counts:
        return None
    keys, values = part.counts["survey"].totals()
    wanted = _keys(part.frames)
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    records = np.where(keys[found] == wanted, values[found], 0).view(RECORD)[:, 0]
    return records if records["grain"].all() else None


def _keys(frames: list[str]) -> Array:
    """A row for each frame: the hash of its name, and then the place in its record."""
    return np.array([frame_key(name, _PLACE_BITS) for name in frames])[:, None] + _PLACES


def frame_key(name: str, free_bits: int) -> int:
    """The first of 2 ** `free_bits` keys that are the frame's own, in its scene's sparse sums."""
    digest = xxhash.xxh3_64_intdigest(name.encode(errors="surrogateescape"))
    return (digest >> (free_bits + 1)) << free_bits


def _column_called(letters: str, columns: Collection[str]) -> str:
    """LAS has `return_number`, PDAL `ReturnNumber` and CloudCompare `scalar_Return_Number`."""
    plain = {name: name.lower().replace("_", "").replace(" ", "") for name in columns}
    return min((n for n in columns if plain[n].removeprefix("scalar") == letters), default="")
