"""Reading everything, and keeping every fault rather than stopping at the first."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, NotRequired

import numpy as np

from lidartools.core import evidence
from lidartools.core.content import Content, length
from lidartools.core.errors import DataError, listed, plural
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.core.tally import FrameTally, Tally, total
from lidartools.ops.delivery.overlaps import overlaps
from lidartools.ops.delivery.shape import CrsGroup, Overlap
from lidartools.ops.delivery.survey import Survey, is_surveyed
from lidartools.ops.delivery.tiles import crs_groups, tiles_of
from lidartools.ops.summaries import Basis, basis_of
from lidartools.ops.withheld import hide_withheld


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
        tally = FrameTally(sums={"points": np.array(0, np.int64)})
        with self._noting():
            frame.place()
        if type(content) is not Content:
            with self._noting():
                self.faults.update(frame.doubts())
            with self._noting():
                tally = self._read(frame, content)
            for name in self._layers:
                with self._noting():
                    content.layer(name)
        return tally

    def _read(self, frame: Frame, content: Content) -> FrameTally:
        """Its points and outline. The first block must bear out the sensor and intensity scale."""
        columns = frame.columns - self._unread
        survey = Survey(frame, {"xyz"}) if is_surveyed(frame) else None
        points = 0
        for block in content.blocks(columns) if columns else ():
            if not points:
                doubts = evidence.doubts(frame.scene, block)
                self.faults.update(f"{frame.key}: {doubt}" for doubt in doubts)
            if survey:
                survey.add(hide_withheld(block))
            points += length(block)
        counts = survey.finish() if survey else {}
        return FrameTally({"points": np.array(points, np.int64)}, counts)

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
    crs_groups: NotRequired[list[CrsGroup]]
    #: Maps that state no CRS, where others do. Neither this nor an overlap is a fault.
    no_crs: NotRequired[list[str]]
    overlaps: NotRequired[list[Overlap]]


def summarise(tally: Tally) -> Faults:
    parts = list(tally.scenes.values())
    maps = [part.scene for part in parts if not part.scene.scan]
    groups = crs_groups(maps)
    return {
        "kind": "check",
        **basis_of(tally),
        "frames": sum(len(part.frames) for part in parts),
        "points": int(total(parts, "points")),
        "faults": _mixed_crs(groups) + sorted(tally.remarks.get("faults", ())),
        "crs_groups": groups,
        "no_crs": [scene.name for scene in maps if groups and not scene.crs],
        "overlaps": overlaps(tiles_of(tally)),
    }


def _mixed_crs(groups: list[CrsGroup]) -> list[str]:
    """A fault for each CRS but the commonest."""
    faults = []
    for odd in groups[1:]:
        usual, name = groups[0]["crs_name"], odd["crs_name"]
        if name == usual:
            name = "another of the same name"
        faults.append(
            f"{listed(odd['scenes'])}: the CRS is {name}, "
            f"against {usual} in {plural(len(groups[0]['scenes']), 'other tile')}. "
            "Reproject them into one, for example with `pdal translate`."
        )
    return faults
