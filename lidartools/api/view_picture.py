"""The picture of `view`: one scan, or all the tiles of a map."""

import math

import numpy as np

from lidartools.core.content import Array, Block, concatenate
from lidartools.core.crs import crs_name
from lidartools.core.errors import listed, log, plural
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.ops.view import snapshot
from lidartools.ops.view.gathering import Gathering, Position, Share, bounds_of, metres_per_unit
from lidartools.ops.view.ground import holder_of, is_map, same_ground, spelt
from lidartools.ops.view.mosaic import mosaic_of, strays_among
from lidartools.ops.view.values import check_color, columns_for, usual_color, values_of
from lidartools.render.figures import frame as frame_figures
from lidartools.render.figures import mosaic as mosaic_figures
from lidartools.render.figures import sheet
from lidartools.render.figures.panel import Panel
from lidartools.run.gather import gather

#: Two for each cell of the finest mosaic.
_MAP_POINTS = 4_000_000
#: Metres drawn about a place on a map, unless the user says.
_MAP_REACH = 30.0
#: Frames that fill less of their common bounds than this are specks in the picture.
_LEAST_FILLED = 0.002


def picture(
    source: Source,
    format: str,
    color: str | None,
    at: Position | None,
    reach: float | None,
    project: bool,
) -> bytes:
    """`project` makes a range image with the scene's sensor, even where one is stored."""
    first, header = source.frames[0], source.header
    color = color or usual_color(source.frames)
    for frame in source.frames:
        check_color(color, frame)
    caption = ["Synthetic data"] if first.scene.source.synthetic else []

    if not is_map(first.scene):
        shot = snapshot.take(first, header, color, project, at, reach)
        panels = [frame_figures.from_above(shot, header.label_set)]
        return sheet.save(panels + frame_figures.layers(shot, header.label_set), format, caption)

    panel, sentences = _map(source, color, at, reach)
    panels = [panel]
    if header.layers.keys() & {"range_image", *snapshot.LAYERS}:
        shot = snapshot.take(first, header, color, project, None, None)
        panels += frame_figures.layers(shot, header.label_set)
        sentences += [f"The layers are those of {first.key}."] if len(source.frames) > 1 else []
    return sheet.save(panels, format, caption + sentences)


def _map(
    source: Source, color: str, at: Position | None, reach: float | None
) -> tuple[Panel, list[str]]:
    """The mosaic, and sentences on what it shows."""
    if at:
        reach = reach or _MAP_REACH
        shares = _gather([f for f in source.frames if is_map(f.scene)], color, at, reach)
        holder = holder_of(shares, at).frame
        frames = same_ground(source.frames, holder)
        keys = {frame.key for frame in frames}
        shares = [share for share in shares if share.frame.key in keys]
        centre: Position | None = at
        sentences = [f"The ring is at {spelt(at)}, in {holder.key}."]
    else:
        frames = same_ground(source.frames)
        centre = _middle(frames) if reach else None
        shares = _gather(frames, color, centre, reach or math.inf)
        sentences = [] if reach else _warn_of_specks(shares)
    sentences += _warn_of_left_out(source.frames, frames)

    scene = next((frame.scene for frame in frames if frame.scene.crs), frames[0].scene)
    units = metres_per_unit(scene, bounds_of(shares)[:, 1].mean())
    points = concatenate([block for share in shares for block in share.blocks])
    if centre and reach:
        window = _about(centre, reach, units)
    else:
        if (strays := strays_among(points["xyz"])).any():
            place = spelt(tuple(points["xyz"][strays][0]))
            sentences += _warned(f"Points far from all the rest are left out, as at {place}.")
            points = {name: values[~strays] for name, values in points.items()}
        window = _around(points["xyz"], units)
    mosaic = mosaic_of(points["xyz"], window, units)
    drawn = [share.frame.key for share in shares if share.count]
    name = drawn[0] if len(drawn) == 1 else plural(len(drawn), "tile")
    panel = mosaic_figures.figure(name, color, mosaic, points, scene, source.header.label_set, at)
    system = f"{crs_name(scene.crs)}, north up. " if scene.crs else ""
    return panel, [f"{system}The highest point colours each {mosaic.cell:.2g} m cell.", *sentences]


def _gather(frames: list[Frame], color: str, centre: Position | None, reach: float) -> list[Share]:
    def keep(frame: Frame, block: Block) -> Block:
        return {"xyz": block["xyz"], "value": values_of(color, frame, block)}

    return gather(frames, Gathering(_MAP_POINTS, lambda _: columns_for(color), keep, centre, reach))


def _middle(frames: list[Frame]) -> Position:
    """The stated --origin, or else the middle of the map."""
    if origin := frames[0].scene.origin:
        return origin
    x, y = bounds_of(gather(frames, Gathering(1, lambda _: ()))).mean(axis=0)
    return float(x), float(y), 0.0


def _about(centre: Position, reach: float, units: Position) -> Array:
    return np.array(centre[:2]) + np.outer([-reach, reach], np.reciprocal(units[:2]))


def _around(xyz: Array, units: Position) -> Array:
    bounds = np.array([[xyz[:, axis].min(), xyz[:, axis].max()] for axis in (0, 1)], float).T
    # Points in one row, or at one place, still need some ground to be drawn on.
    sides = (bounds[1] - bounds[0]) * units[:2]
    lacking = np.maximum((sides.max() / 20 or 1.0) - sides, 0) / units[:2]
    return bounds + np.outer([-0.5, 0.5], lacking)


def _warn_of_specks(shares: list[Share]) -> list[str]:
    filled = sum(np.prod(np.diff(share.bounds, axis=0)) for share in shares if share.total)
    if filled >= _LEAST_FILLED * np.prod(np.diff(bounds_of(shares), axis=0)):
        return []
    return _warned("The tiles lie far apart. Choose some with --scenes, or a place with --at.")


def _warn_of_left_out(selected: list[Frame], drawn: list[Frame]) -> list[str]:
    keys = {frame.key for frame in drawn}
    others = [frame.key for frame in selected if frame.key not in keys]
    if not others:
        return []
    return _warned(
        f"Left out, as they have coordinates of their own or another CRS: {listed(others, 3)}. "
        "Draw them with --scenes."
    )


def _warned(sentence: str) -> list[str]:
    log.warning("%s", sentence)
    return [sentence]
