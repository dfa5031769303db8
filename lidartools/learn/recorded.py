"""Knowing training frames again where they, or the frames to predict, were augmented.

New points have new hashes, so `augment` leaves those of the recorded frames in a layer.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from lidartools.core.augmented import AUGMENTED, RECORDED, augmentations
from lidartools.core.content import Array, Content, Layer, Wrapped
from lidartools.core.errors import listed, log
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.learn.marks import were_seen
from lidartools.ops.operation import as_totals
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.store.models import Trained

_NO_HASHES = np.zeros(0, np.uint64)


def with_recorded(trained: Trained, frames: list[Frame], header: Header, threads: int) -> Trained:
    """A model that also knows what its augmented training frames were made of."""
    frames = [frame for frame in frames if AUGMENTED in frame.scene.extras]
    if not frames:
        return trained
    with Progress(len(frames)) as progress:
        hashes = list(map_frames(frames, partial(_hashes, header), threads, progress))
    if not any(map(len, hashes)):
        log.warning(
            "%s was augmented and no longer says from which frames, so `evaluate` cannot warn of "
            "scores on those. To keep that, train on what `augment` itself writes.",
            listed(dict.fromkeys(frame.scene.name for frame in frames), 3),
        )
    pairs = list(zip(frames, hashes, strict=True))
    of_maps = [own for frame, own in pairs if not frame.scene.scan]
    return replace(
        trained,
        augmented=augmentations(frame.scene for frame in frames),
        recorded=sorted({h for frame, own in pairs if frame.scene.scan for h in own.tolist()}),
        marks=np.unique(np.concatenate([trained.marks, *of_maps])),
    )


def _hashes(header: Header, frame: Frame, content: Content) -> Array:
    return content.layer(RECORDED)["hash"] if RECORDED in header.layers else _NO_HASHES


def seen_if_recorded(source: Source, trained: Trained) -> Source:
    """Predicted frames, of which those made of a training frame count as seen too."""
    if RECORDED not in source.header.layers:
        return source
    known = trained.known_fingerprints

    def change(part: Source) -> Source:
        frames = [replace(f, open=partial(_Seen, f, known, trained.marks)) for f in part.frames]
        return replace(part, frames=frames)

    return source.each(change)


class _Seen(Wrapped):
    def __init__(self, frame: Frame, fingerprints: frozenset[int], marks: Array) -> None:
        super().__init__(frame.open())
        self._is_scan, self._fingerprints, self._marks = frame.scene.scan, fingerprints, marks

    def layer(self, name: str) -> Layer:
        layer = self.inner.layer(name)
        if name != "model" or layer["seen"]:
            return layer
        hashes = self.inner.layer(RECORDED)["hash"]
        if self._is_scan:
            return as_totals({"seen": not self._fingerprints.isdisjoint(hashes.tolist())})
        return as_totals({"seen": were_seen(hashes, self._marks)})
