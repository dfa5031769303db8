"""A tally as blocks to resample, and the intervals that come of the draws."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.evaluate import intervals
from lidartools.ops.evaluate.ground.blocks import FEWEST_BLOCKS, effective_count, ground_blocks
from lidartools.ops.evaluate.model_tally import FIRST, OTHER, ModelTally
from lidartools.ops.evaluate.shape import Intervals
from lidartools.ops.summaries import as_json

Draws = dict[str, Array]
_MOST_BLOCKS = 100_000


class Bootstrap:
    """Blocks of ground for maps, and otherwise of frames. Both models get the same draws."""

    def __init__(self, first: ModelTally) -> None:
        self._settings, self._shown = first.settings, first.shown
        models = [FIRST, OTHER] if first.settings["against"] else [FIRST]
        self._ground = ground_blocks(first.tally, models, first.shown.numbers)
        blocks = self._blocks(first)
        self._count = int(np.count_nonzero(blocks.any(axis=(1, 2))))
        self._worth = effective_count(blocks) if self._ground else self._count
        #: The first model's scores in each draw. None if the blocks give no interval.
        self.first_draws = self.draws(first)

    def draws(self, model: ModelTally) -> Draws | None:
        if self._problem():
            return None
        seed = self._settings["seed"]
        return intervals.resample(self._blocks(model), model.rule, seed, model.unit)

    def intervals(self, draws: Draws | None) -> Intervals:
        def ends(name: str) -> list[float | None] | None:
            return None if draws is None else as_json(intervals.interval(draws[name], self._worth))

        iou = None
        if draws is not None:
            per_class = self._shown.by_name(intervals.interval(draws["iou"], self._worth))
            iou = {name: None if None in pair else pair for name, pair in per_class.items()}
        found: Intervals = {
            "level": intervals.LEVEL,
            "blocks": self._count,
            "block_frames": None if self._ground else self._settings["block_frames"],
            "seed": self._settings["seed"],
            "problem": self._problem(),
            "miou": ends("miou"),
            "miou_present": ends("miou_present"),
            "accuracy": ends("accuracy"),
            "mean_accuracy": ends("mean_accuracy"),
            "fwiou": ends("fwiou"),
            "iou": iou,
        }
        if self._ground:
            found["block_size"], found["alike_over"] = self._ground.size, self._ground.alike_over
        return found

    def _blocks(self, model: ModelTally) -> Array:
        if self._ground:
            return self._ground.outcomes[model.model]
        return intervals.into_blocks(model.outcomes(), self._settings["block_frames"])

    def _problem(self) -> str | None:
        if self._ground and self._count > _MOST_BLOCKS:
            return (
                f"too many blocks for an interval: {self._count:,} of {self._ground.size:g} m, "
                f"where the limit is {_MOST_BLOCKS:,}. Raise --block-size."
            )
        if round(self._worth) >= FEWEST_BLOCKS:
            return None
        if self._ground:
            lower = ", or lower --block-size" if self._settings.get("block_size") else ""
            return (
                f"too few blocks for an interval: the points fill about {self._worth:.0f} of "
                f"{self._ground.size:g} m, where {FEWEST_BLOCKS} are needed. "
                f"Score more ground{lower}."
            )
        return (
            f"too few blocks for an interval: {self._count} of about "
            f"{self._settings['block_frames']} frames, where {FEWEST_BLOCKS} are needed. Score "
            "more frames or, if they lie far apart, lower --block-frames."
        )
