"""Calibration, as a section."""

from typing import Any

from lidartools.core.errors import plural
from lidartools.core.tally import Summary
from lidartools.render.results.score_findings import lacking
from lidartools.render.results.score_models import Model, models_of, table_of_models
from lidartools.render.table import Section, Style, Table, bin_name

_FIGURES = ["reliability", "error-detection", "calibration-classes", "calibration-range"]
#: Findings say how many errors lie among this percentage of the points.
_LEAST_CONFIDENT = 10
#: A smaller gap between mean confidence and accuracy has no direction worth naming.
_SMALL_GAP = 0.01
_COLUMNS: dict[str, tuple[str, Style]] = {
    "ece": ("ECE", "score"),
    "confidence": ("mean confidence", "score"),
    "accuracy": ("accuracy", "score"),
    "points": ("points", "count"),
}


def reliabilities(calibration: Summary, key: str) -> dict[str, Summary]:
    """The parts of `bins`, `by_class` or `by_range`, by name."""
    if key == "by_class":
        return calibration[key]
    return {bin_name(part["from"], part["to"]): part for part in calibration.get(key, ())}


def calibrated_models(summary: Summary) -> list[Model]:
    """Those with probabilities for some labelled point."""
    models = models_of(summary, "calibration")
    return [m for m in models if None not in (m.scores["calibration"][key] for key in _COLUMNS)]


def sections(summary: Summary) -> list[Section]:
    if "calibration" not in summary:
        return []
    if not (models := calibrated_models(summary)):
        return [Section("Calibration", ["No labelled point has probabilities to calibrate."])]
    note = "".join(map(_left_out, models)) + lacking(summary, "calibration", "probabilities")
    tables = [
        _table(models, "bins", "Reliability", "confidence", note.strip()),
        _table(models, "by_class", "Calibration by class", "predicted class"),
    ]
    if "by_range" in summary["calibration"]:
        tables.append(_table(models, "by_range", "Calibration by range (m)", "range (m)"))
    findings = [line for model in models for line in _findings(model)]
    return [Section("Calibration", findings, tables, _FIGURES)]


def _findings(model: Model) -> list[str]:
    calibration = model.scores["calibration"]
    confidence, accuracy = calibration["confidence"], calibration["accuracy"]
    verdict = ""
    if abs(confidence - accuracy) >= _SMALL_GAP:
        verdict = f", so the model is {'over' if confidence > accuracy else 'under'}confident"
    found = [
        f"{model.prefix}ECE is {calibration['ece']:.3f}. Mean confidence is {confidence:.3f} "
        f"and accuracy {accuracy:.3f}{verdict}."
    ]
    detection = calibration["error_detection"]
    auroc, share = detection["auroc"], detection["errors_found"][_LEAST_CONFIDENT]
    if auroc is not None and share is not None:
        found.append(
            f"{model.prefix}The least confident {_LEAST_CONFIDENT}% of points hold "
            f"{share:.0%} of the errors (AUROC {auroc:.3f})."
        )
    return found


def _left_out(model: Model) -> str:
    if not (points := model.scores["calibration"]["without_probability"]):
        return ""
    return (
        f" {model.prefix}Left out, with no predicted class or no probabilities: "
        f"{plural(points, 'labelled point')}."
    )


def _table(models: list[Model], key: str, title: str, by: str, note: str = "") -> Table:
    keys = [name for name in _COLUMNS if name != "ece" or key != "bins"]
    parts = {model.name: reliabilities(model.scores["calibration"], key) for model in models}
    names = [
        name
        for name in parts[models[0].name]
        if any(own.get(name, {}).get("points") for own in parts.values())
    ]

    def rows_of(model: Model) -> list[list[Any]]:
        return [[name, *map(parts[model.name].get(name, {}).get, keys)] for name in names]

    heads: list[tuple[str, Style]] = [(by, "text"), *(_COLUMNS[name] for name in keys)]
    return table_of_models(title, models, heads, rows_of, note, main=key == "bins")
