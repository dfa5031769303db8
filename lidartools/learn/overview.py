"""Which columns of some frames a model can use, and how far apart their points are."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Block, Content, concatenate
from lidartools.core.errors import log
from lidartools.core.frame import Frame
from lidartools.learn import channels, domain
from lidartools.learn.contents import Contents, lacking, weighted_median
from lidartools.learn.model import SPACINGS, Overview
from lidartools.ops.operation import need_points
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames

#: About this many points of all the frames show what each channel's values are like.
_SAMPLED = 2**16
#: So few colours are a palette, which is likely to show the labels and so to give them away.
_PALETTE = 64


class _Found(NamedTuple):
    """What is kept of a frame's `Contents`."""

    key: str
    points: int
    density: float | None
    ranges: dict[str, tuple[float, float]]
    empty: set[str]
    sample: Block
    measures: dict[str, float]


def overview_of(frames: list[Frame], wanted: Collection[str], threads: int) -> Overview:
    """Of the `wanted` columns, those that every frame has and that say something are usable.

    This reads no labels, and no points of scans that have just `xyz` and `intensity`.
    """
    for frame in frames:
        need_points(frame)
    columns = [name for name in wanted if name == "xyz" or _all_have(frames, name)]
    maps = not any(frame.scene.scan for frame in frames)
    judged = [name for name in columns if name in channels.COLUMNS or (maps and name != "xyz")]
    found = _read(frames, columns, threads) if maps or judged else []
    if not found:
        return Overview(tuple(name for name in columns if name not in judged))

    sample = concatenate([frame.sample for frame in found])
    columns = [name for name in columns if name not in judged or _informs(name, found, sample)]
    kept = {*columns, *channels.names_from(columns)}
    return Overview(
        tuple(columns),
        _spacing(found) if maps else None,
        sum(frame.points for frame in found),
        {name: values for name, values in sample.items() if name in kept},
        [frame.measures for frame in found],
    )


def _all_have(frames: list[Frame], column: str) -> bool:
    lacks = [lack for frame in frames if (lack := lacking(frame, column))]
    if lacks and (column == "intensity" or len(lacks) < len(frames)):
        log.warning("%s, so the model will not use %s", lacks[0], column)
    return not lacks


def _read(frames: list[Frame], columns: list[str], threads: int) -> list[_Found]:
    read = partial(_read_frame, channels.spellings(columns), _SAMPLED // max(len(frames), 1) + 1)
    with Progress(len(frames)) as progress:
        return [found for found in map_frames(frames, read, threads, progress) if found.points]


def _read_frame(columns: frozenset[str], sampled: int, frame: Frame, content: Content) -> _Found:
    contents = Contents(frame.scene)
    for block in hiding_withheld(frame, content).blocks(columns & frame.columns):
        contents.add(block)
    sample = {name: values[:sampled].copy() for name, values in contents.sample.items()}
    return _Found(
        frame.key, contents.points, contents.density, contents.ranges, contents.empty, sample,
        domain.measures_of_map(frame.scene, contents),
    )  # fmt: skip


def _informs(column: str, found: list[_Found], sample: Block) -> bool:
    ends = {end for frame in found for end in frame.ranges[column]}
    if len(ends) == 1:
        return False
    if empty := [frame.key for frame in found if column in frame.empty]:
        log.warning("%s has only zeros for %s, so the model will not use it", empty[0], column)
        return False
    if column == "rgb":
        colours = np.column_stack([sample[name] for name in channels.names_from({"rgb"})])
        if len(np.unique(colours, axis=0)) <= _PALETTE:
            log.warning("rgb has so few colours that it may show the labels, and will not be used")
            return False
    return True


def _spacing(found: list[_Found]) -> float:
    """The one of `SPACINGS` that is nearest in ratio to the spacing about the median point."""
    densities, points = np.array([(frame.density, frame.points) for frame in found]).T
    spacing = weighted_median(densities, points) ** -0.5
    return min(SPACINGS, key=lambda size: abs(np.log(size / spacing)))
