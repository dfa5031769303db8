"""Points to look at: those about a suspect, and a sample of a suspect frame."""

from dataclasses import replace

import numpy as np

from lidartools.core.best import Candidate
from lidartools.core.content import Array, Block, Content, length
from lidartools.core.excerpt import Excerpt
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.ops.audit.cells import COLUMNS
from lidartools.ops.audit.sightings import numbered_blocks
from lidartools.ops.evaluate.regions import measures
from lidartools.ops.evaluate.regions.excerpts import (
    MARGIN,
    Gathering,
    coordinates,
    own_points,
    was_thinned,
)

_MOST_OF_A_FRAME = 30_000
#: In metres. A map is sparse, and it takes more of it to judge a place by.
_MAP_MARGIN = 10.0
#: The columns by which people tell surfaces apart, and the shape of each.
_LOOKS = {"intensity": (), "rgb": (3,)}


def with_surroundings(
    frame: Frame, content: Content, wanted: list[tuple[Candidate, Array, Array]]
) -> list[Candidate]:
    """Each candidate, given with its rows and their coordinates, with the points about those."""
    scene, looks = frame.scene, sorted(frame.columns & _LOOKS.keys())
    margin = MARGIN if scene.scan else _MAP_MARGIN
    gatherings = [Gathering(_measured(scene, rows, xyz), margin) for _, rows, xyz in wanted]
    for start, block in numbered_blocks(content, COLUMNS.union(looks)) if wanted else ():
        numbered = block | {"row": np.arange(start, start + length(block))}
        points, axes = own_points(scene, numbered, scene.valid(block["xyz"]))
        if not length(points):
            continue
        low, high = axes.min(axis=1), axes.max(axis=1)
        for gathering, (_, rows, _) in zip(gatherings, wanted, strict=True):
            if gathering.reaches(low, high):
                marked = np.zeros(length(points), bool)
                here = rows[(rows >= start) & (rows < start + length(block))]
                marked[np.searchsorted(points["row"], here)] = True
                gathering.add(points, axes, marked)
    made = [gathering.finish() for gathering in gatherings]
    return [
        replace(candidate, facts=candidate.facts | facts | {"looks": looks}, points=_packed(points))
        for (candidate, _, _), (facts, points) in zip(wanted, made, strict=True)
    ]


def _packed(points: Block) -> Block:
    """Looks as bytes, and zeros for those that it lacks, since a list is stored as one table."""
    packed = dict(points)
    for name, shape in _LOOKS.items():
        values = points.get(name, np.zeros((length(points), *shape)))
        values = np.nan_to_num(values.astype(np.float64), posinf=0).clip(0)
        packed[name] = np.rint(values * 255 / (values.max() or 1)).astype(np.uint8)
    return packed


def _measured(scene: Scene, rows: Array, xyz: Array) -> Array:
    same = np.zeros(len(rows), np.int64)
    each = measures.of_points(scene.in_metres(xyz).astype(np.float64), same, rows, 0)
    return measures.combined(each, same, 1)[0]


def surroundings(scene: Scene, lead: Candidate) -> Excerpt:
    facts, points = lead.facts, lead.points
    assert scene.units
    return Excerpt(
        scene.name,
        facts["frame"],
        {"xyz": coordinates(facts, points), **{n: points[n] for n in ("label", *facts["looks"])}},
        centre=tuple(facts["centre"]),
        marked=points["marked"] > 0,
        thinned_from=facts["points_in_box"] if was_thinned(facts, points) else None,
        scan=scene.scan,
        units=scene.units,
    )


def sample_of(scene: Scene, content: Content) -> Block:
    """Valid points, evenly spaced among the rows. Of a huge frame, among those of its start."""
    block = next(content.blocks(COLUMNS))
    rows = np.flatnonzero(scene.valid(block["xyz"]))
    rows = rows[:: len(rows) // _MOST_OF_A_FRAME + 1]
    return {"xyz": block["xyz"][rows].astype(np.float64), "label": block["label"][rows]}


def whole_frame(scene: Scene, spoiled: Candidate) -> Excerpt:
    assert scene.units
    total = spoiled.facts["valid"]
    return Excerpt(
        scene.name,
        spoiled.facts["frame"],
        spoiled.points,
        thinned_from=total if total > length(spoiled.points) else None,
        scan=scene.scan,
        units=scene.units,
    )
