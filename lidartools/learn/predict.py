"""The operation that adds a model's predictions to frames."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block, Content, Layer, length
from lidartools.core.errors import log
from lidartools.core.frame import Frame
from lidartools.learn import channels, domain, inputs, marks
from lidartools.learn.contents import Contents, check_columns, check_filled
from lidartools.learn.model import Segmented, Weights
from lidartools.learn.registry import find_model
from lidartools.ops.context import Tile, tiling_of
from lidartools.ops.operation import Pass, as_totals, need_points
from lidartools.store.models import Trained

#: Votes become probabilities in groups of this many, since a label set may have many classes.
_VOTES_AT_ONCE = 2**20


class _Seen(NamedTuple):
    """What tells the frames that a model was trained on, and the points of those that are maps."""

    fingerprints: frozenset[int]
    marks: Array


class Predict:
    """Its source must come from `with_tiles`, with this operation's `tiles`."""

    def __init__(
        self,
        trained: Trained,
        device: str | None,
        probabilities: bool = False,
        renumbered: Array | None = None,
    ) -> None:
        """`renumbered` gives the frames' class for each of the model's, where the two differ."""
        self._model, self._classes = find_model(trained.model), len(trained.label_set)
        weights = Weights(trained.settings, trained.arrays)
        self._segment = self._model.load(weights, self._classes, device)
        self._reads, self._spacing, self._renumbered = trained.columns, trained.spacing, renumbered
        #: The columns that training found filled. It does not look at the intensity of scans.
        self._filled = [n for n in self._reads if n in channels.COLUMNS or self._spacing]
        self._seen = _Seen(trained.known_fingerprints, trained.marks)
        self._domain = trained.domain
        self._mentioned, self._lock = set[tuple[str, str]](), threading.Lock()
        self.tiles = inputs.tiles_for(self._model.reach(self._spacing), self._reads)
        self.columns = frozenset({"prediction", "probability"} if probabilities else {"prediction"})
        self.layers = {"model": trained.heading()}
        name = "the forest" if trained.model == "forest" else trained.model
        self.predicted_in = f"{name}'s predictions"

    def start(self, frame: Frame, content: Content) -> Pass:
        need_points(frame)
        check_columns(frame, self._reads)
        needs = self.tiles.columns & frame.columns
        if not content.long:
            return _Predicting(needs, partial(self._of_frame, frame), self._seen)
        content.hold()
        contents = Contents(frame.scene)
        blocks = (
            map(contents.add, content.blocks(needs)) if self._filled else content.blocks({"xyz"})
        )
        survey = inputs.Survey(frame.scene, blocks)
        if not survey.needs_tiles:
            return _Predicting(needs, partial(self._of_frame, frame), self._seen)
        self._judge(frame, contents, {"xyz": np.zeros((0, 3))})
        tile_inputs = inputs.TileInputs(frame.scene, survey.origin, self._model.CELL, self._spacing)
        answers = tiling_of(content).columns(partial(self._of_tile, tile_inputs), self._blank)
        return _Predicting(
            frozenset({"xyz"}), lambda _: next(answers), self._seen, survey.fingerprint
        )

    def _judge(self, frame: Frame, contents: Contents, first: Block) -> None:
        """Refuse empty columns, and warn of what is unfamiliar."""
        check_filled(frame, contents, self._filled)
        if self._domain:
            scene = frame.scene
            measures = domain.measures_of(scene, first) | domain.measures_of_map(scene, contents)
            self._mention(frame, domain.departures(self._domain, scene, measures))

    def _mention(self, frame: Frame, found: dict[str, str]) -> None:
        """Warn of each way in which a source departs from the training frames, once."""
        ways = {(frame.scene.source.name, key) for key in found}
        with self._lock:
            known = ways <= self._mentioned
            self._mentioned |= ways
        if not known:
            log.warning(
                "%s lies outside what the model was trained on: %s. Expect worse predictions for "
                "it and for frames like it.",
                *(frame.key, "; ".join(found.values())),
            )

    def _of_frame(self, frame: Frame, block: Block) -> Block:
        points = {name: block[name] for name in self.tiles.columns & frame.columns}
        contents = Contents(frame.scene)
        if self._filled:
            contents.add(points)
        self._judge(frame, contents, points)
        cloud, rows = inputs.frame_input(frame.scene, points)
        added = self._blank(length(block))
        if cloud is not None:
            segmented = self._segment(cloud)
            for chosen in self._in_groups(np.arange(len(rows))):
                for name, values in self._answers(segmented, chosen).items():
                    added[name][rows[chosen]] = values
        return added

    def _of_tile(self, tile_inputs: inputs.TileInputs, tile: Tile) -> Iterator[Block]:
        cloud, pieces = tile_inputs.of(tile)
        segmented = self._segment(cloud)
        for rows in pieces:
            yield from (self._answers(segmented, chosen) for chosen in self._in_groups(rows))

    def _in_groups(self, rows: Array) -> list[Array]:
        values = len(rows) * self._classes if "probability" in self.columns else 0
        return np.array_split(rows, values // _VOTES_AT_ONCE + 1)

    def _answers(self, segmented: Segmented, rows: Array) -> Block:
        classes = segmented.classes[rows]
        answers = {"prediction": classes if self._renumbered is None else self._renumbered[classes]}
        if "probability" in self.columns:
            answers["probability"] = as_probabilities(segmented.votes(rows), classes)
        return answers

    def _blank(self, count: int) -> Block:
        blank: Block = {"prediction": np.zeros(count, np.uint16)}
        if "probability" in self.columns:
            blank["probability"] = np.zeros((count, self._classes), np.float16)
        return blank


def as_probabilities(votes: Array, classes: Array) -> Array:
    """float16 rows that sum to 1, each with its first maximum at the point's class."""
    shares = (votes / votes.sum(axis=1, keepdims=True)).astype(np.float16)
    # Rounding can bring an earlier class level with the winner, who then takes the next value up.
    level = np.flatnonzero(shares.argmax(axis=1) != classes - 1)
    shares[level, classes[level] - 1] = np.nextafter(shares[level].max(axis=1), np.float16(1))
    return shares


class _Predicting:
    def __init__(
        self,
        needs: frozenset[str],
        predict: Callable[[Block], Block],
        seen: _Seen,
        fingerprint: int | None = None,
    ) -> None:
        """Without `fingerprint`, the frame has one block, which gives it."""
        self.needs, self._predict, self._seen, self._fingerprint = needs, predict, seen, fingerprint
        self._marks = [np.zeros(0, np.uint64)]

    def add(self, block: Block) -> Block:
        # NumPy is slow on a scan's interleaved records, and several steps would each copy them.
        block = {**block, "xyz": np.ascontiguousarray(block["xyz"])}
        if self._fingerprint is None:
            self._fingerprint = inputs.fingerprint([block])
        if len(self._seen.marks):
            self._marks.append(marks.marks_of(block["xyz"]))
        return self._predict(block)

    def finish(self) -> dict[str, Layer]:
        is_same = self._fingerprint in self._seen.fingerprints
        was_recut = marks.were_seen(np.concatenate(self._marks), self._seen.marks)
        return {"model": as_totals({"seen": is_same or was_recut})}
