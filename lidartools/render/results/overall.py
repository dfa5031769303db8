"""The sections that all scores have, of classes and of confusions, and that of panoptic quality."""

from collections.abc import Callable
from typing import Any

from lidartools.core.tally import Summary
from lidartools.render.results import score_findings
from lidartools.render.results.score_findings import between, differs_plainly
from lidartools.render.results.score_models import (
    Column,
    Model,
    models_of,
    table_of_columns,
    table_of_models,
)
from lidartools.render.table import Section, Style, Table, show

NAMES = {
    "miou": "mIoU",
    "miou_present": "mIoU of classes present",
    "accuracy": "accuracy",
    "mean_accuracy": "mean class accuracy",
    "fwiou": "frequency-weighted IoU",
}
_DETAILS = {"precision": "precision", "recall": "recall", "f1": "F1"}
#: Finds a named score among scores, their differences or their intervals.
_Pick = Callable[[Summary, str], Any]


def sections(summary: Summary) -> list[Section]:
    tables = [_classes(summary), _overall(summary)]
    if "against" in summary:
        tables.append(_details(summary))
    found = [Section("Classes", score_findings.headlines(summary), tables, ["iou", "difference"])]
    if summary["miou"] is not None:
        models = [model for model in models_of(summary, "confusions") if model.scores["confusions"]]
        findings = list(map(score_findings.commonest_error, models))
        if findings and _could_find_regions(summary):
            findings[0] += " `--by region` finds where."
        figures = ["confusion", "confusion-other"]
        found.append(Section("Confusions", findings, list(map(_confusions, models)), figures))
    if "panoptic" in summary:
        found.append(_panoptic(summary))
    return found


def _could_find_regions(summary: Summary) -> bool:
    """Voxels have no regions, and a Scorer's arrays have no places."""
    from_arrays = any(source["dataset"] == "arrays" for source in summary["sources"])
    return "by_region" not in summary and not summary["voxel_size"] and not from_arrays


def _scores(summary: Summary, heading: str, pick: _Pick, names: list[str]) -> list[Column]:
    """The columns of a score: its interval, and with two models each one's and their difference."""
    certain = "ci" in summary and not summary["ci"]["problem"]
    first, *others = models_of(summary)
    columns: list[Column] = [((first.name or heading, "score"), [pick(summary, n) for n in names])]
    if certain:
        columns.append((("95% interval", "text"), [between(pick(summary["ci"], n)) for n in names]))
    for other in others:
        against = summary["against"]
        columns.append(((other.name, "score"), [pick(against["other"], n) for n in names]))
        columns.append((("difference", "signed"), [pick(against["difference"], n) for n in names]))
        if certain:
            ends = [between(pick(against["ci"], n), "+") for n in names]
            columns.append((("its interval", "text"), ends))
    return columns


def _classes(summary: Summary) -> Table:
    names = summary["classes"]

    def column(heading: str, style: Style, values: Summary) -> Column:
        return (heading, style), list(values.values())

    columns: list[Column] = [(("class", "text"), names)]
    columns += _scores(summary, "IoU", lambda part, name: (part["iou"] or {}).get(name), names)
    if "against" in summary:
        columns.append(column("support", "count", summary["support"]))
        return table_of_columns("IoU by class", columns)
    columns.insert(2, column("", "bar", summary["iou"]))
    columns += [column(heading, "score", summary[key]) for key, heading in _DETAILS.items()]
    columns.append(column("support", "count", summary["support"]))
    return table_of_columns("Classes", columns)


def _details(summary: Summary) -> Table:
    """What the table of two models has no room for."""

    def rows_of(model: Model) -> list[list[Any]]:
        return [[n, *(model.scores[key][n] for key in _DETAILS)] for n in summary["classes"]]

    heads: list[tuple[str, Style]] = [("class", "text")]
    heads += [(heading, "score") for heading in _DETAILS.values()]
    models = models_of(summary, "precision")
    return table_of_models("Precision and recall", models, heads, rows_of, main=False)


def _overall(summary: Summary) -> Table:
    # The benchmark's means of two models may be over different classes, and then stand alone.
    uneven = "against" in summary and not differs_plainly(summary, "miou")
    keys = list(NAMES)
    if summary["miou_present"] == summary["miou"] and not uneven:
        keys.remove("miou_present")
    names = NAMES | {"miou_present": f"mIoU of the {summary['classes_present']} classes present"}

    def pick(scores: Summary, key: str) -> Any:
        is_own = scores is summary or scores is summary.get("ci")
        return None if uneven and key == "miou" and not is_own else scores[key]

    first: Column = (("", "text"), [names[key] for key in keys])
    return table_of_columns("Overall", [first, *_scores(summary, "score", pick, keys)])


def _confusions(model: Model) -> Table:
    heads: list[tuple[str, Style]] = [
        ("truth", "text"),
        ("predicted", "text"),
        ("count", "count"),
        ("of the class", "share"),
        ("of all errors", "share"),
    ]
    shares = ("points", "share_of_class", "share_of_errors")
    rows = [
        [mistake["truth"], mistake["predicted"] or "(ignored)", *(mistake[key] for key in shares)]
        for mistake in model.scores["confusions"]
    ]
    note = "(ignored) includes the unmatched points." if model.scores.get("unmatched") else ""
    return Table(model.titled("Most common confusions"), heads, rows, note)


def _panoptic(summary: Summary) -> Section:
    kinds, counts = ("pq", "sq", "rq"), ("matched", "false", "missed")

    def rows_of(model: Model) -> list[list[Any]]:
        scores, keys = model.scores["panoptic"], [*(f"class_{kind}" for kind in kinds), *counts]
        rows = [[name, *(scores[key][name] for key in keys)] for name in summary["classes"]]
        for label, suffix in (("things", "_things"), ("stuff", "_stuff"), ("all classes", "")):
            rows.append([f"mean of {label}", *(scores[k + suffix] for k in kinds), "", "", ""])
        return rows

    heads: list[tuple[str, Style]] = [("class", "text")]
    heads += [(kind.upper(), "score") for kind in kinds]
    heads += [(key, "count") for key in counts]
    models = models_of(summary, "panoptic")
    findings = [
        f"{model.prefix}PQ is {show(model.scores['panoptic']['pq'], 'score')}, and with IoU for "
        f"stuff (PQ-dagger) {show(model.scores['panoptic']['pq_dagger'], 'score')}."
        for model in models
    ]
    note = "An absent class counts as 0." + score_findings.lacking(
        summary, "panoptic", "predicted instances"
    )
    table = table_of_models("Panoptic quality", models, heads, rows_of, note)
    return Section("Panoptic quality", findings, [table], ["panoptic"])
