"""Scores as tables and findings."""

from collections.abc import Callable
from typing import Any

from lidartools.core.errors import plural
from lidartools.core.tally import Summary
from lidartools.ops.evaluate.shape import Scores
from lidartools.ops.evaluate.summary import OWN_COLUMN, summarise
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results import breakdowns
from lidartools.render.results.score_findings import beside, between, differs_plainly, findings
from lidartools.render.table import Page, Style, Table, show

NAMES = {
    "miou": "mIoU",
    "miou_present": "mIoU of classes present",
    "accuracy": "accuracy",
    "mean_accuracy": "mean class accuracy",
    "fwiou": "frequency-weighted IoU",
}
_PER_CLASS = ("iou", "precision", "recall", "f1", "support")
#: A table's column: its heading and style, and its values.
_Column = tuple[tuple[str, Style], list[Any]]


def page(summary: Summary) -> Page:
    unit = f"voxels of {summary['voxel_size']:g} m" if summary["voxel_size"] else "points"
    title = (
        f"{plural(summary['frames'], 'frame')}, {summary['labelled_points']:,} labelled {unit}; "
        f"label set {summary['label_set']}, rule {summary['rule']}"
    )
    tables = [_classes(summary), _overall(summary), *breakdowns.tables(summary)]
    if "panoptic" in summary:
        tables.append(_panoptic(summary))
    if summary["confusions"]:
        tables.append(_confusions(summary))
    return Page(title, _notes(summary), tables, findings(summary))


def rows(summary: Summary) -> list[list[Any]]:
    """A row for each class of the whole, and of each part of each breakdown."""
    groups = {"all": {"all": summary}, **breakdowns.breakdowns(summary)}
    if "border" in summary:
        groups["border"] = {"border": summary["border"]}
    body = [
        [
            by,
            name,
            class_name,
            *(part[key][class_name] for key in _PER_CLASS),
            *(part[key] for key in NAMES),
        ]
        for by, parts in groups.items()
        for name, part in parts.items()
        for class_name in summary["classes"]
    ]
    body += [
        [
            "frame",
            f"{f['scene']}/{f['frame']}",
            *[None] * 5,
            f["labelled_points"],
            *map(f.get, NAMES),
        ]
        for f in summary.get("by_frame", ())
    ]
    return [["by", "part", "class", *_PER_CLASS, *NAMES], *body]


def _notes(summary: Summary) -> list[str]:
    notes = basis_notes(summary)
    if summary["tags"]:
        notes.append(
            f"Tags: {', '.join(f'{key}={value}' for key, value in summary['tags'].items())}."
        )
    if summary["frames_seen_in_training"]:
        notes.append(
            f"The model was trained on {summary['frames_seen_in_training']:,} of these frames, "
            "so the scores overstate it."
        )
    if problem := summary.get("ci", {}).get("problem"):
        notes.append(problem[0].upper() + problem[1:])
    return notes


def _uncertainty(
    summary: Summary, pick: Callable[[Summary, str], Any], names: list[str]
) -> list[_Column]:
    """Further columns: intervals, and the other model. `pick` finds a named score in a summary."""
    columns: list[_Column] = []
    certain = "ci" in summary and not summary["ci"]["problem"]
    if certain:
        columns.append((("95% interval", "text"), [between(pick(summary["ci"], n)) for n in names]))
    if against := summary.get("against"):
        columns.append((("other", "score"), [pick(against["other"], n) for n in names]))
        columns.append((("difference", "signed"), [pick(against["difference"], n) for n in names]))
        if certain:
            columns.append(
                (("its interval", "text"), [between(pick(against["ci"], n), "+") for n in names])
            )
    return columns


def _table(title: str, columns: list[_Column], note: str = "") -> Table:
    body = [list(row) for row in zip(*(values for _, values in columns), strict=True)]
    return Table(title, [head for head, _ in columns], body, note)


def _classes(summary: Summary) -> Table:
    names = summary["classes"]
    heads: list[tuple[str, Style]] = [
        ("IoU", "score"),
        ("", "bar"),
        ("precision", "score"),
        ("recall", "score"),
        ("F1", "score"),
        ("support", "count"),
    ]
    columns = [
        (head, list(summary[key].values()))
        for head, key in zip(heads, ("iou", *_PER_CLASS), strict=True)
    ]
    if "border" in summary:
        columns.append((("border IoU", "score"), list(summary["border"]["iou"].values())))
    extra = _uncertainty(summary, lambda part, name: (part["iou"] or {}).get(name), names)
    return _table("Classes", [(("class", "text"), names), *columns, *extra])


def _overall(summary: Summary) -> Table:
    # The benchmark's means of two models may be over different classes, and then stand alone.
    uneven = "against" in summary and not differs_plainly(summary, "miou")
    keys = list(NAMES)
    if summary["miou_present"] == summary["miou"] and not uneven:
        keys.remove("miou_present")
    names = NAMES | {"miou_present": f"mIoU of the {summary['classes_present']} classes present"}

    def pick(scores: Summary, key: str) -> Any:
        return None if uneven and key == "miou" and scores is not summary["ci"] else scores[key]

    columns: list[_Column] = [
        (("", "text"), [names[key] for key in keys]),
        (("score", "score"), [summary[key] for key in keys]),
    ]
    note = ""
    if "border" in summary:
        at_borders = show(summary["border"]["miou"], "score")
        note = f"RangeNet++'s border mIoU, over all classes, is {at_borders}."
    return _table("Overall", columns + _uncertainty(summary, pick, keys), note)


def _panoptic(summary: Summary) -> Table:
    scores, kinds = summary["panoptic"], ("pq", "sq", "rq")
    per_class = [*(f"class_{kind}" for kind in kinds), "matched", "false", "missed"]
    body = [[name, *(scores[key][name] for key in per_class)] for name in summary["classes"]]
    for label, suffix in (("things", "_things"), ("stuff", "_stuff"), ("all classes", "")):
        body.append([f"mean of {label}", *(scores[kind + suffix] for kind in kinds), "", "", ""])
    return Table(
        "Panoptic quality",
        [
            ("class", "text"),
            *((kind.upper(), "score") for kind in kinds),
            *((key, "count") for key in per_class[3:]),
        ],
        body,
        f"PQ with IoU for stuff (PQ-dagger) is {show(scores['pq_dagger'], 'score')}. "
        "An absent class counts as 0.",
    )


def _confusions(summary: Summary) -> Table:
    return Table(
        "Most common confusions",
        [
            ("truth", "text"),
            ("predicted", "text"),
            ("count", "count"),
            ("of the class", "share"),
            ("of all errors", "share"),
        ],
        [
            [
                c["truth"],
                c["predicted"] or "(ignored)",
                c["points"],
                c["share_of_class"],
                c["share_of_errors"],
            ]
            for c in summary["confusions"]
        ],
    )


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.scores import figures

    return figures(summary)


KIND = Kind(
    name="scores",
    heading="What the model scores",
    shape=Scores,
    summarise=summarise,
    beside=beside,
    empty={"classes": [], "frames": 0},
    later_keys={"scored": OWN_COLUMN, "passed_over": []},
    page=page,
    rows=rows,
    figures=_figures,
)
