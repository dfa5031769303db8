"""Scores by range, instance size, scene and frame, and at borders: a section for each."""

from typing import Any, NamedTuple

from lidartools.core.errors import listed, plural
from lidartools.core.rules import RULES, Rule
from lidartools.core.tally import Summary
from lidartools.ops.evaluate import side_by_side
from lidartools.render.results.score_models import (
    Column,
    Model,
    models_of,
    table_of_columns,
    table_of_models,
)
from lidartools.render.table import Section, Style, Table, bin_name, show


class Parts(NamedTuple):
    """A way to divide the points."""

    #: What --by calls it, which is also the name of its figure.
    name: str
    #: With its unit, for a heading or an axis.
    by: str


PARTS = {
    "by_range": Parts("range", "range (m)"),
    "by_instance_size": Parts("instance-size", "instance size (points)"),
    "by_scene": Parts("scene", "scene"),
}
_WORST_FRAMES = 10
_COLUMNS: dict[str, tuple[str, Style]] = {
    "miou": ("mIoU", "score"),
    "fwiou": ("fwIoU", "score"),
    "accuracy": ("accuracy", "score"),
    "classes_present": ("classes", "count"),
    "labelled_points": ("support", "count"),
}


def parts_of(scores: Summary, key: str) -> dict[str, Summary]:
    """The parts of one breakdown, by name."""
    if key == "by_scene":
        return scores[key]
    if key == "border":
        return {"all": scores, "at borders": scores["border"]}
    return {bin_name(part["from"], part["to"]): part for part in scores[key]}


def filled_parts(scores: Summary, key: str) -> dict[str, Summary]:
    """Those whose truth holds a labelled point."""
    parts = parts_of(scores, key)
    return {name: part for name, part in parts.items() if any(map(any, part["confusion"][1:]))}


def shared_classes(models: list[Model], key: str) -> list[str]:
    """Those that every part holds, for each model."""
    parts = (part for model in models for part in parts_of(model.scores, key).values())
    return side_by_side.shared_by_parts(parts)


def ranked_frames(frames: list[Summary]) -> tuple[str, list[Summary]]:
    """The score that ranks frames, and the worst first. Old results have no `fwiou` for them."""
    key = "fwiou" if all("fwiou" in frame for frame in frames) else "accuracy"
    return key, sorted(frames, key=lambda frame: (frame[key] is None, frame[key] or 0))


def in_order_of(ranked: list[Summary], model: Model) -> list[Summary]:
    """One model's scores of the same frames."""
    by_key = {(frame["scene"], frame["frame"]): frame for frame in model.scores["by_frame"]}
    return [by_key.get((frame["scene"], frame["frame"]), {}) for frame in ranked]


def sections(summary: Summary) -> list[Section]:
    found = [_of_parts(summary, key) for key in PARTS if key in summary]
    if "by_frame" in summary:
        found.append(Section("Frames", [], [_worst_frames(summary)], ["frames"]))
    if "border" in summary:
        found.append(_borders(summary))
    return found


def _of_parts(summary: Summary, key: str) -> Section:
    (name, by), models = PARTS[key], models_of(summary, key)
    tables, findings = [_parts_table(summary, key, f"By {by}", by)], []
    if key == "by_range":
        tables += [_iou_by_range(summary, model) for model in models]
        findings = [line for model in models for line in _near_and_far(model)]
    figures = [name, f"{name}-classes", f"{name}-classes-other"]
    return Section(name.replace("-", " ").capitalize(), findings, tables, figures)


def _parts_table(summary: Summary, key: str, title: str, by: str) -> Table:
    models, keys = models_of(summary, key), list(_COLUMNS)
    rule = RULES.get(summary["rule"], Rule())
    if key == "border" or not side_by_side.over_all_classes("miou", rule, summary["sparse"]):
        keys.remove("miou")
    shared = shared_classes(models, key)
    note = "No class is in every row, so there is no shared mIoU."
    if shared:
        note = (
            f"The shared mIoU is over the {plural(len(shared), 'class')} in every row with "
            f"support: {listed(shared)}."
        )

    def rows_of(model: Model) -> list[list[Any]]:
        return [
            [name, side_by_side.mean_over(part, shared), *(part[score] for score in keys)]
            for name, part in parts_of(model.scores, key).items()
        ]

    heads: list[tuple[str, Style]] = [(by, "text"), ("shared mIoU", "score")]
    return table_of_models(title, models, heads + [_COLUMNS[k] for k in keys], rows_of, note)


def iou_where_present(part: Summary, name: str) -> float | None:
    """Where the truth lacks a class, its IoU of 0 says only that it was predicted."""
    return part["iou"][name] if part["support"][name] else None


def _iou_by_range(summary: Summary, model: Model) -> Table:
    names = [name for name, support in summary["support"].items() if support]
    columns: list[Column] = [(("class", "text"), names)]
    for heading, part in filled_parts(model.scores, "by_range").items():
        columns.append(((heading, "score"), [iou_where_present(part, name) for name in names]))
    return table_of_columns(model.titled("IoU by class and range (m)"), columns)


def _near_and_far(model: Model) -> list[str]:
    scored = [part for part in model.scores["by_range"] if part["labelled_points"]]
    if len(scored) < 2 or scored[0]["to"] is None:
        return []
    near, far = scored[0], scored[-1]
    return [
        f"{model.prefix}Accuracy is {show(near['accuracy'], 'score')} within {near['to']:g} m, "
        f"and {show(far['accuracy'], 'score')} from {far['from']:g} m on."
    ]


def _worst_frames(summary: Summary) -> Table:
    models = models_of(summary, "by_frame")
    rank, ranked = ranked_frames(summary["by_frame"])
    keys = list(dict.fromkeys([rank, "accuracy", "classes_present", "labelled_points"]))
    whose = f"{models[0].name}'s " if models[0].name else ""
    note = f"By {whose}{_COLUMNS[rank][0]}, in which a class weighs as much as it has points."
    if len(ranked) > _WORST_FRAMES:
        note += " JSON and CSV have every frame."
    worst = ranked[:_WORST_FRAMES]

    def rows_of(model: Model) -> list[list[Any]]:
        return [
            [f"{frame['scene']}/{frame['frame']}", *map(scores.get, keys)]
            for frame, scores in zip(worst, in_order_of(worst, model), strict=True)
        ]

    heads: list[tuple[str, Style]] = [("frame", "text"), *(_COLUMNS[key] for key in keys)]
    return table_of_models("The worst frames", models, heads, rows_of, note)


def _borders(summary: Summary) -> Section:
    models, names = models_of(summary, "border"), summary["classes"]
    findings = [
        f"{model.prefix}RangeNet++'s border mIoU, over all classes, is "
        f"{show(model.scores['border']['miou'], 'score')}."
        for model in models
    ]
    columns: list[Column] = [(("class", "text"), names)]
    for model in models:
        iou = list(model.scores["border"]["iou"].values())
        columns.append(((model.name or "border IoU", "score"), iou))
    overall = _parts_table(summary, "border", "At borders", "points")
    return Section("Borders", findings, [overall, table_of_columns("Border IoU by class", columns)])
