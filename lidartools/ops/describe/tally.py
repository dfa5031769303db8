"""What one frame adds to a description."""

from dataclasses import replace
from typing import Any

import numpy as np

from lidartools.core import limits
from lidartools.core.content import Array, Block, Content, Layer, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Header, Source
from lidartools.core.tally import FrameTally
from lidartools.kernels import labels, statistics, voxels
from lidartools.kernels.arrays import records
from lidartools.ops.delivery.survey import Survey, is_surveyed
from lidartools.ops.describe.places import rare_places
from lidartools.ops.grids import DEFAULT_SIZE, Cartesian
from lidartools.ops.operation import need_points
from lidartools.ops.project_range import RangePass, choose_view
from lidartools.ops.sensor.layout import layout_of
from lidartools.ops.sensor.profile import profile_of
from lidartools.ops.sensor.returns import SCAN_COLUMNS, returns_of
from lidartools.ops.sensor.sample import Name, Quota, Sample, packed
from lidartools.ops.withheld import hiding_withheld

DEFAULT_EDGES = (0.0, 10.0, 30.0, 50.0, 70.0)
CHANNELS = ("range", "x", "y", "z", "intensity")

_READ = frozenset({"xyz", "label", "intensity", "withheld"})
_ORIGIN = np.zeros(3)
_NO_INTENSITY = np.zeros(0, np.float32)


class Describe:
    kind = "description"

    def __init__(
        self,
        header: Header,
        size: float | None = None,
        range_edges: tuple[float, ...] = DEFAULT_EDGES,
        pixels: bool = False,
        quota: Quota | None = None,
    ) -> None:
        layer = header.layers.get("voxels", {})
        cubes = layer["size"][0] if len(set(layer.get("size", ()))) == 1 else None
        self._size = float((cubes or DEFAULT_SIZE) if size is None else size)
        self._grid = Cartesian.of(self._size)
        self._has_voxels = cubes == self._size
        self._has_image = "range_image" in header.layers
        self._pixels = pixels or self._has_image
        self._edges = np.array(limits.check_edges(range_edges))
        self._classes = len(header.label_set) + 1
        self.settings: dict[str, Any] = {
            "voxel_size": self._size,
            "range_edges": self._edges.tolist(),
            "pixels": self._pixels,
        }
        if quota:
            self.settings["quota"] = list(quota)
        self._sample = Sample(quota or Quota())
        self._first, self._profiled = set[Name](), set[Name]()

    def choose_scans(self, part: Source) -> Source:
        """Pick the frames to measure the sensor on, from each part before it is tallied."""
        self._sample.add((frame.scene, frame.name) for frame in part.frames)
        self._first.update(*self._sample.first.values())
        self._profiled.update(*self._sample.spread.values())
        return part

    def only_scans_chosen(self, part: Source) -> Source:
        """The same choice, without the other frames. A scene keeps one, so that it is named."""
        self.choose_scans(part)
        wanted = self._first | self._profiled
        wanted |= {*{frame.scene.name: frame.name for frame in part.frames}.items()}
        return replace(part, frames=[f for f in part.frames if (f.scene.name, f.name) in wanted])

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        scene, labelled = frame.scene, "label" in frame.columns
        content = hiding_withheld(frame, content)
        if not self._has_voxels:
            need_points(frame)
        points = _PointSums(scene, self._edges, self._classes)
        table = self._grid.table(frame) if labelled and not self._has_voxels else None
        image = None
        if self._pixels and not self._has_image:
            image = RangePass(choose_view([scene.sensor], None), frame)

        columns = frame.columns & _READ
        if labelled and "instance" in frame.columns:
            columns |= {"instance", "raw_label"}
        survey = Survey(frame, frame.columns) if is_surveyed(frame) else None
        if survey:
            columns |= survey.needs
        name, measured = (scene.name, frame.name), None
        if name in self._first or name in self._profiled:
            columns |= frame.columns & SCAN_COLUMNS
        for block in content.blocks(columns) if "xyz" in columns else ():
            if measured is None:
                measured = self._measure(frame, block)
            xyz = scene.in_metres(block["xyz"])
            points.add(xyz, block)
            if table is not None:
                table.add(xyz, block["label"], numbered=False)
            if image:
                image.add(block)
            if survey:
                survey.add(block)

        cells = table.finish() if table is not None else None
        if self._has_voxels:
            cells = content.layer("voxels"), content.layer("voxel_classes")
            if (cells[1]["voxel"].view(np.uint32) >= len(cells[0]["index"])).any():
                raise DataError(f"{frame.key}: its class counts are of voxels that it lacks")
        if cells and "xyz" not in columns:
            points.add_voxels(cells[1], int(content.layer("voxel_totals")["points"]))
        tally = points.finish("xyz" in columns, "instance" in columns)
        self._add_shares(tally, scene, cells)
        if survey:
            tally.counts |= survey.finish()
        if cells and not scene.scan:
            tally.counts["places"] = rare_places(frame.name, cells, tally.sums["shares"])
        if measured:
            tally.counts["sensor"] = packed(frame.name, measured)
        if self._pixels:
            layer = image.finish()["range_image"] if image else content.layer("range_image")
            tally.rows["pixel_moments"] = _pixel_moments(layer, frame)
        return tally

    def _measure(self, frame: Frame, block: Block) -> dict[str, Any]:
        name = frame.scene.name, frame.name
        if name not in self._first and name not in self._profiled:
            return {}
        returns = returns_of(frame.scene, block)
        layout = layout_of(returns) if name in self._first else None
        profile = profile_of(returns) if name in self._profiled else None
        return {**(layout or {}), **(profile or {})}

    def _add_shares(
        self, tally: FrameTally, scene: Scene, cells: tuple[Layer, Layer] | None
    ) -> None:
        shares, by_range = np.zeros(self._classes, np.int64), np.zeros(len(self._edges), np.int64)
        if cells:
            index, pairs, viewpoint = cells[0]["index"], cells[1], scene.viewpoint
            voxels.sum_shares(
                index, pairs["voxel"], pairs["label"], pairs["count"], self._size,
                _ORIGIN if viewpoint is None else viewpoint, self._edges, shares, by_range,
            )  # fmt: skip
        # The place of the ignored class holds the number of labelled voxels.
        shares[0] = by_range.sum()
        tally.sums |= {"shares": shares, "voxels_by_range": by_range}
        tally.rows["shares"] = shares


class _PointSums:
    def __init__(self, scene: Scene, edges: Array, classes: int) -> None:
        viewpoint = scene.viewpoint
        self._scene, self._edges = scene, edges
        self._viewpoint = _ORIGIN if viewpoint is None else viewpoint
        # Sums of squares of map coordinates would cancel, so they are taken from a nearby point.
        self._centre = _ORIGIN if scene.scan else None
        self._counts = np.zeros((len(edges), classes), np.int64)
        self._moments = np.zeros((len(CHANNELS), 4))
        self._runs: list[Array] = []
        self._points = self._withheld = 0

    def add(self, xyz: Array, block: Block) -> None:
        count = length(block)
        if self._centre is None and (finite := np.isfinite(xyz).all(axis=1)).any():
            self._centre = xyz[finite.argmax()].astype(np.float64)
            self._moments[1:4, 3] = self._centre
        label = block["label"] if "label" in block else np.zeros(count, np.uint16)
        valid = np.empty(count, np.uint8)
        statistics.sum_points(
            records(xyz), label, block.get("intensity", _NO_INTENSITY), self._scene.scan,
            self._viewpoint, _ORIGIN if self._centre is None else self._centre, self._edges,
            self._counts, self._moments, valid,
        )  # fmt: skip
        if "instance" in block:
            runs = statistics.instance_runs(block["instance"], block["raw_label"], label, valid)
            self._runs.append(labels.count_pairs(*runs))
        if "withheld" in block:
            self._withheld += int(np.count_nonzero(block["withheld"]))
        self._points += count

    def add_voxels(self, pairs: Layer, points: int) -> None:
        """Without the points, their class counts are still known."""
        np.add.at(self._counts[0], pairs["label"], pairs["count"])
        self._points = points

    def finish(self, has_points: bool, has_instances: bool) -> FrameTally:
        ranged = has_points and self._scene.viewpoint is not None
        if not ranged:
            self._moments[0, :3] = 0
        tally = FrameTally(
            sums={
                "points": self._counts,
                "class_frames": np.minimum(self._counts.sum(axis=0), 1),
                "frames": np.array([self._points, ranged, has_instances], np.int64),
            },
            rows={"moments": self._moments},
        )
        if self._runs:
            found = self._runs[0]
            if len(self._runs) > 1:
                found = labels.count_pairs(*np.concatenate(self._runs).T.copy())
            key, number, size = found.T
            in_frame = np.bincount(number)
            present = np.flatnonzero(in_frame)
            ones = np.ones(len(key), np.int64)
            tally.counts = {
                "objects": (key, ones),
                "instance_sizes": (number << 32 | size, ones),
                "instances_in_frame": (present << 32 | in_frame[present], ones[: len(present)]),
            }
        if self._withheld:
            tally.counts["withheld"] = np.zeros(1, np.int64), np.array([self._withheld], np.int64)
        return tally


def _pixel_moments(image: Layer, frame: Frame) -> Array:
    filled = image["index"] >= 0
    block = {"xyz": image["xyz"][filled]}
    if "intensity" in frame.columns or not frame.columns:
        block["intensity"] = image["intensity"][filled]
    sums = _PointSums(Scene("", frame.scene.source, scan=True), _ORIGIN[:1], 1)
    sums.add(block["xyz"], block)
    return sums.finish(True, False).rows["moments"]
