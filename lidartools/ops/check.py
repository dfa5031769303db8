"""Reading everything, and keeping every fault rather than stopping at the first."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from lidartools.core import evidence
from lidartools.core.content import Content, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally, Tally, total
from lidartools.ops.summaries import Basis, basis_of


class Check:
    kind = "check"

    def __init__(self, source: Source) -> None:
        self.settings: dict[str, Any] = {}
        self.faults = set(source.header.passed_over)
        self._layers = source.header.layers
        # With no label set any id will do, and there are no classes to look up.
        self._unread = set() if source.header.label_set.classes else {"label", "prediction"}

    def guard(self, source: Source) -> Source:
        """The frames, opening as empty ones where they cannot be opened."""

        def guarded(frame: Frame) -> Frame:
            def open_frame() -> Content:
                with self._noting():
                    if frame.fault:
                        raise DataError(frame.fault)
                    return frame.open()
                return Content()

            return replace(frame, open=open_frame)

        # Nothing can be read past a fault in a pipe, so there the first one stands.
        return (
            source if source.streamed else replace(source, frames=list(map(guarded, source.frames)))
        )

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        points = 0
        with self._noting():
            frame.place()
        if type(content) is not Content:
            with self._noting():
                self.faults.update(frame.doubts())
            with self._noting():
                points = self._read(frame, content)
            for name in self._layers:
                with self._noting():
                    content.layer(name)
        return FrameTally(sums={"points": np.array(points, np.int64)})

    def _read(self, frame: Frame, content: Content) -> int:
        """The number of points. The first block must bear out the sensor and intensity scale."""
        columns = frame.columns - self._unread
        points = 0
        for block in content.blocks(columns) if columns else ():
            if not points:
                doubts = evidence.doubts(frame.scene, block)
                self.faults.update(f"{frame.key}: {doubt}" for doubt in doubts)
            points += length(block)
        return points

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self.faults.add(str(error))
        except OSError as error:
            self.faults.add(f"{error.filename}: {error.strerror}")


class Faults(Basis):
    kind: Literal["check"]
    frames: int
    points: int
    faults: list[str]


def summarise(tally: Tally) -> Faults:
    parts = list(tally.scenes.values())
    return {
        "kind": "check",
        **basis_of(tally),
        "frames": sum(len(part.frames) for part in parts),
        "points": int(total(parts, "points")),
        "faults": sorted(tally.remarks.get("faults", ())),
    }
