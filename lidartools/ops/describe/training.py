"""What a training config needs: class weights, and the mean and deviation of each channel."""

import math

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.describe.shape import Channels, ClassWeights
from lidartools.ops.describe.tally import CHANNELS
from lidartools.ops.summaries import ShownClasses, as_json, ratio


def class_weights(points: Array, shown: ShownClasses) -> ClassWeights | None:
    """`points` counts each class, the ignored one first."""
    own, labelled = points[shown.numbers], points[1:].sum()
    if not labelled:
        return None
    return {
        "rangenet": shown.by_name(1 / (own / points.sum() + 0.001)),
        "randlanet": shown.by_name(1 / (own / labelled + 0.02)),
        "inverse_sqrt": shown.by_name(ratio(1, np.sqrt(own / labelled))),
    }


def channel_statistics(rows: Array) -> Channels:
    """`rows` is [frame, channel] of (count, sum, sum of squares, the centre they are about)."""
    means, deviations = [], []
    for count, total, squares, centre in rows.transpose(1, 2, 0):
        number = count.sum()
        mean = float(ratio(math.fsum(total + count * centre), number))
        shift = centre - mean
        spread = math.fsum(squares + 2 * shift * total + count * shift * shift) if number else 0
        means.append(mean)
        deviations.append(np.sqrt(ratio(max(spread, 0), number)))
    return {"order": list(CHANNELS), "mean": as_json(means), "deviation": as_json(deviations)}
