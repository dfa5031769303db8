"""The 3D page of `view`."""

import math
from typing import Any

import numpy as np

from lidartools.core.errors import DataError, listed, log, plural, printable
from lidartools.core.excerpt import Excerpt
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.ops.view.excerpts import excerpt_of, with_likeliest
from lidartools.ops.view.gathering import Gathering, Position, Share
from lidartools.ops.view.ground import holder_of, is_map, same_ground, spelt
from lidartools.ops.view.values import check_color, columns_for, usual_color
from lidartools.render.viewer.packing import pack
from lidartools.render.viewer.page import whole_page
from lidartools.run.gather import gather

#: With more scans than this, the default budget would leave too little of each to be seen.
MOST_FRAMES = 100
_WIDEST_COLUMN = 16
#: Chromium's strings end at 512 MiB.
_MOST_BYTES = 500_000_000


def page(
    source: Source, color: str | None, at: Position | None, reach: float | None, budget: int
) -> bytes:
    frames = source.frames
    if color:
        _check_color(color, frames)
    elif all("label" in frame.columns for frame in frames):
        color = usual_color(frames)
    all_maps = all(is_map(frame.scene) for frame in frames)
    one_map = all_maps and len(frames) > 1 and len(same_ground(frames)) == len(frames)
    chosen = frames if one_map or (all_maps and at) else _spread(frames, MOST_FRAMES)
    left_out = _unfit_columns(source.header, one_map)
    gathering = Gathering(
        budget, lambda frame: frame.columns - left_out, lambda _, block: with_likeliest(block), at
    )
    shares = gather(chosen, gathering)

    holder = holder_of(shares, at) if at else None
    where = f", in {holder.frame.key}" if holder and all_maps else ""
    caption = f"The ring is at {spelt(at)}{where}." if at else ""
    notes = _notes(shares, len(frames), budget, at, left_out)
    settings: dict[str, Any] = {"color": color, "reach": reach, "first": 0, "notes": notes}
    if one_map:
        excerpts = [excerpt_of(shares, at, caption)]
        settings["tiles"] = _tiles(shares, holder)
    else:
        # Every scan has the place, relative to its sensor. Of separate maps, one has it.
        centred = [share is holder or not all_maps for share in shares]
        settings["first"] = centred.index(True) if at else 0
        excerpts = [
            excerpt_of([share], at, caption) if is_centred else excerpt_of([share], None)
            for share, is_centred in zip(shares, centred, strict=True)
        ]
    return _as_html(source, excerpts, settings)


def _as_html(source: Source, excerpts: list[Excerpt], settings: dict[str, Any]) -> bytes:
    first = source.frames[0]
    title = first.key if len(source.frames) == 1 else first.scene.source.name
    classes = [(entry.name, entry.color) for entry in source.header.label_set.classes]
    records = [pack(excerpt, classes) for excerpt in excerpts]
    content = whole_page(title, records, settings=settings).encode()
    if len(content) > _MOST_BYTES:
        raise DataError(
            f"the page would be {len(content) / 1e6:,.0f} MB, past the {_MOST_BYTES / 1e6:.0f} MB "
            "that a browser can open. Lower --max-points."
        )
    return content


def _unfit_columns(header: Header, joined: bool) -> set[str]:
    """Long vectors, such as features, and in frames that are `joined` those of clashing types."""
    return {
        name
        for name, column in header.columns.items()
        if math.prod(column.shape) > _WIDEST_COLUMN or (joined and column.conflict)
    }


def _check_color(color: str, frames: list[Frame]) -> None:
    """It is enough that one frame can be coloured so."""
    able = (frame for frame in frames if frame.columns.issuperset(columns_for(color)))
    frame = next(able, frames[0])
    check_color(color, frame)
    if color == "range":
        frame.scene.from_sensor(np.zeros(3))


def _spread(frames: list[Frame], most: int) -> list[Frame]:
    positions = np.linspace(0, len(frames) - 1, min(most, len(frames)))
    return [frames[round(position)] for position in positions]


def _notes(
    shares: list[Share], selected: int, budget: int, at: Position | None, left_out: set[str]
) -> list[str]:
    """What the page lacks, which is said in the terminal too."""
    notes = []
    if len(shares) < selected:
        notes.append(
            f"The page holds {len(shares)} of the {selected:,} selected frames, evenly spaced. "
            "Choose others with --scenes or --frames."
        )
    total = sum(share.total for share in shares)
    if total > budget:
        how = "thinned with distance from the ring" if at else "thinned evenly"
        notes.append(
            f"The page holds {budget:,} of {plural(total, 'point')}, {how}. "
            "For more detail, select fewer frames or raise --max-points."
        )
    if left_out:
        notes.append(
            f"The page leaves out {listed(sorted(left_out))}: a column must have one type in all "
            f"tiles, and at most {_WIDEST_COLUMN} values for a point."
        )
    for note in notes:
        log.info("%s", note)
    if any(share.frame.scene.source.synthetic for share in shares):
        notes.insert(0, "Synthetic data.")
    return list(map(printable, notes))


def _tiles(shares: list[Share], holder: Share | None) -> list[dict[str, Any]]:
    """The stretches of a map's one record that the page steps through: all, and then each tile."""

    def stretch(title: str, start: int, some: list[Share]) -> dict[str, Any]:
        count, total = sum(share.count for share in some), sum(share.total for share in some)
        common = frozenset.intersection(*(share.frame.columns for share in some))
        found = {
            "title": printable(title),
            "start": start,
            "count": count,
            "thinnedFrom": total if total > count else None,
            "columnNames": sorted(map(printable, common)),
        }
        has_place = any(share is holder for share in some)
        return found if has_place else found | {"centre": None, "caption": ""}

    tiles, start = [stretch(f"All {len(shares):,} tiles", 0, shares)], 0
    for share in shares:
        tiles.append(stretch(share.frame.key, start, [share]))
        start += share.count
    return tiles
