"""What one frame holds: counts, bounds and raw ids. It needs no kernel, so it starts quickly."""

from typing import Any

import numpy as np

from lidartools.core.content import Array, Content, length
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_ID
from lidartools.core.poses import transform
from lidartools.core.tally import Counts, FrameTally
from lidartools.kernels.arrays import records

_COUNTED = ("raw_label", "ring", "withheld")
_FOLD = 512


class Info:
    kind = "info"

    def __init__(self, layers: dict[str, Any]) -> None:
        self.settings: dict[str, Any] = {}
        #: The columns of the frames seen so far.
        self.columns: set[str] = set()
        self._totals = [name for name in layers if name.endswith("_totals")]

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        self.columns |= frame.columns
        pose = frame.place().pose
        move = pose if frame.scene.extras.get("bounds_in_world") else None
        low, high = np.full(3, np.inf), np.full(3, -np.inf)
        points = finite = 0
        counts: dict[str, Counts] = {}
        columns = frame.columns & {"xyz", *_COUNTED}
        for block in content.blocks(columns) if columns else ():
            points += length(block)
            if "xyz" in block:
                xyz = block["xyz"] if move is None else transform(move, block["xyz"])
                count, block_low, block_high = bounds(xyz)
                finite += count
                low, high = np.minimum(low, block_low), np.maximum(high, block_high)
            for name in columns - {"xyz"}:
                ids = block[name]
                if name == "raw_label" and ids.min(initial=0) == NO_ID:
                    ids = ids[ids != NO_ID]
                counts.setdefault(name, Counts()).add(*count_ids(ids))
        sums = {"points": points, "finite_points": finite, "posed_frames": pose is not None}
        for layer in self._totals:
            sums |= {f"{layer}.{name}": int(n) for name, n in content.layer(layer).items()}
        return FrameTally(
            sums={name: np.array(n, np.int64) for name, n in sums.items()},
            counts={name: found.totals() for name, found in counts.items()},
            rows={"bounds": np.array([low, high])},
        )


def bounds(xyz: Array) -> tuple[int, Array, Array]:
    """How many points are finite, and their least and greatest coordinates."""
    low, high = _extremes(xyz)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        xyz = xyz[np.isfinite(xyz).all(axis=1)]
        low, high = _extremes(xyz)
    return len(xyz), low, high


def _extremes(xyz: Array) -> tuple[Array, Array]:
    # NumPy reduces long rows a hundred times faster than rows of three.
    rows = records(xyz)
    whole = len(rows) - len(rows) % _FOLD
    folded = rows[:whole].reshape(-1, _FOLD * rows.shape[1])

    def extreme(pick: np.ufunc, start: float) -> Array:
        candidates = pick.reduce(folded, 0, initial=start).reshape(_FOLD, -1)
        by_axis = np.concatenate([candidates, rows[whole:]]).T[:3].copy()
        return pick.reduce(by_axis, 1)

    return extreme(np.minimum, np.inf), extreme(np.maximum, -np.inf)


def count_ids(ids: Array) -> tuple[Array, Array]:
    """The distinct values and how often each occurs. Ids come in runs, so count those."""
    ends = np.append(np.flatnonzero(ids[1:] != ids[:-1]), len(ids) - 1)[: len(ids)]
    values, lengths = ids[ends].astype(np.int64), np.diff(ends, prepend=-1)
    if len(values) and 0 <= values.min() <= values.max() < 2**16:
        sums = np.bincount(values, lengths)
        return np.flatnonzero(sums), sums[sums > 0].astype(np.int64)
    distinct, position = np.unique(values, return_inverse=True)
    return distinct, np.bincount(position, lengths).astype(np.int64)
