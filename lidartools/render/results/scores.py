"""Scores as tables and findings."""

from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.render.results.description import bin_name
from lidartools.render.table import Page, Style, Table, source_notes

NAMES = {
    "miou": "mIoU",
    "miou_present": "mIoU of classes present",
    "accuracy": "accuracy",
    "mean_accuracy": "mean class accuracy",
    "fwiou": "frequency-weighted IoU",
}
_PER_CLASS = ("iou", "precision", "recall", "f1", "support")
_WORST_FRAMES = 10
_LITTLE_SUPPORT = 100


def breakdowns(summary: Summary) -> dict[str, dict[str, Summary]]:
    """Each breakdown that was asked for, as its parts by name."""
    found = {
        title: {bin_name(part["from"], part["to"]): part for part in summary[key]}
        for key, title in (
            ("by_range", "range (m)"),
            ("by_instance_size", "instance size (points)"),
        )
        if key in summary
    }
    return found | ({"scene": summary["by_scene"]} if "by_scene" in summary else {})


def page(summary: Summary) -> Page:
    unit = f"voxels of {summary['voxel_size']:g} m" if summary["voxel_size"] else "points"
    title = (
        f"{plural(summary['frames'], 'frame')}, {summary['labelled_points']:,} labelled {unit}; "
        f"label set {summary['label_set']}, rule {summary['rule']}"
    )
    tables = [_classes(summary), _overall(summary)]
    tables += [_breakdown(title, parts) for title, parts in breakdowns(summary).items()]
    tables += [_frames(summary["by_frame"])] if "by_frame" in summary else []
    tables += [_panoptic(summary)] if "panoptic" in summary else []
    tables += [_confusions(summary)] if summary["confusions"] else []
    return Page(title, _notes(summary), tables, _findings(summary))


def rows(summary: Summary) -> list[list[Any]]:
    """A row for each class of the whole, and of each part of each breakdown."""
    groups = {"all": {"all": summary}, **breakdowns(summary)}
    groups |= {"border": {"border": summary["border"]}} if "border" in summary else {}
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
    notes = source_notes(summary)
    if summary["tags"]:
        notes.append(
            f"Tags: {', '.join(f'{key}={value}' for key, value in summary['tags'].items())}."
        )
    if summary["left_out"]:
        notes.append(
            f"Left out, without predictions or labels: scene {listed(summary['left_out'], 24)}."
        )
    if summary["partial"]:
        notes.append(f"Partial: one side lacks {listed(summary['missing'], 4)}.")
    if summary["frames_seen_in_training"]:
        notes.append(
            f"The model was trained on {summary['frames_seen_in_training']:,} of these frames, "
            "so the scores overstate it."
        )
    if problem := summary.get("ci", {}).get("problem"):
        notes.append(problem[0].upper() + problem[1:])
    return notes


def _between(ends: list[float] | None, sign: str = "") -> str:
    return "" if ends is None or None in ends else f"{ends[0]:{sign}.3f} to {ends[1]:{sign}.3f}"


def _uncertainty(
    summary: Summary, pick: Any, names: list[str]
) -> list[tuple[tuple[str, Style], list[Any]]]:
    """Further columns: intervals, and the other model. `pick` finds a named score in a summary."""
    columns: list[tuple[tuple[str, Style], list[Any]]] = []
    certain = "ci" in summary and not summary["ci"]["problem"]
    if certain:
        columns.append(
            (("95% interval", "text"), [_between(pick(summary["ci"], n)) for n in names])
        )
    if against := summary.get("against"):
        columns.append((("other", "score"), [pick(against["other"], n) for n in names]))
        columns.append((("difference", "signed"), [pick(against["difference"], n) for n in names]))
        if certain:
            columns.append(
                (("its interval", "text"), [_between(pick(against["ci"], n), "+") for n in names])
            )
    return columns


def _table(title: str, columns: list[tuple[tuple[str, Style], list[Any]]], note: str = "") -> Table:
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
    extra = _uncertainty(summary, lambda part, name: part["iou"][name], names)
    return _table("Classes", [(("class", "text"), names), *columns, *extra])


def _overall(summary: Summary) -> Table:
    keys = [key for key in NAMES if key != "miou_present" or summary[key] != summary["miou"]]
    present = f"mIoU of the {summary['classes_present']} classes present"
    labels = [present if key == "miou_present" else NAMES[key] for key in keys]
    columns: list[tuple[tuple[str, Style], list[Any]]] = [
        (("", "text"), labels),
        (("score", "score"), [summary[key] for key in keys]),
    ]
    if "border" in summary:
        columns.append((("at borders", "score"), [summary["border"][key] for key in keys]))
    return _table("Overall", columns + _uncertainty(summary, dict.get, keys))


_PART_COLUMNS: list[tuple[str, Style]] = [
    ("mIoU present", "score"),
    ("classes", "count"),
    ("mIoU", "score"),
    ("accuracy", "score"),
    ("support", "count"),
]
_PART_KEYS = ("miou_present", "classes_present", "miou", "accuracy", "labelled_points")


def _breakdown(title: str, parts: dict[str, Summary]) -> Table:
    body = [[name, *(part[key] for key in _PART_KEYS)] for name, part in parts.items()]
    return Table(f"By {title}", [(title, "text"), *_PART_COLUMNS], body)


def _frames(frames: list[Summary]) -> Table:
    body = [
        [f"{f['scene']}/{f['frame']}", *(f[key] for key in _PART_KEYS)]
        for f in frames[:_WORST_FRAMES]
    ]
    note = "JSON and CSV have every frame." if len(frames) > _WORST_FRAMES else ""
    return Table("The worst frames", [("frame", "text"), *_PART_COLUMNS], body, note)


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
        f"PQ with IoU for stuff (PQ-dagger) is {scores['pq_dagger']:.3f}. An absent class "
        "counts as 0.",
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


def _findings(summary: Summary) -> list[str]:
    if summary["miou"] is None:
        return ["No point has a label, so there is nothing to score."]
    ends = _between(summary.get("ci", {}).get("miou"))
    findings = [
        f"mIoU is {summary['miou']:.3f}{ends and f' (95% interval {ends})'} by the "
        f"{summary['rule']} rule, "
        f"and accuracy {summary['accuracy']:.3f}."
    ]
    if summary["miou_present"] != summary["miou"]:
        findings.append(
            f"Over the {summary['classes_present']} of {len(summary['classes'])} classes that "
            "the truth holds, "
            f"mIoU is {summary['miou_present']:.3f}."
        )
    if against := summary.get("against"):
        ends = against["ci"]["miou"]
        verdict = ", with no interval" if ends is None else f" ({_between(ends, '+')}), "
        verdict += (
            ""
            if ends is None
            else "which could be chance"
            if ends[0] <= 0 <= ends[1]
            else "which is beyond chance"
        )
        findings.append(
            "Against the other model, mIoU differs by "
            f"{against['difference']['miou']:+.3f}{verdict}."
        )
    if summary["confusions"]:
        worst = summary["confusions"][0]
        findings.append(
            f"The commonest error is {worst['truth']} predicted as "
            f"{worst['predicted'] or 'ignored'}: "
            f"{worst['share_of_errors']:.0%} of all errors."
        )
    scored = [part for part in summary.get("by_range", ()) if part["labelled_points"]]
    if len(scored) > 1:
        near, far = scored[0], scored[-1]
        findings.append(
            f"Accuracy is {near['accuracy']:.3f} within {near['to']:g} m, "
            f"and {far['accuracy']:.3f} from {far['from']:g} m on."
        )
    if few := [
        name for name, support in summary["support"].items() if 0 < support < _LITTLE_SUPPORT
    ]:
        findings.append(
            f"With a support under {_LITTLE_SUPPORT}, the IoU says little for {listed(few)}."
        )
    return findings
