"""What a source or a result holds."""

from collections import Counter
from typing import cast

import numpy as np

from lidartools.core.columns import in_order
from lidartools.core.source import Header
from lidartools.core.tally import SceneTally, Tally, total, total_counts, total_rows
from lidartools.ops.info.shape import (
    AboutFrames,
    AboutResult,
    AnyResult,
    Extent,
    Quoted,
    SceneFacts,
)
from lidartools.ops.summaries import basis_of


def summarise(tally: Tally) -> AboutFrames:
    parts, header = list(tally.scenes.values()), tally.header
    columns = in_order(tally.remarks.get("columns", ()), header.columns)
    raw_labels = _id_counts(parts, "raw_label")
    layer_sums = [name for name in parts[0].sums if "." in name] if parts else []
    return {
        "kind": "frames",
        "info": True,
        "scenes": list(tally.scenes),
        **_extent(parts),
        "label_set": header.label_set.name,
        **basis_of(tally),
        "layers": {name: settings for name, settings in header.layers.items() if settings},
        "commands": list(header.commands[:-1]),
        "by_scene": {part.scene.name: _facts(part) for part in parts},
        "columns": columns,
        "column_types": {name: _type_of(name, header) for name in columns},
        "layer_totals": {name: int(total(parts, name)) for name in layer_sums},
        "raw_labels": raw_labels,
        "rings": _id_counts(parts, "ring"),
        "raw_label_names": _id_names(parts, raw_labels),
    }


def _type_of(name: str, header: Header) -> str:
    column = header.columns.get(name) or header.column(name)
    return column.conflict or column.type


def _id_counts(parts: list[SceneTally], name: str) -> dict[str, int]:
    ids, counts = total_counts(parts, name)
    return dict(zip(map(str, ids.tolist()), counts.tolist(), strict=True))


def _extent(parts: list[SceneTally]) -> Extent:
    corners = total_rows(parts, "bounds") if parts else np.full((1, 2, 3), np.inf)
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    known = np.isfinite(low).all()
    return {
        "frames": sum(len(part.frames) for part in parts),
        "points": int(total(parts, "points")),
        "finite_points": int(total(parts, "finite_points")),
        "withheld_points": sum(n for flag, n in _id_counts(parts, "withheld").items() if int(flag)),
        "posed_frames": int(total(parts, "posed_frames")),
        "min": low.tolist() if known else None,
        "max": high.tolist() if known else None,
    }


def _facts(part: SceneTally) -> SceneFacts:
    scene = part.scene
    unnamed = "unknown" if scene.scan else None
    return {
        **_extent([part]),
        "source": scene.source.name,
        "split": scene.split,
        "sensor": scene.sensor.name if scene.sensor else unnamed,
        "intensity_scale": scene.intensity_scale,
        "metres_per_unit": list(scene.units) if scene.units else None,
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


def about_result(summary: AnyResult, header: Header) -> AboutResult:
    counts = summary.get("total", summary)
    quoted = {key: value for key, value in summary.items() if key in Quoted.__annotations__}
    return {
        "kind": summary["kind"],
        "info": True,
        "scenes": list(summary.get("scenes", [])),
        "frames": counts.get("frames"),
        "points": counts.get("all_points", counts.get("labelled_points", counts.get("points"))),
        **cast(Quoted, quoted),
        "commands": list(header.commands),
    }
