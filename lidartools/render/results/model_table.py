"""The paper's table: a row for each model, and what it shows."""

import math
from dataclasses import dataclass

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.compare.curve import student
from lidartools.ops.compare.summary import BALANCED
from lidartools.render.results.scores import NAMES
from lidartools.render.table import MARK, Cell, Section, Style, Table, show

_SEEN = "trained on these frames"
#: With more, an interval for each would make the table too wide to read.
_FEW_CLASSES = 6


@dataclass(frozen=True)
class Row:
    name: str
    #: A cell of the comparison, or a published row.
    scores: Summary
    is_published: bool = False

    @property
    def competes(self) -> bool:
        """Whether its scores may be called the best."""
        return not self.scores.get("seen_in_training")

    @property
    def is_ranked(self) -> bool:
        """The same of its overall score."""
        is_alike = self.scores.get("same_classes", True)
        return self.competes and is_alike and self.scores["mean"] is not None


def percent(score: float | None) -> str:
    return show(score, "percent")


def size_name(size: float, sizes: list[float]) -> str:
    return f"{100 * size:.3g}%" if max(sizes) <= 1 else f"{size:,.10g}"


def trained_name(summary: Summary, part: Summary) -> str:
    """A model, with its training set where there are several."""
    several = len(summary["trains"]) > 1
    return f"{part['model']}, trained on {part['train']}" if several else str(part["model"])


def rows_by_test(summary: Summary) -> dict[str, list[Row]]:
    """Only scores on the same frames share a table. Published rows come first, as in papers."""
    tests: dict[str, list[Row]] = {test: [] for test in summary["tests"]}
    for row in summary["published"]:
        tests.setdefault(row["test"], []).append(Row(row["model"], row, is_published=True))
    for cell in summary["cells"]:
        remarks = [
            *_size_if_unusual(summary, cell),
            *([_SEEN] if cell.get("seen_in_training") else []),
        ]
        name = trained_name(summary, cell) + (f" ({'; '.join(remarks)})" if remarks else "")
        tests.setdefault(cell["test"], []).append(Row(name, cell))
    return {test: rows for test, rows in tests.items() if rows}


def _size_if_unusual(summary: Summary, cell: Summary) -> list[str]:
    """Its training size, if another model's on the same training set differs."""
    alike = [other for other in summary["cells"] if other["train"] == cell["train"]]
    frames, sizes = ([other.get(key) for other in alike] for key in ("frames", "size"))
    if cell.get("frames") and len(set(sizes)) > 1:
        return [plural(cell["frames"], "frame")]
    if len(set(sizes)) > 1 and not any(frames):
        return [f"size {size_name(cell['size'], sizes)}"]
    return []


def section(summary: Summary) -> Section:
    tests = rows_by_test(summary)
    is_contest = len(summary["models"]) > 1 or bool(summary["published"])
    is_main = is_contest or not summary["curves"]
    asks_forecast = summary["target"] or summary["more"]
    is_first = is_main and (bool(summary["published"]) or not asks_forecast)
    tables = [
        _table(summary, test, rows, is_first and _has_own_table(summary, rows), is_contest)
        for test, rows in tests.items()
    ]
    # The mix stands for the test sets that it is made of.
    told = [BALANCED] if BALANCED in tests and not summary["published"] else list(tests)
    findings = [
        line
        for test in (told if is_main else ())
        for line in _findings(summary, tests[test], f"On {test}, " if len(tests) > 1 else "")
    ]
    return Section("Models", findings, tables, ["models", "classes"])


def _has_own_table(summary: Summary, rows: list[Row]) -> bool:
    """With several test sets, the table across them comes first."""
    return len(summary["tests"]) == 1 or any(row.is_published for row in rows)


def with_best(cells: list[Cell], competing: list[bool]) -> list[Cell]:
    """Marks the highest of a column, and any that print the same. Nothing wins alone, or with 0."""
    printed = [
        float(percent(cell.value)) if competes and cell.value is not None else None
        for cell, competes in zip(cells, competing, strict=True)
    ]
    rivals = [value for value in printed if value is not None]
    if len(rivals) < 2 or max(rivals) <= 0:
        return cells
    return [
        Cell(cell.value, value == max(rivals), cell.spread, cell.interval)
        for cell, value in zip(cells, printed, strict=True)
    ]


def overall_cell(scores: Summary) -> Cell:
    return Cell(scores.get("mean"), spread=scores.get("sd"), interval=scores.get("interval"))


def _class_cell(scores: Summary, name: str) -> Cell:
    intervals = scores.get("iou_interval", {}) if len(scores["iou"]) <= _FEW_CLASSES else {}
    spread = scores.get("iou_sd", {}).get(name)
    return Cell(scores["iou"][name], spread=spread, interval=intervals.get(name))


def _table(summary: Summary, test: str, rows: list[Row], main: bool, for_paper: bool) -> Table:
    metric, classes = NAMES[summary["metric"]], summary["classes"]
    overall = with_best([overall_cell(row.scores) for row in rows], [r.is_ranked for r in rows])
    by_class = [
        with_best([_class_cell(row.scores, name) for row in rows], [r.competes for r in rows])
        for name in classes
    ]
    columns: list[tuple[str, Style]] = [("model", "text")]
    columns += [(name, "percent") for name in (metric, *classes)]
    where = "" if test == "all" else f" on {test}"
    return Table(
        f"{metric} and each class's IoU{where}, in percent",
        columns,
        [list(row) for row in zip([row.name for row in rows], overall, *by_class, strict=True)],
        " ".join([*about_spreads([row.scores for row in rows]), *_caveats(summary, rows)]),
        main=main,
        marked=frozenset(number for number, row in enumerate(rows) if row.is_published),
        for_paper=for_paper,
    )


def about_spreads(cells: list[Summary]) -> list[str]:
    notes = []
    if seeds := sorted({cell["seeds"] for cell in cells if cell.get("seeds", 1) > 1}):
        count = seeds[0] if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]}"
        notes.append(f"± is the standard deviation over {count} seeds.")
    if any(cell.get("interval") for cell in cells):
        notes.append("Brackets hold a 95% interval over the test frames.")
    return notes


def _caveats(summary: Summary, rows: list[Row]) -> list[str]:
    """They go in the table's own note, which is its caption in a paper."""
    notes, metric = [], NAMES[summary["metric"]]
    published = [row for row in rows if row.is_published]
    if published:
        notes.append(f"{MARK} As published: not scored here, and perhaps on other frames.")
    if unlike := [row.name for row in published if not row.scores["same_classes"]]:
        notes.append(f"The {metric} of {listed(unlike, 4)} is over other classes, and not ranked.")
    own = [row.scores for row in rows if not row.is_published]
    absent = [name for name in summary["classes"] if own and own[0]["iou"][name] is None]
    if counted := [name for name in absent if name in (summary["classes_in_mean"] or ())]:
        notes.append(
            f"The truth lacks {plural(len(counted), 'class')}, which the {summary['rule']} rule "
            f"still counts in the {metric}."
        )
    elif own and summary["classes_in_mean"] not in (None, summary["classes"]):
        over = plural(len(summary["classes_in_mean"]), "class")
        held = "the truth holds" if len(summary["tests"]) == 1 else "every test set holds"
        notes.append(f"The {metric} is over the {over} that {held}.")
    return notes


def _findings(summary: Summary, rows: list[Row], where: str) -> list[str]:
    metric = NAMES[summary["metric"]]
    ranked = sorted((row for row in rows if row.is_ranked), key=lambda row: -row.scores["mean"])
    own = [row for row in ranked if not row.is_published]
    if not own:
        return []
    first, score = own[0], percent(own[0].scores["mean"])
    if len(own) == 1:
        lines = [f"{where}{first.name} has {score}% {metric}."]
    else:
        gap = first.scores["mean"] - own[1].scores["mean"]
        lead = f"{percent(gap)} points ahead of" if gap >= 0.0005 else "level with"
        doubt = _doubt(first.scores, own[1].scores)
        lines = [f"{where}{first.name} has {score}% {metric}, {lead} {own[1].name}.{doubt}"]
        lines += _where_it_trails(summary, first, own[1:])
    if best := next((row for row in ranked if row.is_published), None):
        lines.append(f"The best published is {best.name}, with {percent(best.scores['mean'])}%.")
    return lines


def _doubt(first: Summary, second: Summary) -> str:
    """Whether the lead could be luck, by Welch's test over seeds or else by the intervals."""
    pair = first, second
    if all(cell["sd"] is not None and cell["seeds"] > 1 for cell in pair):
        parts = [(cell["sd"] ** 2 / cell["seeds"], cell["seeds"] - 1) for cell in pair]
        variance, margin = sum(part for part, _ in parts), 0.0
        if variance > 1e-20:
            freedom = variance**2 / sum(part**2 / own for part, own in parts)
            margin = student(max(math.floor(freedom + 1e-9), 1)) * math.sqrt(variance)
        is_clear = first["mean"] - second["mean"] > margin
        return f" That is {'beyond' if is_clear else 'within'} the scatter over seeds."
    if first.get("interval") and second.get("interval"):
        if first["interval"][0] > second["interval"][1]:
            return " Their intervals do not overlap."
        return " Their intervals overlap; `evaluate --against` tests the pair more sharply."
    return ""


def _where_it_trails(summary: Summary, leader: Row, others: list[Row]) -> list[str]:
    deficits = [
        (other.scores["iou"][name] - own, name, other.name)
        for name, own in leader.scores["iou"].items()
        for other in others
        if own is not None and other.scores["iou"][name] is not None
    ]
    behind = {name for deficit, name, _ in deficits if deficit >= 0.0005}
    if not behind or len(summary["tests"]) > 1:
        return []
    deficit, name, other = max(deficits)
    where = "only" if len(behind) == 1 else f"in {len(behind):,} classes, most"
    return [f"It trails {where} in {name}: {percent(deficit)} points behind {other}."]
