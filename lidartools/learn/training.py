"""The frames that a model learns from."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from lidartools.core.content import Block, Content
from lidartools.core.errors import DataError, listed, log, plural
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.learn.clouds import Inputs, as_cloud, fingerprint
from lidartools.learn.model import Cloud
from lidartools.learn.tiles import Spool, cut_into_tiles
from lidartools.ops.operation import need_points
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames


class TrainingSet(Sequence[Cloud]):
    """A cloud for each frame that has a labelled point, or for each such tile of a large one."""

    def __init__(self, source: Source, intensity: bool, scale: float | None, threads: int) -> None:
        """The source must be settled."""
        labelled = [frame for frame in source.frames if "label" in frame.columns]
        self.inputs = Inputs(intensity, True, scale)
        if intensity and (lack := next(filter(None, map(self.inputs.lack, labelled)), "")):
            log.warning("%s, so the model will not use intensity", lack)
            self.inputs = Inputs(False, True)
        self.frames: list[Frame] = []
        self.fingerprints: list[int] = []
        self._readers: list[Callable[[], Cloud]] = []
        self._spool: Spool | None = None
        with Progress(len(labelled)) as progress:
            surveys = map_frames(labelled, self._survey, threads, progress)
            for frame, (mark, readers) in zip(labelled, surveys, strict=True):
                if readers:
                    self.frames.append(frame)
                    self.fingerprints.append(mark)
                    self._readers += readers
        self._mention_unlabelled(source)

    def __len__(self) -> int:
        return len(self._readers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [read() for read in self._readers[index]]
        return self._readers[index]()

    def _survey(self, frame: Frame, content: Content) -> tuple[int, list[Callable[[], Cloud]]]:
        need_points(frame)
        useful = False

        def blocks() -> Iterator[Block]:
            nonlocal useful
            for block in content.blocks({"xyz", "label"}):
                useful = useful or bool(np.any(block["label"][frame.scene.valid(block["xyz"])]))
                yield block

        content.hold()
        mark = fingerprint(blocks())
        if not useful or not content.long:
            return mark, [partial(self._whole, frame)] if useful else []
        self._spool = spool = self._spool or Spool()
        return mark, [
            tile.cloud
            for tile in cut_into_tiles(frame.scene, content, self.inputs, spool)
            if any(spool.read(run)["label"].any() for run in tile.own)
        ]

    def _whole(self, frame: Frame) -> Cloud:
        block = frame.open().whole(self.inputs.columns)
        return as_cloud(frame.scene, self.inputs.points(frame.scene, block))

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
