"""The user's own predictions as a witness."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from lidartools.core.content import Array, Block, Content
from lidartools.core.errors import log
from lidartools.core.frame import Frame
from lidartools.learn.asking.pool import spread_frames
from lidartools.learn.auditing import pieces
from lidartools.learn.auditing.record import Record
from lidartools.ops.audit.evidence import Finding, Inquiry, Unusable
from lidartools.ops.context import Tile, Tiles, tiling_of
from lidartools.ops.withheld import hiding_withheld

_COLUMNS = frozenset({"xyz", "label", "prediction", "probability"})
#: The model's record is made from at most so many frames and points, and blocks of a frame.
_MOST_FRAMES, _MOST_POINTS, _MOST_BLOCKS = 100, 12_000_000, 12
#: What a class without a probability is taken to lead by.
_PLAIN_LEAD = 0.8


class Predicted:
    """A `Witness` that the frames carry."""

    name = "The given model"
    tiles = Tiles(0.0, _COLUMNS)

    def __init__(self, inquiry: Inquiry) -> None:
        frames = [frame for frame in inquiry.source.frames if "prediction" in frame.columns]
        if not frames:
            raise Unusable("no labelled frame has predictions")
        self.sure = all("probability" in frame.columns for frame in frames)
        self.basis = "the given predictions"
        if not self.sure:
            self.basis += ", which have no probabilities to tell a guess from a conviction"
        self.record, trained_on = Record(), False
        for number in spread_frames(frames, _MOST_FRAMES, _MOST_POINTS):
            frame = frames[number]
            content = hiding_withheld(frame, frame.open())
            for piece in islice(self._in_order(frame, content), _MOST_BLOCKS):
                label = piece["label"]
                self.record.add(label, piece["best"], piece["lead"], np.ones(len(label)))
            if "model" in inquiry.source.header.layers:
                trained_on |= bool(content.layer("model")["seen"])
        if trained_on:
            self.basis += ", from a model that was trained on these frames"
            log.warning(
                "the model was trained on frames that it now judges, so it has learnt their wrong "
                "labels and will miss them. Without --predictions, a forest is cross-validated."
            )

    def map_verdicts(
        self, frame: Frame, content: Content, work: Callable[[Block], list[Finding]]
    ) -> list[list[Finding]]:
        if "prediction" not in frame.columns:
            return []
        if not content.long:
            return list(map(work, pieces.regrouped(self._in_order(frame, content))))

        def of_tile(tile: Tile) -> list[list[Finding]]:
            judged = (self._judged(frame, *block) for block in pieces.own_points(tile))
            return list(map(work, pieces.regrouped(judged)))

        return [found for of_pieces in tiling_of(content).map(of_tile) for found in of_pieces]

    def _in_order(self, frame: Frame, content: Content) -> Iterator[Block]:
        start = 0
        for block in content.blocks(_COLUMNS & frame.columns):
            valid = np.flatnonzero(frame.scene.valid(block["xyz"]))
            points = {name: values.take(valid, axis=0) for name, values in block.items()}
            yield self._judged(frame, points, start + valid)
            start += len(block["xyz"])

    def _judged(self, frame: Frame, points: Block, rows: Array) -> Block:
        best, label = points["prediction"], points["label"]
        differing = np.flatnonzero((best != label) & (best > 0) & (label > 0))
        lead = np.zeros(len(label), np.float32)
        lead[differing] = _PLAIN_LEAD
        if self.sure:
            chances = points["probability"]
            lead[differing] = chances[differing, best[differing] - 1]
            lead[differing] -= chances[differing, label[differing] - 1]
        return pieces.labelled(frame, points, rows, best=best, lead=lead.clip(0, 1))
