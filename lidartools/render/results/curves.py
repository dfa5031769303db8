"""Learning curves as findings and tables: would more data help, and how much more?"""

from dataclasses import replace
from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.compare.curve import (
    FEWEST_SEEDS,
    FEWEST_SIZES,
    FLAT,
    HORIZON,
    LEVEL,
    NOISY,
    RISING,
)
from lidartools.ops.compare.settling import MOST_RUNS
from lidartools.render.results.model_table import size_name, trained_name
from lidartools.render.results.scores import NAMES
from lidartools.render.table import Cell, Section, Style, Table, show

#: The findings of further curves wait for --all.
_MOST_TOLD = 4
#: Beyond this many times the data, forecasts are often several times out.
_FAR = 4


def curve_name(summary: Summary, curve: Summary) -> str:
    tested = f", tested on {curve['test']}" if len(summary["tests"]) > 1 else ""
    return trained_name(summary, curve) + tested


def step_names(curve: Summary) -> list[str]:
    """Its sizes, in frames where those are known."""
    if curve.get("frames"):
        return [f"{frames:,}" for frames in curve["frames"]]
    return [size_name(size, curve["sizes"]) for size in curve["sizes"]]


def gains_figure(summary: Summary, number: int) -> str:
    return "gains" if len(summary["curves"]) == 1 else f"gains-{number + 1}"


def section(summary: Summary) -> Section:
    curves = summary["curves"]
    findings = [line for curve in curves[:_MOST_TOLD] for line in _findings(summary, curve)]
    remarks = [line for curve in curves[_MOST_TOLD:] for line in _findings(summary, curve)]
    remarks += [line for curve in curves for line in _by_class(summary, curve)]
    if any((curve.get("size_needed") or 0) > _FAR * curve["sizes"][-1] for curve in curves):
        findings.append(
            f"A forecast beyond {_FAR} times the data can be several times out. "
            "Label a part of it, and compare again."
        )
    tables = [_of_models(summary)] if len(curves) > 1 else []
    for curve in curves:
        tables += [_of_classes(summary, curve), _by_size(summary, curve)]
    note = (
        "In percent, with 95% intervals. Level means that twice the data would move a score by "
        f"under {100 * LEVEL:g} point."
    )
    tables[0] = replace(tables[0], note=note, main=True)
    figures = ["curves", *(gains_figure(summary, number) for number in range(len(curves)))]
    return Section("Learning curves", findings, tables, figures, remarks)


def _findings(summary: Summary, curve: Summary) -> list[str]:
    name, metric, trend = curve_name(summary, curve), NAMES[summary["metric"]], curve["overall"]
    words = [f"{name}: {trend['verdict'] or 'no scores'}."]
    if trend["fit"]:
        doubled = f" ({2 * curve['frames'][-1]:,} frames)" if curve.get("frames") else ""
        words.append(f"Twice the data{doubled} would change {metric} by {_gain(trend['fit'])}.")
    if trend["verdict"] == NOISY and "runs_to_settle" in curve:
        words.append(_settling(curve))
    answers = []
    if summary["target"] and curve.get("reaches_target") is not None:
        goal = f"{100 * summary['target']:.4g}% {metric}"
        answers.append(f"{name} {_target(curve, goal)}")
    if summary["more"] and trend.get("more"):
        added = plural(summary["more"], "more frame")
        answers.append(f"{name}: {added} would change {metric} by {_gain(trend['more'])}.")
    return [*answers, " ".join(words)]


def _gain(gain: Summary) -> str:
    ends = [show(end, "signed percent") for end in gain["interval"] or ()]
    interval = f" (95% interval {' to '.join(ends)})" if ends else ""
    return f"{show(gain['gain'], 'signed percent')} points{interval}"


def _target(curve: Summary, goal: str) -> str:
    unit = "frames" if curve.get("frames") else "size"
    scale = 1 if unit == "frames" else curve["sizes"][-1]
    words = "frames" if unit == "frames" else "times the largest size"

    def amount(value: float) -> str:
        # More digits would claim more than a forecast knows.
        return f"{float(f'{value:.3g}'):,.0f}" if unit == "frames" else f"{value / scale:.3g}"

    needed, ends = curve.get(f"{unit}_needed"), curve.get(f"{unit}_needed_interval")
    low, high = ends or (None, None)
    if needed is None:
        hope = f" The runs do not rule it out from {amount(low)} {words} on." if low else ""
        return f"does not reach {goal} on its curve, even with {HORIZON:,} times the data.{hope}"
    if not low:
        interval = "no interval without a fourth run"
    else:
        interval = f"95% interval {amount(low)} to {amount(high) if high else 'never'}"
    size = curve.get("size_needed") or 0
    if size <= curve["sizes"][0]:
        smallest = step_names(curve)[0] + (" frames" if unit == "frames" else "")
        return f"reaches {goal} already at its smallest size, {smallest}."
    if size <= curve["sizes"][-1]:
        return f"reaches {goal} already, with about {amount(needed)} {words} ({interval})."
    return f"needs about {amount(needed)} {words} for {goal} ({interval})."


def _settling(curve: Summary) -> str:
    if curve["runs_to_settle"] is None:
        if curve["overall"]["fit"] and curve["overall"]["fit"]["score"] < LEVEL:
            return "The model has yet to learn, so only a larger size can tell."
        return (
            f"Even {MOST_RUNS} more seeds are unlikely to settle it: "
            "train on more data, or make runs scatter less."
        )

    def size(step: Summary) -> str:
        if step["frames"]:
            return plural(step["frames"], "frame")
        return f"size {size_name(step['size'], curve['sizes'])}"

    runs = [f"{step['runs']} at {size(step)}" for step in curve["runs_to_settle"]]
    if curve["enough_runs"]:
        return f"Runs with new seeds are likely to settle it: {', '.join(runs)}."
    return (
        f"A verdict needs {FEWEST_SIZES} sizes of {FEWEST_SEEDS} seeds. "
        f"Add runs with new seeds: {', '.join(runs)}."
    )


def _by_class(summary: Summary, curve: Summary) -> list[str]:
    words = [
        f"{verdict.capitalize()}: {listed(names, 12)}."
        for verdict in (RISING, FLAT)
        if (names := [k for k, trend in curve["by_class"].items() if trend["verdict"] == verdict])
    ]
    whose = [f"{curve_name(summary, curve)}."] if len(summary["curves"]) > 1 else []
    return [" ".join([*whose, *words])] if words else []


def _gain_cells(summary: Summary, trend: Summary) -> list[Cell | None]:
    gains = [trend["fit"], *([trend.get("more")] if summary["more"] else [])]
    return [Cell(gain["gain"], interval=gain["interval"]) if gain else None for gain in gains]


def _forecasts(
    summary: Summary, title: str, heading: str, trends: list[tuple[str, Summary]]
) -> Table:
    names = ["doubling", *([f"{summary['more']:,} more"] if summary["more"] else [])]
    columns: list[tuple[str, Style]] = [(heading, "text"), ("now", "percent")]
    columns += [(name, "signed percent") for name in names]
    rows = [
        [name, trend["points"][-1]["mean"], *_gain_cells(summary, trend), trend["verdict"]]
        for name, trend in trends
    ]
    return Table(title, [*columns, ("verdict", "text")], rows)


def _of_classes(summary: Summary, curve: Summary) -> Table:
    trends = [(NAMES[summary["metric"]], curve["overall"]), *_scored_classes(curve)]
    return _forecasts(summary, f"More data for {curve_name(summary, curve)}", "class", trends)


def _of_models(summary: Summary) -> Table:
    trends = [(curve_name(summary, curve), curve["overall"]) for curve in summary["curves"]]
    return _forecasts(summary, f"{NAMES[summary['metric']]} with more data", "model", trends)


def _scored_classes(curve: Summary) -> list[tuple[str, Summary]]:
    return [(name, trend) for name, trend in curve["by_class"].items() if trend["verdict"]]


def _by_size(summary: Summary, curve: Summary) -> Table:
    def row(name: str, trend: Summary, key: str = "mean") -> list[Any]:
        return [name, *(point[key] for point in trend["points"])]

    columns: list[tuple[str, Style]] = [("frames" if curve.get("frames") else "size", "text")]
    columns += [(name, "percent") for name in step_names(curve)]
    body = [
        ["seeds", *map(str, curve["seeds"])],
        row(NAMES[summary["metric"]], curve["overall"]),
        row("  deviation", curve["overall"], "sd"),
        *(row(name, trend) for name, trend in _scored_classes(curve)),
    ]
    return Table(f"Learning curve of {curve_name(summary, curve)}, in percent", columns, body)
