"""What a source holds: counts, bounds and raw ids. It needs no kernel, so it starts quickly."""

from collections import Counter
from typing import Any

import numpy as np

from lidartools.core.columns import in_order
from lidartools.core.content import Array, Content, length
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_ID
from lidartools.core.poses import transform
from lidartools.core.source import Header
from lidartools.core.tally import (
    FrameTally,
    SceneTally,
    Summary,
    Tally,
    total,
    total_counts,
    total_rows,
)
from lidartools.kernels.arrays import records
from lidartools.ops.summaries import summarise_sources

_COUNTED = ("raw_label", "ring")
_FOLD = 512


class Info:
    kind = "info"

    def __init__(self, layers: dict[str, Any]) -> None:
        self.settings: dict[str, Any] = {}
        #: The columns of the frames seen so far.
        self.columns: set[str] = set()
        self._totals = [name for name in layers if name.endswith("_totals")]

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        self.columns |= frame.columns
        pose = frame.place().pose
        move = pose if frame.scene.extras.get("bounds_in_world") else None
        low, high = np.full(3, np.inf), np.full(3, -np.inf)
        points = finite = 0
        counts: dict[str, list[tuple[Array, Array]]] = {}
        columns = frame.columns & {"xyz", *_COUNTED}
        for block in content.blocks(columns) if columns else ():
            points += length(block)
            if "xyz" in block:
                xyz = block["xyz"] if move is None else transform(move, block["xyz"])
                count, block_low, block_high = bounds(xyz)
                finite += count
                low, high = np.minimum(low, block_low), np.maximum(high, block_high)
            for name in columns - {"xyz"}:
                ids = block[name]
                if name == "raw_label" and ids.min(initial=0) == NO_ID:
                    ids = ids[ids != NO_ID]
                counts.setdefault(name, []).append(count_ids(ids))
        sums = {"points": points, "finite_points": finite, "posed_frames": pose is not None}
        for layer in self._totals:
            sums |= {f"{layer}.{name}": int(n) for name, n in content.layer(layer).items()}
        joined = {
            name: tuple(map(np.concatenate, zip(*found, strict=True)))
            for name, found in counts.items()
        }
        return FrameTally(
            sums={name: np.array(n, np.int64) for name, n in sums.items()},
            counts=joined,  # type: ignore[arg-type]
            rows={"bounds": np.array([low, high])},
        )


def bounds(xyz: Array) -> tuple[int, Array, Array]:
    """How many points are finite, and their least and greatest coordinates."""
    low, high = _extremes(xyz)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        xyz = xyz[np.isfinite(xyz).all(axis=1)]
        low, high = _extremes(xyz)
    return len(xyz), low, high


def _extremes(xyz: Array) -> tuple[Array, Array]:
    # NumPy reduces long rows a hundred times faster than rows of three.
    rows = records(xyz)
    whole = len(rows) - len(rows) % _FOLD
    folded = rows[:whole].reshape(-1, _FOLD * rows.shape[1])
    low, high = (
        reduce(
            np.concatenate([reduce(folded, 0, initial=start).reshape(_FOLD, -1), rows[whole:]])
            .T[:3]
            .copy(),
            1,
        )
        for reduce, start in ((np.minimum.reduce, np.inf), (np.maximum.reduce, -np.inf))
    )
    return low, high


def count_ids(ids: Array) -> tuple[Array, Array]:
    """The distinct values and how often each occurs. Ids come in runs, so count those."""
    ends = np.append(np.flatnonzero(ids[1:] != ids[:-1]), len(ids) - 1)[: len(ids)]
    values, lengths = ids[ends].astype(np.int64), np.diff(ends, prepend=-1)
    if len(values) and 0 <= values.min() <= values.max() < 2**16:
        sums = np.bincount(values, lengths)
        return np.flatnonzero(sums), sums[sums > 0].astype(np.int64)
    distinct, position = np.unique(values, return_inverse=True)
    return distinct, np.bincount(position, lengths).astype(np.int64)


def summarise(tally: Tally) -> Summary:
    parts = list(tally.scenes.values())
    header = tally.header
    summary: Summary = {
        "kind": "frames",
        "info": True,
        "scenes": list(tally.scenes),
        **_counts(parts),
        "label_set": header.label_set.name,
        "sources": summarise_sources(tally),
        "layers": {name: settings for name, settings in header.layers.items() if settings},
        "commands": list(header.commands[:-1]),
        "by_scene": {part.scene.name: {**_counts([part]), **_facts(part)} for part in parts},
    }
    if parts:
        summary["columns"] = in_order(tally.remarks["columns"], header.columns)
        totals = {name: int(total(parts, name)) for name in parts[0].sums if "." in name}
        summary["layer_totals"] = totals
    for name in _COUNTED:
        ids, counts = total_counts(parts, name)
        summary[f"{name}s"] = dict(zip(map(str, ids.tolist()), counts.tolist(), strict=True))
    summary["raw_label_names"] = _id_names(parts, summary["raw_labels"])
    return summary


def _counts(parts: list[SceneTally]) -> Summary:
    corners = total_rows(parts, "bounds") if parts else np.full((1, 2, 3), np.inf)
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    known = np.isfinite(low).all()
    return {
        "frames": sum(len(part.frames) for part in parts),
        **{name: int(total(parts, name)) for name in ("points", "finite_points", "posed_frames")},
        "min": low.tolist() if known else None,
        "max": high.tolist() if known else None,
    }


def _facts(part: SceneTally) -> Summary:
    scene = part.scene
    return {
        "source": scene.source.name,
        "split": scene.split,
        "sensor": scene.sensor.name if scene.sensor else "unknown" if scene.scan else None,
        "intensity_scale": scene.intensity_scale,
        "metres_per_unit": scene.units and list(scene.units),
        "crs": scene.crs,
    }


def _id_names(parts: list[SceneTally], ids: dict[str, int]) -> dict[str, str | None]:
    """What each id is called, or None if a label set does not know it."""
    label_sets = {part.scene.source.name: part.scene.source.label_set for part in parts}
    known = [label_set for label_set in label_sets.values() if not label_set.inferred]
    names: dict[str, str | None] = {}
    for key in ids if known else ():
        found = Counter(
            (s.names_of(int(key)) or ["ignored"])[0] for s in known if int(key) in s.ids
        )
        names[key] = " / ".join(found) or None
    return names


def about_result(summary: Summary, header: Header) -> Summary:
    total = summary.get("total", summary)
    known: Summary = {
        key: summary[key]
        for key in ("label_set", "classes", "sources", "tags", "shard")
        if key in summary
    }
    return {
        "kind": summary["kind"],
        "info": True,
        "scenes": list(summary.get("scenes", ())),
        "frames": total.get("frames"),
        "points": total.get("all_points", total.get("labelled_points", total.get("points"))),
        **known,
        "commands": list(header.commands),
    }
