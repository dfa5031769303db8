"""Predictions as labels: all of them, or those that are confident for their class."""

import numpy as np

from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.origins import Origin
from lidartools.ops.annotate.labeller import Proposal, Proposer
from lidartools.ops.withheld import hiding_withheld

#: A prediction this likely is accepted in any class.
SURE = 0.9
#: The share of each class that is accepted, however unsure the model is of it.
SHARE = 0.5
#: Probabilities are counted in this many steps, so that counts add up exactly in any order.
_STEPS = 1000
_COLUMNS = frozenset({"prediction", "probability", "predicted_instance"})


def count_confidence(classes: int, frame: Frame, content: Content) -> Array:
    """The frame's points by predicted class, from 0, and by step of its probability."""
    counts = np.zeros((classes + 1) * _STEPS, np.int64)
    columns = frame.columns & {"prediction", "probability", "xyz"}
    for block in hiding_withheld(frame, content).blocks(columns):
        cells = block["prediction"].astype(np.int64) * _STEPS + _steps(_confidence(block))
        if "xyz" in block:
            cells = cells[frame.scene.valid(block["xyz"])]
        counts += np.bincount(cells, minlength=len(counts))
    return counts.reshape(-1, _STEPS)


def thresholds_for(counts: Array, share: float) -> Array:
    """Each class's highest step that lets `share` of its points through, up to that of `SURE`."""
    at_or_above = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    totals = at_or_above[:, :1]
    highest = np.count_nonzero(at_or_above >= share * totals, axis=1) - 1
    # A class that the counted frames lack is rare, and so all of it is accepted.
    return np.where(totals[:, 0] > 0, np.minimum(highest, round(SURE * _STEPS)), 0)


def _confidence(block: Block) -> Array:
    column = np.maximum(block["prediction"].astype(np.int64) - 1, 0)
    return block["probability"][np.arange(len(column)), column].astype(np.float32)


def _steps(confidence: Array) -> Array:
    return np.nan_to_num(confidence * _STEPS).clip(0, _STEPS - 1).astype(np.int64)


class AcceptPredictions:
    def __init__(self, thresholds: Array | None, has_probabilities: bool, gives_instances: bool):
        """Without `thresholds`, every prediction is proposed."""
        self._thresholds, self._has_probabilities = thresholds, has_probabilities
        self.gives_instances = gives_instances

    def start(self, frame: Frame, content: Content) -> Proposer | None:
        if "prediction" not in frame.columns:
            return None
        if ("probability" in frame.columns) != self._has_probabilities:
            raise DataError(
                f"some frames have probabilities and others, such as {frame.key}, do not, so "
                "they cannot be judged alike. Annotate the two kinds apart."
            )
        return _Accepting(frame.columns & _COLUMNS, self._thresholds)


class _Accepting:
    def __init__(self, needs: frozenset[str], thresholds: Array | None) -> None:
        self.needs, self._thresholds = needs, thresholds

    def propose(self, block: Block) -> Proposal:
        label = block["prediction"]
        confidence = _confidence(block) if "probability" in self.needs else None
        if confidence is not None and self._thresholds is not None:
            label = label * (_steps(confidence) >= self._thresholds[label])
        return Proposal(label, Origin.PREDICTED, block.get("predicted_instance"), confidence)
