"""One frame's largest regions, as candidates for the list of the whole run.

A drive sees one spot in many frames, and one mistake there would fill the list. So a candidate's
group is its confusion and its square of the world, and only the largest of a group is kept.
"""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from lidartools.core.best import Best, Candidate
from lidartools.core.content import Array, Block, Content, length
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.tally import FrameTally
from lidartools.ops.context import Tile, TileBlock, Tiles, tiling_of
from lidartools.ops.evaluate.options import Scoring
from lidartools.ops.evaluate.regions import measures
from lidartools.ops.evaluate.regions.connect import CLASS_FACTOR, TileRegions, join_tiles
from lidartools.ops.evaluate.regions.excerpts import Gathering, own_points

REGIONS = "regions"
#: In metres. Maps are often sparser than scans.
SCAN_CELL, MAP_CELL = 0.5, 1.0
_SQUARE = 10.0
#: More are kept than are listed, since a spot on the edge of a square comes in several groups.
_KEPT_PER_LISTED = 4
_COLUMNS = frozenset({"xyz", "label", "prediction", "other_prediction"})


def cell_of(scene: Scene, stated: float | None) -> float:
    return stated or (SCAN_CELL if scene.scan else MAP_CELL)


def tiles_for(scoring: Scoring) -> Tiles:
    # A little over two cells, for rounding.
    halo = 2.01 * (scoring.region_cell or MAP_CELL)
    return Tiles(halo, _COLUMNS)


class RegionSearch:
    def __init__(self, scoring: Scoring, against: bool) -> None:
        self._stated_cell, self._against = scoring.region_cell, against
        #: The best of all frames so far, which spares making excerpts that cannot be kept.
        self._leaders = Best(_KEPT_PER_LISTED * scoring.regions)
        self._lock = threading.Lock()

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        best = Best(self._leaders.limit)
        tiles = _FrameTiles(frame, content, cell_of(frame.scene, self._stated_cell))
        if surveys := list(tiles.map(lambda number, regions: regions.survey(best.limit))):
            found, owners = join_tiles(surveys)
            wanted = self._promising(self._candidates(frame, found))

            def gather(number: int, regions: TileRegions) -> dict[int, Gathering]:
                parts = {n: surveys[number].numbers[owners[number] == n] for n in wanted}
                return _gather(frame.scene, regions, found, parts)

            gathered = {number: Gathering(found[number]) for number in wanted}
            for of_tile in tiles.map(gather) if wanted else ():
                for number, gathering in of_tile.items():
                    gathered[number].merge(gathering)
            best.add(_with_excerpt(wanted[number], gathered[number]) for number in wanted)
        return FrameTally(best={REGIONS: best})

    def _candidates(self, frame: Frame, found: Array) -> dict[int, Candidate]:
        """The frame's largest regions by their numbers, as yet without their points."""
        pose = frame.place().pose if frame.scene.scan else None
        if pose is not None and not np.isfinite(pose).all():
            pose = None
        candidates, in_square = {}, Counter[str]()
        for number in measures.largest(found, self._leaders.limit).tolist():
            region = found[number]
            facts = self._facts(frame, region, pose)
            spot: Any = frame.name
            if pose is not None:
                spot = ((pose @ [*facts["centroid"], 1])[:2] // _SQUARE).tolist()
            square = json.dumps([frame.scene.name, facts["truth"], facts["predicted"], spot])
            # Regions of one frame are different places, however near.
            in_square[square] += 1
            rank = (-facts["points"], frame.scene.name, frame.name, int(region[measures.FIRST_ROW]))
            candidates[number] = Candidate(f"{square} {in_square[square]}", rank, facts)
        return candidates

    def _facts(self, frame: Frame, region: Array, pose: Array | None) -> dict[str, Any]:
        truth, predicted = divmod(int(region[measures.CONFUSION]), CLASS_FACTOR)
        return {
            "scene": frame.scene.name,
            "frame": frame.name,
            "truth": truth,
            "predicted": predicted,
            "points": int(region[measures.POINTS]),
            "other_right": int(region[measures.OTHER_RIGHT]) if self._against else None,
            "centroid": measures.centroid(region).tolist(),
            "bounds": measures.bounds(region).tolist(),
            "pose": None if pose is None else pose.tolist(),
        }

    def _promising(self, candidates: dict[int, Candidate]) -> dict[int, Candidate]:
        """Those that no others are yet known to beat. The rest cannot be among the best of all."""
        with self._lock:
            self._leaders.add(candidates.values())
            leading = {candidate.rank for candidate in self._leaders.kept}
        return {number: each for number, each in candidates.items() if each.rank in leading}


def _gather(
    scene: Scene, regions: TileRegions, found: Array, parts: dict[int, Array]
) -> dict[int, Gathering]:
    """One tile's share of the excerpts. `parts` has the tile's numbers for each wanted region."""
    gathered = {number: Gathering(found[number]) for number in parts}
    for block, numbers in regions.blocks():
        usable = block.own & scene.valid(block.points["xyz"])
        if not usable.any():
            continue
        points, axes = own_points(scene, {**block.points, "row": block.rows}, usable)
        low, high, numbers = axes.min(axis=1), axes.max(axis=1), numbers[usable]
        for number, gathering in gathered.items():
            if gathering.reaches(low, high):
                gathering.add(points, axes, np.isin(numbers, parts[number], kind="sort"))
    return gathered


def _with_excerpt(candidate: Candidate, gathering: Gathering) -> Candidate:
    facts, points = gathering.finish()
    return replace(candidate, facts=candidate.facts | facts, points=points)


class _FrameTiles:
    """A long frame's tiles, whose regions are found anew for each pass, or a short frame whole."""

    def __init__(self, frame: Frame, content: Content, cell: float) -> None:
        self._scene, self._cell = frame.scene, cell
        self._tiling = tiling_of(content) if content.long else None
        if self._tiling is None:
            points = content.whole(_COLUMNS & frame.columns)
            self._whole = TileRegions(_Whole(points), frame.scene, cell)

    def map(self, work: Callable[[int, TileRegions], Any]) -> Iterable[Any]:
        """`work` is given each tile's number and regions."""
        if self._tiling is None:
            return [work(0, self._whole)]
        numbers = {id(tile): number for number, tile in enumerate(self._tiling.tiles)}

        def on_tile(tile: Tile) -> Any:
            return work(numbers[id(tile)], TileRegions(tile, self._scene, self._cell))

        return self._tiling.map(on_tile)


class _Whole:
    """A frame as one tile."""

    def __init__(self, points: Block) -> None:
        count = length(points)
        self._block = TileBlock(points, np.ones(count, bool), np.arange(count))

    def blocks(self) -> Iterator[TileBlock]:
        yield self._block

    def whole(self) -> TileBlock:
        return self._block
