"""Scores as one table for a spreadsheet."""

from collections.abc import Iterator
from typing import Any

from lidartools.core.tally import Summary
from lidartools.render.results.breakdowns import PARTS, parts_of
from lidartools.render.results.calibration import reliabilities
from lidartools.render.results.overall import NAMES
from lidartools.render.results.score_models import models_of
from lidartools.render.table import bin_name

_PER_CLASS = ("iou", "precision", "recall", "f1", "support")
_COLUMNS = ("by", "part", "class", *_PER_CLASS, *NAMES)


def rows(summary: Summary) -> list[list[Any]]:
    """A row for each class of the whole and of each part. Options add rows and columns."""
    records = []
    for number, model in enumerate(models_of(summary)):
        for record in _records(model.scores, summary["classes"]):
            if number:
                record["by"] = f"other: {record['by']}"
            records.append(record | {"model": model.name} if model.name else record)
    columns = list(dict.fromkeys([*_COLUMNS, *(key for record in records for key in record)]))
    return [columns, *([record.get(key) for key in columns] for record in records)]


def _records(scores: Summary, classes: list[str]) -> Iterator[dict[str, Any]]:
    groups = {"all": {"all": scores}}
    groups |= {kind.by: parts_of(scores, key) for key, kind in PARTS.items() if key in scores}
    if "border" in scores:
        groups["border"] = {"border": scores["border"]}
    for by, parts in groups.items():
        for name, part in parts.items():
            overall = {"by": by, "part": name} | {key: part[key] for key in NAMES}
            for each in classes:
                of_class = {key: part[key][each] for key in _PER_CLASS if key in part}
                yield {**overall, "class": each, **of_class}
    for frame in scores.get("by_frame", ()):
        record = {"by": "frame", "part": _key(frame), "support": frame["labelled_points"]}
        yield record | {key: frame.get(key) for key in NAMES}
    for region in scores.get("by_region", ()):
        record = {"by": "region", "part": _key(region), "class": region["truth"]}
        record |= {"support": region["points"], "predicted": region["predicted"]}
        yield record | dict(zip("xyz", region["centre"], strict=True))
    if "calibration" in scores:
        yield from _calibration(scores["calibration"])


def _calibration(calibration: Summary) -> Iterator[dict[str, Any]]:
    groups = {
        "calibration": {"all": calibration},
        "confidence": {bin_name(part["from"], part["to"]): part for part in calibration["bins"]},
        "calibration by class": reliabilities(calibration, "by_class"),
        "calibration by range (m)": reliabilities(calibration, "by_range"),
    }
    for by, parts in groups.items():
        for name, part in parts.items():
            scores = {key: part.get(key) for key in ("accuracy", "confidence", "ece")}
            yield {"by": by, "part": name, "support": part["points"], **scores}


def _key(located: Summary) -> str:
    return f"{located['scene']}/{located['frame']}"
