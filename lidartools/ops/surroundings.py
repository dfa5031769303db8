"""What lies around each question's point, for a person to recognise it by. No label is read.

As in `view`, each point draws a random rank that grows with the square of its distance, and the
lowest ranks stay: all that is near, and enough of the rest to show the setting.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from lidartools.core.answers import Questions
from lidartools.core.content import Array, Block, Content, concatenate, in_blocks, length
from lidartools.core.excerpt import Excerpt
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.ops.view.gathering import metres_per_unit
from lidartools.ops.view.ground import is_map, same_ground
from lidartools.ops.withheld import hiding_withheld

#: Metres from the point to the edge of what is shown.
_SCAN_REACH, _MAP_REACH = 20.0, 60.0
#: Within about this many metres of the point, the density is even.
_SCAN_CORE, _MAP_CORE = 2.0, 5.0
#: Heights count half, so that a pole or a tree is seen to its top.
_HEIGHT_WEIGHT = 0.25
_OTHER_SCANS = 6
#: The scans that were taken this far from the point see it best. Nearer ones look over it.
_BEST_RANGE = 7.0
#: Scans are fused only with those this near in the list, as poses drift.
_MOST_FRAMES_APART = 40
#: Besides the questions' own frames, at most about this many are read.
_MOST_OTHER_FRAMES = 600
#: The point's own scan is kept more densely, since what moves is sharp only there.
_OWN_WEIGHT = 0.3
#: Small enough to stay in the processor's cache while each question looks at it.
_CHUNK_POINTS = 2**16
_DECIMALS = 2
_SHADES = 32


class Neighbourhood:
    """The lowest-ranking points around one question. The order of adding makes no difference."""

    def __init__(self, frame: Frame, xyz: Array, budget: int) -> None:
        self.frame, self._xyz, self._budget = frame, xyz, budget
        self._units = np.array(metres_per_unit(frame.scene, xyz[1]))
        self.reach, self._core = (
            (_MAP_REACH, _MAP_CORE) if is_map(frame.scene) else (_SCAN_REACH, _SCAN_CORE)
        )
        self._columns = sorted(frame.columns & {"intensity", "rgb"})
        self._pieces: list[Block] = []
        self._cutoff = math.inf
        self._lock = threading.Lock()

    def seen_from(self, frame: Frame) -> tuple[Array, Array | None]:
        """The point in another frame's coordinates, and the pose that brings that frame here."""
        if frame is self.frame or is_map(frame.scene):
            return self._xyz, None
        here, there = np.asarray(self.frame.place().pose), np.asarray(frame.place().pose)
        pose = np.linalg.solve(here, there)
        return transform(np.linalg.inv(pose), self._xyz[None])[0], pose

    def add(self, chunk: "_Chunk", centre: Array, pose: Array | None, is_own: bool) -> None:
        squares = chunk.squared_distances(centre, self._units)
        ranks = (squares + self._core**2) * chunk.draws
        if is_own and not is_map(self.frame.scene):
            ranks *= _OWN_WEIGHT
        chosen = np.flatnonzero((ranks < self._cutoff) & (squares < self.reach**2))
        if len(chosen) > self._budget + 1:
            chosen = chosen[ranks[chosen] <= _rank_after(ranks[chosen], self._budget)]
        xyz = chunk.points["xyz"].take(chosen, axis=0)
        offsets = ((xyz if pose is None else transform(pose, xyz)) - self._xyz) * self._units
        piece = {name: chunk.column(name, chosen) for name in self._columns}
        piece |= {"xyz": offsets.astype(np.float32), "rank": ranks[chosen]}
        piece["own"] = np.full(len(chosen), is_own)
        with self._lock:
            self._pieces.append(piece)
            if sum(map(length, self._pieces)) > 1.5 * self._budget:
                self._cull()

    def excerpt(self, share: float = 1.0) -> Excerpt:
        """In metres from the question's point, with this `share` of the points that were kept."""
        self._cull()
        (points,) = self._pieces
        if share < 1:
            last = _rank_after(points["rank"], int(share * length(points)))
            points = _take(points, np.flatnonzero(points["rank"] <= last))
        points = _take(points, _neighbours_together(points["xyz"], points["rank"]))
        shown = {"xyz": points["xyz"].astype(np.float64).round(_DECIMALS), "own": points["own"]}
        if "intensity" in points and np.nan_to_num(points["intensity"]).any():
            shown["intensity"] = _shades(points["intensity"])
        if "rgb" in points and points["rgb"].any():
            shown["rgb"] = _shades(points["rgb"])
        scene = self.frame.scene
        caption = "synthetic" if scene.source.synthetic else ""
        return Excerpt(
            scene.name, self.frame.name, shown, caption, centre=(0, 0, 0), scan=not is_map(scene)
        )

    def _cull(self) -> None:
        points = concatenate(self._pieces)
        if length(points) > self._budget:
            self._cutoff = min(self._cutoff, _rank_after(points["rank"], self._budget))
        self._pieces = [_take(points, np.flatnonzero(points["rank"] < self._cutoff))]


class _Chunk:
    """Some valid points of a frame, made ready for many questions to measure."""

    def __init__(self, frame: Frame, points: Block, random: np.random.Generator) -> None:
        # Otherwise each `take` would first copy the whole of a column.
        self.points = {name: np.ascontiguousarray(values) for name, values in points.items()}
        axes = np.ascontiguousarray(points["xyz"].T)
        self.low, self.high = axes.min(axis=1), axes.max(axis=1)
        # From a corner, float32 is enough for a map's coordinates too.
        self._axes = (axes - self.low[:, None]).astype(np.float32, copy=False)
        self.draws = random.random(length(points), np.float32)
        if frame.scene.scan:
            # The ground beside a sensor is dense, and would take most of the points.
            self.draws /= np.maximum(axes[0] ** 2 + axes[1] ** 2, 9).astype(np.float32)

    def squared_distances(self, centre: Array, units: Array) -> Array:
        weights = np.float32(units**2 * (1, 1, _HEIGHT_WEIGHT))
        offsets = self._axes - (centre - self.low).astype(np.float32)[:, None]
        offsets *= offsets
        offsets *= np.reshape(weights, (3, 1))
        return offsets[0] + offsets[1] + offsets[2]

    def column(self, name: str, chosen: Array) -> Array:
        if name in self.points:
            return self.points[name].take(chosen, axis=0)
        return np.zeros((len(chosen), 3) if name == "rgb" else len(chosen), np.uint8)


class Surroundings:
    """Give each of `frames` to `add`, on any thread, and then in order to `finished_by`."""

    def __init__(self, questions: Questions, frames: list[Frame], budget: int) -> None:
        self._around: dict[int, Neighbourhood] = {}
        self._rows: dict[str, list[int]] = defaultdict(list)
        self._last: dict[str, list[int]] = defaultdict(list)
        for row, own, others in _frames_to_show(questions, frames):
            self._around[row] = Neighbourhood(frames[own], questions.xyz[row], budget)
            for position in {own, *others}:
                self._rows[frames[position].key].append(row)
            self._last[frames[max([own, *others])].key].append(row)
        self.frames = [frame for frame in frames if frame.key in self._rows]
        self._seeds = {frame.key: seed for seed, frame in enumerate(self.frames)}

    def add(self, frame: Frame, content: Content) -> None:
        around = [self._around[row] for row in self._rows[frame.key]]
        centres, poses = zip(*(one.seen_from(frame) for one in around), strict=True)
        reach = around[0].reach / np.array(metres_per_unit(frame.scene, centres[0][1]))
        random = np.random.default_rng(self._seeds[frame.key])
        for points in _valid_points(frame, content):
            chunk = _Chunk(frame, points, random)
            near = (chunk.low - reach <= centres) & (centres <= chunk.high + reach)
            for i in np.flatnonzero(near[:, :2].all(axis=1)):
                around[i].add(chunk, centres[i], poses[i], around[i].frame is frame)

    def finished_by(self, frame: Frame) -> list[tuple[int, Neighbourhood]]:
        """The questions that need no later frame, by row. They are not held any longer."""
        return [(row, self._around.pop(row)) for row in self._last[frame.key]]


def _frames_to_show(
    questions: Questions, frames: list[Frame]
) -> Iterator[tuple[int, int, list[int]]]:
    """Each question's row, the position of its frame, and those of the frames to join to it."""
    asked = {i: rows for i, frame in enumerate(frames) if len(rows := questions.rows_of(frame))}
    maps = [frame for frame in frames if is_map(frame.scene)]
    one_map = {frame.key for frame in same_ground(maps)} if maps else set()
    tiles = [i for i, frame in enumerate(frames) if frame.key in one_map]
    if len(tiles) > _MOST_OTHER_FRAMES:
        tiles = [i for i in tiles if i in asked]
    # On a long drive, questions share every so many scans, so that the cost does not grow.
    stride = math.ceil(len(frames) / _MOST_OTHER_FRAMES)
    for own, rows in asked.items():
        frame = frames[own]
        if is_map(frame.scene) or (pose := frame.place().pose) is None:
            yield from ((row, own, tiles if frame.key in one_map else []) for row in rows)
            continue
        sensors = {
            i: other[:3, 3]
            for i in range(max(own - _MOST_FRAMES_APART, 0), own + _MOST_FRAMES_APART + 1)
            if i < len(frames) and i != own and (i % stride == 0 or i in asked)
            if frames[i].scene.name == frame.scene.name
            if (other := frames[i].place().pose) is not None
        }
        for row, place in zip(rows, transform(pose, questions.xyz[rows]), strict=True):
            best = sorted((abs(math.dist(at, place) - _BEST_RANGE), i) for i, at in sensors.items())
            yield row, own, [i for _, i in best[:_OTHER_SCANS]]


def _valid_points(frame: Frame, content: Content) -> Iterator[Block]:
    blocks = hiding_withheld(frame, content).blocks(frame.columns & {"xyz", "intensity", "rgb"})
    for points in in_blocks(blocks, _CHUNK_POINTS):
        valid = frame.scene.valid(points["xyz"])
        if valid.any():
            yield points if valid.all() else _take(points, np.flatnonzero(valid))


def _take(points: Block, rows: Array) -> Block:
    return {name: values.take(rows, axis=0) for name, values in points.items()}


def _rank_after(ranks: Array, count: int) -> float:
    return float(np.partition(ranks, count)[count])


def _neighbours_together(xyz: Array, ranks: Array) -> Array:
    """An order in which each point is near the one before, which packs into fewer bytes."""
    x, y, z = np.floor(xyz.T * 2).astype(np.int64) + 2**9
    cell = (x << 20 | y << 10 | z).astype(np.uint64)
    return np.argsort(cell << np.uint64(32) | ranks.view(np.uint32), kind="stable")


def _shades(values: Array) -> Array:
    """From 0 to 255 in a few steps, stretched over what is here."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, high = np.quantile(values, [0.01, 0.99])
    steps = np.clip((values - low) / (high - low or 1), 0, 1) * (_SHADES - 1)
    return (np.rint(steps) * (255 // (_SHADES - 1))).astype(np.uint8)
