"""One side of a pairing by position, held back while what it is like becomes known."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from lidartools.core.content import Array, Block, length
from lidartools.sources.predictions.trees import sample_for_regions
from lidartools.store.piles import Shelf

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Held:
    def __init__(self, blocks: Iterable[Block], hints: Collection[str]) -> None:
        self._blocks = Shelf()
        self.count = 0
        self._digests = dict.fromkeys(hints, 0.0)
        samples, extremes = [], []
        for number, block in enumerate(blocks):
            self._blocks.put(number, block)
            self.count += length(block)
            samples.append(sample_for_regions(block["xyz"]))
            extremes.append(_largest(block["xyz"]))
            for name in hints:
                self._digests[name] = (self._digests[name] + _digest(block[name])) % 2**52
        #: A random share of the coordinates.
        self.sample = np.concatenate(samples) if samples else np.zeros((0, 3))
        #: On each axis, the size of the largest finite coordinate.
        self.largest = np.max(extremes, axis=0, initial=0) if extremes else np.zeros(3)

    def __iter__(self) -> Iterator[Block]:
        return iter(self._blocks)

    def has_values_of(self, other: "Held", name: str) -> bool:
        """Whether a column holds the same values in both, in any order."""
        return self._digests[name] == other._digests[name]


def _largest(xyz: Array) -> list[float]:
    sizes = np.abs(xyz)
    if not np.isfinite(sizes).all():
        sizes = sizes[np.isfinite(sizes).all(axis=1)]
    return [float(axis.max(initial=0)) for axis in sizes.T]


def _digest(values: Array) -> float:
    """The same for any order and type of the values. NaN, which equals nothing, if one is NaN."""
    doubles = values.astype(np.float64) + 0.0
    if np.isnan(doubles).any():
        return np.nan
    bits = doubles.view(np.uint64)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * _MIXER
    return float(int((bits >> np.uint64(12)).sum()) % 2**52)
