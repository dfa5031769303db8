"""The frames that a model learns from."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain, compress
from typing import Any

from lidartools.core.content import Content
from lidartools.core.errors import DataError, listed, log, plural
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.learn import domain, inputs
from lidartools.learn.model import Model, ModelInput, is_sparse
from lidartools.learn.overview import overview_of
from lidartools.ops.context import Tile, tiling_of
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.run.tiles import with_tiles
from lidartools.store.spool import Spool

Reader = Callable[[], ModelInput]


class TrainingSet(Sequence[ModelInput]):
    """An input for each frame that has a labelled point, or for each such tile of a large one."""

    def __init__(
        self, source: Source, model: Model, without: Collection[str], threads: int
    ) -> None:
        """The source's frames must open in any order, and more than once."""
        labelled = _with_labels(source.frames, threads)
        wanted = [name for name in model.COLUMNS if name not in without]
        self.overview = overview_of(labelled, wanted, threads)
        self.frames: list[Frame] = []
        self.fingerprints: list[int] = []
        self._cell, self._readers = model.CELL, list[Reader]()
        tiles = inputs.tiles_for(
            model.reach(self.overview.spacing), [*self.overview.columns, "label"]
        )
        self._needs = tiles.columns
        labelled = with_tiles(Source(source.header, labelled), tiles, threads, Spool()).frames
        measured, points, labels = list(self.overview.measures), 0, 0
        with Progress(len(labelled)) as progress:
            surveys = map_frames(labelled, self._survey, threads, progress)
            for frame, (survey, readers, measures) in zip(labelled, surveys, strict=True):
                if readers:
                    self.frames.append(frame)
                    self.fingerprints.append(survey.fingerprint)
                    self._readers += readers
                    measured.append(measures)
                    points, labels = points + survey.valid, labels + survey.labelled
        self.sparse = is_sparse(labels, points)
        self.domain = domain.domain_of([frame.scene for frame in self.frames], measured)
        self._mention_unlabelled(source)

    def __len__(self) -> int:
        return len(self._readers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [read() for read in self._readers[index]]
        return self._readers[index]()

    def _survey(
        self, frame: Frame, content: Content
    ) -> tuple[inputs.Survey, list[Reader], dict[str, float]]:
        """The frame's survey, what reads each input that it gives, and what it is like."""
        content.hold()
        blocks = hiding_withheld(frame, content).blocks(self._needs & frame.columns)
        first = next(blocks)
        measures = domain.measures_of(frame.scene, first)
        survey = inputs.Survey(frame.scene, chain([first], blocks))
        if not survey.labelled:
            return survey, [], measures
        if not survey.needs_tiles:
            return survey, [partial(self._read_frame, frame)], measures
        tile_inputs = inputs.TileInputs(
            frame.scene, survey.origin, self._cell, self.overview.spacing
        )
        tiles = filter(_has_labels, tiling_of(content).tiles)
        readers: list[Reader] = [partial(_read_tile, tile_inputs, tile) for tile in tiles]
        return survey, readers, measures

    def _read_frame(self, frame: Frame) -> ModelInput:
        block = hiding_withheld(frame, frame.open()).whole(self._needs & frame.columns)
        cloud, _ = inputs.frame_input(frame.scene, block)
        assert cloud is not None, "the survey found a valid point"
        return cloud

    def _mention_unlabelled(self, source: Source) -> None:
        if not self.frames:
            raise DataError(
                "no frame has a labelled point to train on. Choose frames with labels, "
                "as with --split train, or see --label-field."
            )
        kept = {frame.key for frame in self.frames}
        if lost := [frame.key for frame in source.frames if frame.key not in kept]:
            log.warning(
                "left out %s without labels: %s", plural(len(lost), "frame"), listed(lost, 3)
            )


def _with_labels(frames: list[Frame], threads: int) -> list[Frame]:
    """Only labels are read, so a frame without any costs little and has no say in the model."""

    def has_any(frame: Frame, content: Content) -> bool:
        return any(block["label"].any() for block in content.blocks({"label"}))

    frames = [frame for frame in frames if "label" in frame.columns]
    with Progress(len(frames)) as progress:
        return list(compress(frames, list(map_frames(frames, has_any, threads, progress))))


def _has_labels(tile: Tile) -> bool:
    return any(points["label"][own].any() for points, own, _ in tile.blocks())


def _read_tile(tile_inputs: inputs.TileInputs, tile: Tile) -> ModelInput:
    return tile_inputs.of(tile)[0]
