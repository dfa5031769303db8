"""A tally's best-of lists in HDF5: a JSON record for each, and the points of all its candidates."""

import json
from typing import Any

import numpy as np

from lidartools.core.best import Best, Candidate
from lidartools.core.content import concatenate, length
from lidartools.store.checked import Appender, write_array, write_texts
from lidartools.store.file import Stored


def write_best(file: Any, lists: dict[str, Best]) -> None:
    for name, best in lists.items():
        kept = [{"group": c.group, "rank": c.rank, "facts": c.facts} for c in best.kept]
        write_texts(file, f"best/{name}/list", [json.dumps({"limit": best.limit, "kept": kept})])
        lengths = [length(candidate.points) for candidate in best.kept]
        write_array(file, f"best/{name}/offsets", np.cumsum([0, *lengths]))
        points = concatenate([candidate.points for candidate in best.kept] or [{}])
        for column, values in points.items():
            appender = Appender(file, f"best/{name}/points/{column}", compress=True)
            appender.append(values)
            appender.close()


def read_best(stored: Stored) -> dict[str, Best]:
    return {name: _read_list(stored, f"best/{name}") for name in stored.members("best")}


def _read_list(stored: Stored, path: str) -> Best:
    record, offsets = json.loads(stored.array(f"{path}/list")[0]), stored.array(f"{path}/offsets")
    columns = {c: stored.array(f"{path}/points/{c}") for c in stored.members(f"{path}/points")}
    best = Best(record["limit"])
    for entry, start, stop in zip(record["kept"], offsets, offsets[1:], strict=False):
        points = {column: values[start:stop] for column, values in columns.items()}
        best.kept.append(Candidate(entry["group"], tuple(entry["rank"]), entry["facts"], points))
    return best
