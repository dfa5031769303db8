"""A shortcut for .label files: their words are decoded and counted in one pass.

It gives the counts that the general path gives, which takes over at anything unusual.
"""

from collections.abc import Callable
from typing import Any

from lidartools.core.content import Array, Content
from lidartools.kernels import labels
from lidartools.ops.evaluate.confusion import ONE_BIN, Confusion, DenseConfusion

#: Gives a column as the words of a .label file and the class of each id, where it has that form.
WordsOf = Callable[[Content, str], tuple[Array, Any] | None]
#: The kernel keeps four copies of each matrix, which stay in the CPU's cache up to this side.
_WIDEST = 64


def count_packed(
    words_of: WordsOf, content: Content, bins_of: Callable[[Array], Array] | None, into: Confusion
) -> bool:
    """Whether it counted the frame. If not, it added nothing. `bins_of` bins coordinates."""
    if not isinstance(into, DenseConfusion) or (side := into.matrices.shape[-1]) > _WIDEST:
        return False
    if (truth := words_of(content, "label")) is None:
        return False
    predicted = words_of(content, "prediction")
    if predicted is None or len(predicted[0]) != len(truth[0]):
        return False
    bins = ONE_BIN
    if bins_of:
        bins = bins_of(content.whole({"xyz"})["xyz"])
        if len(bins) != len(truth[0]):
            return False
    return labels.count_packed(*truth, *predicted, bins, side, into.matrices.reshape(-1))
