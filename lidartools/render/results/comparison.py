"""A comparison as tables and findings."""

from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.compare.curve import FEWEST_SEEDS, FEWEST_SIZES, FLAT, LEVEL, NOISY, RISING
from lidartools.ops.compare.shape import Comparison
from lidartools.ops.compare.summary import BALANCED
from lidartools.ops.evaluate.summary import OWN_COLUMN
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results.scores import NAMES
from lidartools.render.table import Page, Style, Table

_AXES = ("model", "train", "test")
_SPREAD = ("mean", "sd", "min", "max")


def name_of(summary: Summary, part: Summary) -> str:
    """A curve's or a box's name, from the tags that tell it from others."""
    words = {"model": "{}", "train": "trained on {}", "test": "tested on {}"}
    told = [k for k in _AXES if k in part and (k == "model" or len(summary[f"{k}s"]) > 1)]
    return ", ".join(words[key].format(part[key]) for key in told)


def cells_of(summary: Summary, model: str) -> dict[tuple[str, str], Summary]:
    """By test set and training set."""
    return {(c["test"], c["train"]): c for c in summary["cells"] if c["model"] == model}


def size_name(size: float, sizes: list[float]) -> str:
    return f"{100 * size:.3g}%" if max(sizes) <= 1 else f"{size:,.10g}"


def page(summary: Summary) -> Page:
    title = (
        f"{plural(summary['results'], 'score')} of {plural(len(summary['models']), 'model')}; "
        f"label set {summary['label_set']}, rule {summary['rule']}"
    )
    tables = [table for model in summary["models"] for table in _crosswise(summary, model)]
    tables += [_robustness(summary)] if summary["robustness"] else []
    tables += [_curve(summary, curve) for curve in summary["curves"]]
    return Page(title, _notes(summary), tables, _findings(summary))


def rows(summary: Summary) -> list[list[Any]]:
    """A row for each point of each curve, and for each cell that is on none."""
    body, metric = [], summary["metric"]
    curves = {tuple(curve[key] for key in _AXES): curve for curve in summary["curves"]}
    for cell in summary["cells"]:
        names = tuple(cell[key] for key in _AXES)
        if curve := curves.get(names):
            for name, trend in [(None, curve["overall"]), *curve["by_class"].items()]:
                fit = trend["fit"] or {}
                ending = [fit.get("gain"), *(fit.get("interval") or [None] * 2), trend["verdict"]]
                body += [
                    [*names, *step, "iou" if name else metric, name, *map(p.get, _SPREAD), *ending]
                    for *step, p in zip(
                        curve["sizes"], curve["seeds"], trend["points"], strict=True
                    )
                ]
        else:
            start = [*names, cell["size"], cell["seeds"]]
            body.append([*start, metric, None, *map(cell.get, _SPREAD), *[None] * 4])
            body += [[*start, "iou", name, iou, *[None] * 7] for name, iou in cell["iou"].items()]
    fitted = ["doubling_gain", "gain_low", "gain_high", "verdict"]
    return [[*_AXES, "size", "seeds", "metric", "class", *_SPREAD, *fitted], *body]


def _notes(summary: Summary) -> list[str]:
    notes = basis_notes(summary)
    in_mean = summary["classes_in_mean"]
    if in_mean and (beyond := [name for name in summary["classes"] if name not in in_mean]):
        notes.append(
            f"Every {NAMES[summary['metric']]} is over the {plural(len(in_mean), 'class')} that "
            f"the truth of every test set holds, so without {listed(beyond, 12)}."
        )
    if seen := summary["seen_in_training"]:
        notes.append(f"Scored on frames that the model trained on, so too high: {listed(seen, 4)}.")
    if BALANCED in summary["tests"]:
        notes.append(f"In the {BALANCED}, each test set counts the same, whatever its size.")
    if not all(curve["enough_runs"] for curve in summary["curves"]):
        notes.append(
            f"A curve gets no verdict without {FEWEST_SIZES} sizes of {FEWEST_SEEDS} seeds each."
        )
    return notes


def _with_spread(point: Summary) -> str | None:
    if point.get("mean") is None:
        return None
    return f"{point['mean']:.3f}" + ("" if point["sd"] is None else f" ±{point['sd']:.3f}")


def _crosswise(summary: Summary, model: str) -> list[Table]:
    cells = cells_of(summary, model)
    tests, trains = (list(dict.fromkeys(pair[side] for pair in cells)) for side in (0, 1))
    columns: list[tuple[str, Style]] = [("tested on", "text"), *((t, "score") for t in trains)]
    grid = {test: [cells.get((test, train), {}) for train in trains] for test in tests}
    note = "A column for each training set, at its largest size."
    if any(cell["seeds"] > 1 for cell in cells.values()):
        note += " ± is the deviation over seeds."
    overall = [[test, *map(_with_spread, row)] for test, row in grid.items()]
    by_class = [
        [name, test, *(cell.get("iou", {}).get(name) for cell in row)]
        for name in summary["classes"]
        for test, row in grid.items()
    ]
    return [
        Table(f"{NAMES[summary['metric']]} of {model}", columns, overall, note),
        Table(f"IoU of {model}", [("class", "text"), *columns], by_class, optional=True),
    ]


def _robustness(summary: Summary) -> Table:
    ends = ("min", "median", "max")
    return Table(
        f"Robustness: {NAMES[summary['metric']]} over the test sets",
        [("model", "text"), ("trained on", "text"), *((end, "score") for end in ends)],
        [[box[key] for key in ("model", "train", *ends)] for box in summary["robustness"]],
    )


def _interval(fit: Summary) -> str:
    return "{:+.3f} to {:+.3f}".format(*fit["interval"]) if fit.get("interval") else ""


def _curve(summary: Summary, curve: Summary) -> Table:
    def row(name: str, trend: Summary) -> list[Any]:
        fit = trend["fit"] or {}
        means = [point["mean"] for point in trend["points"]]
        return [name, *means, fit.get("gain"), _interval(fit), trend["verdict"]]

    columns: list[tuple[str, Style]] = [
        ("", "text"),
        *((size_name(size, curve["sizes"]), "score") for size in curve["sizes"]),
        ("doubling", "signed"),
        ("95% interval", "text"),
        ("verdict", "text"),
    ]
    body = [
        row(NAMES[summary["metric"]], curve["overall"]),
        ["  deviation", *(point["sd"] for point in curve["overall"]["points"]), "", "", ""],
        *(row(name, trend) for name, trend in curve["by_class"].items()),
    ]
    note = (
        f"Means over {' to '.join(map(str, sorted({min(curve['seeds']), max(curve['seeds'])})))} "
        f"seeds. Level means that twice the data would move a score by under {LEVEL:g}."
    )
    return Table(f"Learning curve: {name_of(summary, curve)}", columns, body, note)


def _findings(summary: Summary) -> list[str]:
    findings, metric = [], NAMES[summary["metric"]]
    for model in summary["models"]:
        findings += _transfer(summary, model)
        if len(boxes := [box for box in summary["robustness"] if box["model"] == model]) > 1:
            best = max(boxes, key=lambda box: box["min"])
            findings.append(
                f"{model} has its highest worst case, {best['min']:.3f}, when trained on "
                f"{best['train']}."
            )
    for curve in summary["curves"]:
        if fit := curve["overall"]["fit"]:
            ends = f" ({_interval(fit)})" if fit["interval"] else ""
            words = [
                f"{name_of(summary, curve)}: twice the data would change {metric} by about "
                f"{fit['gain']:+.3f}{ends}: {curve['overall']['verdict']}."
            ]
            for verdict in (RISING, FLAT, NOISY) if curve["enough_runs"] else ():
                if names := [k for k, t in curve["by_class"].items() if t["verdict"] == verdict]:
                    words.append(f"{verdict.capitalize()}: {listed(names, 12)}.")
            findings.append(" ".join(words))
    return findings


def _transfer(summary: Summary, model: str) -> list[str]:
    """The most that is lost by training on another test set's kind of data."""
    means = {
        pair: c["mean"] for pair, c in cells_of(summary, model).items() if c["mean"] is not None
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
        f"On {test}, {model} scores {means[test, test]:.3f} when trained on {test}, and "
        f"{means[test, train]:.3f} when trained on {train}."
    ]


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.comparison import figures

    return figures(summary)


KIND = Kind(
    name="comparison",
    heading="Would more data help",
    shape=Comparison,
    later_keys={
        "classes_in_mean": None,
        "scored": OWN_COLUMN,
        "left_out": [],
        "missing": [],
        "passed_over": [],
    },
    page=page,
    rows=rows,
    figures=_figures,
)
