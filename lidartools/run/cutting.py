"""From frames to patches: which frames are one map, and what each patch is called."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, log, plural
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Header, Source
from lidartools.ops import boxes
from lidartools.ops.margins import MARGIN
from lidartools.ops.operation import need_points, without_layers
from lidartools.ops.tile import scenes as inheriting
from lidartools.ops.tile.grid import Grid
from lidartools.run.cpus import usable_cpus
from lidartools.run.patches import Patch, PatchContent, SortedFrame, gather, sort_frame
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.sources.joining import join_headers
from lidartools.store.spool import Spool

#: Sorting a block takes a few hundred megabytes.
_BLOCKS_AT_ONCE = 3
#: A patch with less than this share of the usual one's points is worth a word.
_SLIVER = 0.01


@dataclass(frozen=True)
class Cutting:
    grid: Grid
    #: Whether each scene is cut on its own. None leaves it to the evidence.
    apart: bool | None = None
    min_points: int = 1

    def __post_init__(self) -> None:
        if self.min_points < 1:
            raise UsageError("--min-points takes a number from 1 up")


def cut_into_patches(source: Source, cutting: Cutting, threads: int | None) -> Source:
    """Read all the frames now. Each patch is a scene of one frame."""
    spool = Spool()
    header, frames = _sort_all(source, cutting, spool, threads)
    if cutting.apart is None:
        _refuse_stacked(frames)
    patches: list[Frame] = []
    counts: list[int] = []
    for prefix, members in _maps(frames, cutting).items():
        found = gather([block for frame in members for block in frame.blocks], cutting.grid)
        counts += [patch.own_count for patch in found]
        cutting.grid.check_count(len(counts))
        first = members[0].frame
        shared: dict[str, Any] = {
            "source": inheriting.common_source([member.frame.scene for member in members]),
            "split": first.split or first.scene.split,
        }
        for patch in found:
            if patch.own_count >= cutting.min_points:
                name = prefix + cutting.grid.name(patch.square)
                patches.append(_as_frame(patch, spool, header, name=name, **shared))
    _report(np.array(counts), sum(frame.unplaced for frame in frames), cutting)
    return Source(header, patches).noting(f"tile {cutting}")


def _sort_all(
    source: Source, cutting: Cutting, spool: Spool, threads: int | None
) -> tuple[Header, list[SortedFrame]]:
    headers: list[Header] = []
    frames: list[SortedFrame] = []
    scenes: dict[str, Scene] = {}
    seen: set[str] = set()
    work = partial(sort_frame, cutting.grid, spool)
    threads = min(threads or usable_cpus(), _BLOCKS_AT_ONCE)
    for part in source.each(without_layers).parts():
        _check_part(part, seen)
        scenes |= {f.scene.name: f.scene for f in part.frames if not _is_apart(f.scene, cutting)}
        if scenes:
            inheriting.check_one_map(list(scenes.values()))
        headers.append(part.header)
        with Progress(len(part.frames)) as progress:
            frames += map_frames(part.frames, work, threads, progress)
    header = join_headers(headers)
    columns = {name: column for name, column in header.columns.items() if name != MARGIN.name}
    return replace(
        header,
        double=header.double or any(f.frame.place().pose is not None for f in frames),
        layers={},
        columns=columns | ({MARGIN.name: MARGIN} if cutting.grid.overlap else {}),
        digests=source.header.digests,
        continues=False,
    ), frames


def _check_part(part: Source, seen: set[str]) -> None:
    """Refuse what can be refused before any point is read. `seen` collects the scenes' names."""
    if part.header.shard and part.header.shard.count > 1:
        raise UsageError(
            "a patch may need points of any file, and the input is a shard. "
            "Give --shard to tile itself, or merge the shards first."
        )
    for name in set[str]().union(*{frame.columns for frame in part.frames}):
        part.header.column(name)  # Refuses a column on whose type the files disagree.
    for frame in part.frames:
        need_points(frame)
        frame.scene.in_metres(np.zeros(3))  # Refuses degrees.
        if frame.scene.scan and frame.scene.name in seen and frame.place().pose is None:
            raise DataError(
                f"{frame.key} is a scan with no pose, so it has no place in a map. "
                "Give --poses, or pipe the scans through `lidartools register` first."
            )
        seen.add(frame.scene.name)


def _is_apart(scene: Scene, cutting: Cutting) -> bool:
    """Without a CRS, each drive has a world of its own."""
    return scene.scan and not scene.crs if cutting.apart is None else cutting.apart


def _maps(frames: list[SortedFrame], cutting: Cutting) -> dict[str, list[SortedFrame]]:
    """The frames that are cut together, by what goes before their patches' names.

    A dataset's splits are never joined, since a patch would then be in two.
    """
    divided = len({f.frame.split or f.frame.scene.split for f in frames}) > 1
    maps: dict[str, list[SortedFrame]] = {}
    for member in frames:
        frame = member.frame
        if _is_apart(frame.scene, cutting):
            folders = [frame.split if divided else None, frame.scene.name]
        else:
            folders = [frame.split or frame.scene.split if divided else None]
        maps.setdefault("".join(f"{name}/" for name in folders if name), []).append(member)
    return maps


def _refuse_stacked(frames: list[SortedFrame]) -> None:
    """Rooms or stations that each start at an origin of their own would be merged into one."""
    extents: dict[str, list[Array]] = {}
    for member in frames:
        scene = member.frame.scene
        if not (scene.crs or scene.scan):
            extents.setdefault(scene.name, []).append(member.box)
    local = np.array([boxes.around(np.array(own)) for own in extents.values()]).reshape(-1, 4)
    local = local[boxes.near_origin(local)]
    # Two clouds of one place are commonly two passes over it.
    if len(local) > 2 and boxes.are_stacked(local):
        one, other, *_ = extents
        raise DataError(
            f"{one}, {other} and others have no CRS, and lie on top of each other near (0, 0), "
            "so each may have coordinates of its own. Give --apart to cut each on its own, or "
            "--together if they are one map."
        )


def _as_frame(patch: Patch, spool: Spool, header: Header, **facts: Any) -> Frame:
    content, frames = PatchContent(patch, spool, header), patch.frames
    scene = replace(inheriting.patch_scene(frames, content.bounds), **facts)
    columns = frozenset[str]().union(*{frame.columns for frame in frames})
    margin = header.columns.keys() & {MARGIN.name}
    return Frame(scene, "0", columns | margin, lambda: content)


def _report(counts: Array, unplaced: int, cutting: Cutting) -> None:
    if not len(counts):
        raise DataError("the source holds no points with a position, so there is nothing to cut")
    kept, few = counts[counts >= cutting.min_points], counts[counts < cutting.min_points]
    if not len(kept):
        raise DataError(
            f"the fullest patch has {plural(counts.max(), 'point')}. Lower --min-points."
        )
    usual = int(np.median(kept))
    log.info(
        "cut %s into %s of %g m, with a median of %s",
        plural(kept.sum(), "point"), plural(len(kept), "patch"), cutting.grid.size,
        plural(usual, "point"),
    )  # fmt: skip
    if len(few):
        log.info(
            "--min-points left out %s in %s", plural(few.sum(), "point"), plural(len(few), "patch")
        )
    elif len(slivers := kept[kept < _SLIVER * usual]):
        log.info(
            "slivers at the edges: %s, which --min-points %d would leave out",
            plural(len(slivers), "patch"), slivers.max() + 1,
        )  # fmt: skip
    if unplaced:
        log.warning("in no patch, as they have no position: %s", plural(unplaced, "point"))
