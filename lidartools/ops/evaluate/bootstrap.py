"""A tally as blocks to resample, and the intervals that come of the draws."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.evaluate import intervals
from lidartools.ops.evaluate.model_tally import ModelTally
from lidartools.ops.evaluate.shape import Intervals

Draws = dict[str, Array]


class Bootstrap:
    """Its blocks, and so its draws, are the same for both models."""

    def __init__(self, first: ModelTally) -> None:
        self._first = first
        self._labelled_blocks = int(np.count_nonzero(_blocks(first).any(axis=(1, 2))))
        #: The first model's scores in each draw. None if there are too few blocks.
        self.first_draws = self.draws(first)

    def draws(self, model: ModelTally) -> Draws | None:
        if self._labelled_blocks < intervals.FEWEST_BLOCKS:
            return None
        return intervals.resample(_blocks(model), model.rule, model.settings["seed"], model.unit)

    def intervals(self, draws: Draws | None) -> Intervals:
        first = self._first
        return intervals.summarise_intervals(
            draws, self._labelled_blocks, first.settings, first.shown
        )


def _blocks(model: ModelTally) -> Array:
    return intervals.into_blocks(model.outcomes(), model.settings["block_frames"])
