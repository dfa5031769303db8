"""The source of labels behind `annotate --answers`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from lidartools.core.answers import Answers
from lidartools.core.content import Array, Block, Content, length
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.origins import Origin
from lidartools.core.source import Header, Source
from lidartools.learn import inputs
from lidartools.learn.asking.features import describe
from lidartools.learn.asking.guide import Guide, read_finished
from lidartools.learn.asking.learner import Learner
from lidartools.learn.asking.pool import mention_missing_poses, read_asked
from lidartools.learn.asking.reading import Reader
from lidartools.learn.asking.spots import Spots, likeliest
from lidartools.learn.forest import features
from lidartools.learn.forest.cells import Described
from lidartools.ops.annotate.labeller import Proposal
from lidartools.ops.context import Tile, tiling_of
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.cpus import usable_cpus
from lidartools.run.tiles import with_tiles
from lidartools.sources.answers import read_answers

_CELLS_AT_ONCE = 2**17


def from_answers(
    paths: list[Path],
    whole: Source,
    selected: Source,
    *,
    model: Path | None,
    seed: int,
    threads: int | None,
) -> "FromAnswers":
    """Learn from the answers about the `selected` frames, before any shard is taken of them."""
    answers, threads = read_answers(paths, whole, selected).given, threads or usable_cpus()
    if not len(answers):
        raise DataError(
            f"{listed(paths, 3)}: no answer names a class for a point of these frames. "
            "Fill in the column `class` of the questions from `lidartools ask`."
        )
    mention_missing_poses(selected.frames)
    label_set = selected.header.label_set
    if len(set(answers.label)) == 1:
        name = label_set.names[answers.label[0] - 1]
        log.warning("every answer is %s, so no other class can be learnt from them", name)
    guide = Guide(read_finished(model), label_set, threads) if model else None
    reader = Reader(selected.frames, guide, threads)
    spots, label = read_asked(reader, answers, threads)
    learner = Learner(spots, label, len(label_set), seed)
    return FromAnswers(learner, reader, guide, answers, threads)


class FromAnswers:
    """Labels each of the forest's finest cells as its first point, and answered points as told."""

    gives_instances = False

    def __init__(
        self, learner: Learner, reader: Reader, guide: Guide | None, answers: Answers, threads: int
    ) -> None:
        self._learner, self._answers = learner, answers
        self._feature_set = reader.feature_set
        self._chosen = chosen = reader.feature_set.chosen
        tiles = inputs.tiles_for(features.reach(chosen.spacing), [*chosen.columns, "probability"])
        self._columns = tiles.columns
        # It reads each frame for itself, since the guide's probabilities must reach the tiles.
        frames = list(map(guide.applied_to, reader.frames)) if guide else reader.frames
        tiled = with_tiles(Source(Header(NO_LABELS), frames), tiles, threads)
        self._frames = {(frame.scene.name, frame.name): frame for frame in tiled.frames}

    def start(self, frame: Frame, content: Content) -> "_Proposing":
        rows = self._answers.rows_of(frame)
        blocks = self._infer(self._frames[frame.scene.name, frame.name])
        return _Proposing(blocks, self._answers.point[rows], self._answers.label[rows])

    def _infer(self, frame: Frame) -> Iterator[Block]:
        """The `label` and `chance` of each of the frame's blocks."""
        content = hiding_withheld(frame, frame.open())
        survey = inputs.Survey(frame.scene, content.blocks({"xyz"})) if content.long else None
        if survey is None or not survey.needs_tiles:
            yield self._of_frame(frame, content.whole(self._columns & frame.columns))
            return
        of = inputs.TileInputs(frame.scene, survey.origin, features.CELL, self._chosen.spacing)
        yield from tiling_of(content).columns(partial(self._of_tile, frame, of), _blank)

    def _of_frame(self, frame: Frame, block: Block) -> Block:
        found = _blank(length(block))
        cloud, rows = inputs.frame_input(frame.scene, block)
        if cloud is not None:
            cells = describe(cloud, self._chosen)
            for name, values in self._label(frame, cells, cells.grid.cell_of, block, rows).items():
                found[name][rows] = values
        return found

    def _of_tile(self, frame: Frame, tile_inputs: inputs.TileInputs, tile: Tile) -> Iterator[Block]:
        cloud, pieces = tile_inputs.of(tile)
        cells = describe(cloud, self._chosen)
        blocks = (block for block in tile.blocks() if block.own.any())
        for piece, (points, own, _) in zip(pieces, blocks, strict=True):
            yield self._label(frame, cells, cells.grid.cell_of[piece], points, np.flatnonzero(own))

    def _label(
        self, frame: Frame, cells: Described, cell_of: Array, points: Block, rows: Array
    ) -> Block:
        """For some rows of a block of points, which lie in these cells."""
        used, first, inverse = np.unique(cell_of, return_index=True, return_inverse=True)
        found = _blank(len(used))
        for start in range(0, len(used), _CELLS_AT_ONCE):
            group = slice(start, start + _CELLS_AT_ONCE)
            chosen = rows[first[group]]
            guessed = likeliest(points["probability"][chosen]) if "probability" in points else None
            values = cells.of(used[group]).T
            spots = Spots.of(frame, points["xyz"][chosen], self._feature_set, values, guessed)
            verdict = self._learner.judge(spots)
            found["label"][group] = verdict.classes[:, 0]
            found["chance"][group] = verdict.chances[:, 0]
        return {name: values[inverse] for name, values in found.items()}


def _blank(count: int) -> Block:
    return {"label": np.zeros(count, np.uint16), "chance": np.zeros(count, np.float32)}


class _Proposing:
    needs = frozenset({"xyz"})

    def __init__(self, inferred: Iterator[Block], rows: Array, told: Array) -> None:
        self._inferred, self._rows, self._told = inferred, rows, told
        self._start = 0

    def propose(self, block: Block) -> Proposal:
        found, rows = next(self._inferred), self._rows - self._start
        label, chance = found["label"], found["chance"]
        origin = np.full(len(label), Origin.INFERRED, np.uint8)
        inside = (rows >= 0) & (rows < len(label))
        answered = rows[inside]
        label[answered], chance[answered], origin[answered] = self._told[inside], 1, Origin.ANSWER
        self._start += len(label)
        return Proposal(label, origin, probability=chance)
