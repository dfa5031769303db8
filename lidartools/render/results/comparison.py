"""A comparison as a page, and as rows for a spreadsheet."""

from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.compare.shape import Comparison
from lidartools.ops.compare.summary import BALANCED
from lidartools.ops.evaluate.summary import OWN_COLUMN
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results import curves, model_table, resilience
from lidartools.render.results.model_table import percent, trained_name
from lidartools.render.results.scores import NAMES
from lidartools.render.table import Page, Section, Style, Table

_AXES = ("model", "train", "test")
_SPREAD = ("mean", "sd", "min", "max")
_COLUMNS = (*_AXES, "size", "seeds", "metric", "class", *_SPREAD)
_FITTED = ("doubling_gain", "gain_low", "gain_high", "verdict")


def page(summary: Summary) -> Page:
    title = (
        f"{plural(summary['results'], 'score')} of {plural(len(summary['models']), 'model')}; "
        f"label set {summary['label_set']}, rule {summary['rule']}"
    )
    sections = [model_table.section(summary)]
    if len(summary["tests"]) > 1:
        sections.insert(0, _across_tests(summary))
    if summary["resilience"]:
        sections = resilience.sections(summary) + sections
    if summary["curves"]:
        is_asked = summary["target"] or summary["more"]
        sections.insert(0 if is_asked else len(sections), curves.section(summary))
    return Page(title, _notes(summary), sections=sections)


def _notes(summary: Summary) -> list[str]:
    notes = basis_notes(summary)
    if summary["voxel_size"]:
        notes.append(f"Scores count voxels of {summary['voxel_size']:g} m, not points.")
    if seen := summary["seen_in_training"]:
        notes.append(f"Scored on frames that the model trained on, so too high: {listed(seen, 4)}.")
    if made := summary["model_labelled"]:
        notes.append(f"Scored against labels that a model made: {listed(made, 4)}.")
    apart = dict.fromkeys(
        r["test"] for r in summary["published"] if r["test"] not in summary["tests"]
    )
    if apart:
        notes.append(
            f"Published rows on {listed(apart)} stand apart. If your scores are on the same "
            f"frames, say so, as with `evaluate --tag test={next(iter(apart))}`."
        )
    return notes


def by_training(summary: Summary) -> dict[str, dict[str, Summary]]:
    """For each model and training set, its cell on each test set."""
    found: dict[str, dict[str, Summary]] = {}
    for cell in summary["cells"]:
        found.setdefault(trained_name(summary, cell), {})[cell["test"]] = cell
    return found


def _across_tests(summary: Summary) -> Section:
    findings, remarks = [], []
    for model in summary["models"]:
        findings += _transfer(summary, model)
        if len(boxes := [box for box in summary["robustness"] if box["model"] == model]) > 1:
            best = max(boxes, key=lambda box: box["min"])
            remarks.append(
                f"{model} has its highest worst case, {percent(best['min'])}%, when trained on "
                f"{best['train']}."
            )
    tables = [_crosswise(summary), *([_robustness(summary)] if summary["robustness"] else [])]
    return Section("Test sets", findings, tables, ["test-sets", "robustness"], remarks)


def _crosswise(summary: Summary) -> Table:
    trained, metric = by_training(summary), NAMES[summary["metric"]]
    columns: list[tuple[str, Style]] = [("model", "text")]
    body = []
    for test in summary["tests"]:
        cells = [own.get(test, {}) for own in trained.values()]
        competing = [not cell.get("seen_in_training") for cell in cells]
        body.append(model_table.with_best(list(map(model_table.overall_cell, cells)), competing))
        columns.append((test, "percent"))
    notes = model_table.about_spreads(summary["cells"])
    if summary["classes_in_mean"] not in (None, summary["classes"]):
        over = plural(len(summary["classes_in_mean"]), "class")
        notes.append(f"Each is over the {over} that every test set holds.")
    if BALANCED in summary["tests"]:
        notes.append(f"In the {BALANCED}, each test set counts the same, whatever its size.")
    if any(cell.get("seen_in_training") for cell in summary["cells"]):
        notes.append("A score on frames that the model trained on is not ranked.")
    return Table(
        f"{metric} on each test set, in percent",
        columns,
        [list(row) for row in zip(trained, *body, strict=True)],
        " ".join(notes),
        main=True,
        for_paper=len(summary["models"]) > 1 or bool(summary["published"]),
    )


def _robustness(summary: Summary) -> Table:
    ends = ("min", "median", "max")
    return Table(
        f"Robustness: {NAMES[summary['metric']]} over the test sets, in percent",
        [("model", "text"), *((end, "percent") for end in ends)],
        [[trained_name(summary, box), *map(box.get, ends)] for box in summary["robustness"]],
    )


def _transfer(summary: Summary, model: str) -> list[str]:
    """The most that is lost by training on another test set's kind of data."""
    means = {
        (cell["test"], cell["train"]): cell["mean"]
        for cell in summary["cells"]
        if cell["model"] == model and cell["mean"] is not None
    }
    losses = [
        (means[test, test] - mean, test, train)
        for (test, train), mean in means.items()
        if test != train and (test, test) in means
    ]
    if not losses or max(losses)[0] <= 0:
        return []
    _, test, train = max(losses)
    return [
        f"On {test}, {model} scores {percent(means[test, test])}% when trained on {test}, and "
        f"{percent(means[test, train])}% when trained on {train}."
    ]


def rows(summary: Summary) -> list[list[Any]]:
    """A row for each point of each curve, for each cell that is on none, and for published ones."""
    on_curves = {tuple(curve[key] for key in _AXES): curve for curve in summary["curves"]}
    records: list[Summary] = []
    for cell in summary["cells"]:
        curve = on_curves.get(tuple(cell[key] for key in _AXES))
        records += _of_curve(summary, curve) if curve else _of_cell(summary, cell)
    for row in summary["published"]:
        records += [record | {"published": True} for record in _of_cell(summary, row)]
    records += resilience.records(summary)
    # Further columns appear only where some row has a value for them.
    filled = (key for record in records for key, value in record.items() if value is not None)
    columns = list(dict.fromkeys([*_COLUMNS, *_FITTED, *filled]))
    return [columns, *([record.get(key) for key in columns] for record in records)]


def _ends(name: str, interval: list[Any] | None) -> Summary:
    return dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))


def _of_cell(summary: Summary, cell: Summary) -> list[Summary]:
    run = {key: cell.get(key) for key in (*_AXES, "size", "seeds", "frames")}
    overall = {key: cell.get(key) for key in _SPREAD} | _ends("interval", cell.get("interval"))
    return [run | {"metric": summary["metric"]} | overall] + [
        run
        | {"metric": "iou", "class": name, "mean": iou, "sd": cell.get("iou_sd", {}).get(name)}
        | _ends("interval", cell.get("iou_interval", {}).get(name))
        for name, iou in cell["iou"].items()
    ]


def _of_curve(summary: Summary, curve: Summary) -> list[Summary]:
    records, frames = [], curve.get("frames") or [None] * len(curve["sizes"])
    for name, trend in [(None, curve["overall"]), *curve["by_class"].items()]:
        fit, more = trend["fit"] or {}, trend.get("more") or {}
        shared = {key: curve[key] for key in _AXES}
        shared |= {"metric": "iou" if name else summary["metric"], "class": name}
        shared |= {"doubling_gain": fit.get("gain"), **_ends("gain", fit.get("interval"))}
        shared |= {"verdict": trend["verdict"]}
        shared |= {"more_gain": more.get("gain"), **_ends("more", more.get("interval"))}
        for key in () if name else ("frames_needed", "size_needed"):
            shared |= {key: curve.get(key), **_ends(key, curve.get(f"{key}_interval"))}
        steps = zip(curve["sizes"], frames, curve["seeds"], trend["points"], strict=True)
        records += [
            {"size": size, "frames": count, "seeds": seeds}
            | {key: point[key] for key in _SPREAD}
            | shared
            for size, count, seeds, point in steps
        ]
    return records


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.comparison import figures

    return figures(summary)


KIND = Kind(
    name="comparison",
    heading="Comparison",
    shape=Comparison,
    later_keys={
        "classes_in_mean": None,
        "scored": OWN_COLUMN,
        "left_out": [],
        "missing": [],
        "passed_over": [],
        "model_labelled": [],
        "published": [],
        "resilience": [],
        "target": None,
        "more": None,
    },
    page=page,
    rows=rows,
    figures=_figures,
)
