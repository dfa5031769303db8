"""One frame's confusion matrices, in memory that does not grow with the square of the classes."""

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.tally import Counts, FrameTally, one_count
from lidartools.kernels import labels
from lidartools.ops.evaluate.scores import outcomes

#: Stands for the bin of each point where all are in one.
ONE_BIN = np.zeros(0, np.uint8)
_MOST_DENSE_CELLS = 2**20


class DenseConfusion:
    """Counts by bin, true class and predicted class, in an array with every cell."""

    def __init__(self, bins: int, side: int) -> None:
        self.matrices = np.zeros((bins, side, side), np.int64)

    def add(self, truth: Array, predicted: Array, bins: Array, weights: Array | None) -> None:
        if weights is None:
            side = self.matrices.shape[-1]
            labels.count_confusion(truth, predicted, bins, side, self.matrices.reshape(-1))
        else:
            planes = bins if len(bins) else np.zeros(len(truth), np.uint8)
            np.add.at(self.matrices, (planes, truth, predicted), weights)

    def cells(self) -> tuple[Array, Array]:
        """The flat indices of the cells that hold anything, and their counts."""
        flat = self.matrices.reshape(-1)
        (filled,) = flat.nonzero()
        return filled, flat[filled]

    def outcomes(self) -> Array:
        return outcomes(self.matrices[0] if len(self.matrices) == 1 else self.matrices.sum(axis=0))


class SparseConfusion:
    """The same, keeping only the cells that hold anything."""

    def __init__(self, side: int) -> None:
        self._side, self._counts = side, Counts()

    def add(self, truth: Array, predicted: Array, bins: Array, weights: Array | None) -> None:
        rows = truth.astype(np.int64)
        if len(bins):
            rows += bins.astype(np.int64) * self._side
        each = np.broadcast_to(1 if weights is None else weights, len(rows)).astype(np.int64)
        row, column, count = labels.count_pairs(rows, predicted.astype(np.int64), each).T
        self._counts.add(row * self._side + column, count)

    def cells(self) -> tuple[Array, Array]:
        cells, counts = self._counts.totals()
        return cells[counts > 0], counts[counts > 0]

    def outcomes(self) -> Array:
        cells, counts = self.cells()
        truth, predicted = np.divmod(cells % self._side**2, self._side)
        wrong = (truth != predicted) & (truth > 0)
        rows = np.zeros((4, self._side), np.int64)
        hits, false, missed, unpredicted = rows
        np.add.at(hits, truth, counts * (truth == predicted))
        np.add.at(false, predicted, counts * wrong)
        np.add.at(missed, truth, counts * wrong)
        np.add.at(unpredicted, truth, counts * (predicted == 0))
        return rows[:, 1:]


Confusion = DenseConfusion | SparseConfusion


def new_confusion(bins: int, side: int) -> Confusion:
    if bins * side**2 <= _MOST_DENSE_CELLS:
        return DenseConfusion(bins, side)
    return SparseConfusion(side)


def unmatched_points(block: Block) -> Array:
    """Which labelled points found no predicted point within the tolerance of matching."""
    return (block["unmatched"] != 0) & (block["prediction"] == 0) & (block["label"] > 0)


class ConfusionCounter:
    """What every score comes from: one model's confusion matrices, by range if asked."""

    def __init__(self, bins: int, side: int) -> None:
        self._binned, self.confusion = bins > 1, new_confusion(bins, side)
        #: The unmatched points alone, which the confusion has as predicted class 0.
        self._unmatched, self._unmatched_points = SparseConfusion(side), 0

    def add(self, block: Block) -> None:
        self._count(block, self.confusion)
        if "unmatched" in block and (unmatched := unmatched_points(block)).any():
            counted = block.keys() & {"label", "prediction", "range_bin", "weight"}
            self._count({name: block[name][unmatched] for name in counted}, self._unmatched)
            self._unmatched_points += int(unmatched.sum())

    def _count(self, block: Block, into: Confusion) -> None:
        bins = block["range_bin"] if self._binned else ONE_BIN
        into.add(block["label"], block["prediction"], bins, block.get("weight"))

    def finish(self) -> FrameTally:
        tally = FrameTally(
            counts={"confusion": self.confusion.cells()},
            rows={"outcomes": self.confusion.outcomes()},
        )
        if self._unmatched_points:
            tally.rows["outcomes"][3] -= self._unmatched.outcomes()[3]
            tally.counts["confusion_unmatched"] = self._unmatched.cells()
            tally.counts["unmatched"] = one_count(self._unmatched_points)
        return tally
