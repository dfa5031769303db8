"""Results in HDF5: the summary as JSON and, where there is one, the tally behind it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.source import Header
from lidartools.core.tally import FrameTally, Summary, Tally, total_rows
from lidartools.store.best import read_best, write_best
from lidartools.store.checked import write_array, write_texts
from lidartools.store.file import VERSION_1_COLUMNS, Stored, creating, seal


def write_result(path: Path, summary: Summary, header: Header, tally: Tally | None) -> None:
    with creating(path) as file:
        write_texts(file, "summary", [json.dumps(summary)])
        if tally is None:
            seal(file, summary["kind"], header)
            return
        _write_tally(file, tally)
        write_best(file, tally.best)
        remarks = {name: sorted(items) for name, items in tally.remarks.items()}
        scenes = [part.scene for part in tally.scenes.values()]
        record: dict[str, Any] = {"settings": tally.settings, "remarks": remarks}
        seal(file, tally.kind, header, scenes, least_version=_least_version(tally), **record)


def _least_version(tally: Tally) -> int:
    """Readers of version 2 would merge shards without their best-of lists or unmatched points."""
    names = {name for part in tally.scenes.values() for name in part.counts}
    is_new = tally.best or not names.isdisjoint({"unmatched", "other_unmatched"})
    return 3 if tally.header.shard and is_new else 1


def _write_tally(file: Any, tally: Tally) -> None:
    parts = list(tally.scenes.values())
    write_texts(file, "frames/scene", [part.scene.name for part in parts for _ in part.frames])
    write_texts(file, "frames/name", [name for part in parts for name in part.frames])
    for name in parts[0].sums if parts else ():
        # Shards of an earlier release lack the sums that came later.
        if all(name in part.sums for part in parts):
            write_array(file, f"sums/{name}", np.array([part.sums[name] for part in parts]))
    for name in parts[0].batches if parts else ():
        write_array(file, f"rows/{name}", total_rows(parts, name))
    for name in sorted({name for part in parts for name in part.counts}):
        triples = []
        for number, part in enumerate(parts):
            if name in part.counts:
                keys, counts = part.counts[name].totals()
                triples.append(np.column_stack([np.full_like(keys, number), keys, counts]))
        write_array(file, f"counts/{name}", np.concatenate(triples))


def read_summary(stored: Stored) -> Summary:
    return json.loads(stored.array("summary")[0])


def has_tally(stored: Stored) -> bool:
    return "settings" in stored.record


def read_tally(stored: Stored) -> Tally:
    remarks = {name: set(items) for name, items in stored.record["remarks"].items()}
    tally = Tally(stored.kind, stored.header, stored.record["settings"], remarks=remarks)
    tally.best.update(read_best(stored))
    sums, rows, counts = (
        {name: stored.array(f"{group}/{name}") for name in stored.members(group)}
        for group in ("sums", "rows", "counts")
    )
    if "has" in sums:
        counted = zip(VERSION_1_COLUMNS, sums.pop("has").sum(axis=0), strict=True)
        remarks["columns"] = {name for name, frames in counted if frames}
    names: dict[str, list[str]] = {}
    for scene_name, name in zip(*map(stored.texts, ("frames/scene", "frames/name")), strict=True):
        names.setdefault(scene_name, []).append(name)

    start = 0
    for number, scene in enumerate(stored.scenes.values()):
        stop = start + len(names[scene.name])
        part = FrameTally(
            sums={name: values[number] for name, values in sums.items()},
            rows={name: values[start:stop] for name, values in rows.items()},
        )
        for name, triples in counts.items():
            first, last = np.searchsorted(triples[:, 0], [number, number + 1])
            part.counts[name] = (triples[first:last, 1], triples[first:last, 2])
        tally.of(scene).add(names[scene.name], part, batched=True)
        start = stop
    return tally
