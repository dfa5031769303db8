"""Scores by range, scene, instance size and frame, as tables."""

from lidartools.core.errors import listed, plural
from lidartools.core.rules import RULES, Rule
from lidartools.core.tally import Summary
from lidartools.ops.evaluate import side_by_side
from lidartools.render.table import Style, Table, bin_name

_WORST_FRAMES = 10
_BINNED = {"by_range": "range (m)", "by_instance_size": "instance size (points)"}
_COLUMNS: dict[str, tuple[str, Style]] = {
    "miou": ("mIoU", "score"),
    "fwiou": ("fwIoU", "score"),
    "accuracy": ("accuracy", "score"),
    "classes_present": ("classes", "count"),
    "labelled_points": ("support", "count"),
}


def breakdowns(summary: Summary) -> dict[str, dict[str, Summary]]:
    """Each breakdown that was asked for, as its parts by name."""
    found = {
        title: {bin_name(part["from"], part["to"]): part for part in summary[key]}
        for key, title in _BINNED.items()
        if key in summary
    }
    if "by_scene" in summary:
        found["scene"] = summary["by_scene"]
    return found


def shared_means(parts: dict[str, Summary]) -> tuple[list[str], list[float | None]]:
    """The classes that all parts hold, and each part's mIoU over them. Old results lack this."""
    shared = side_by_side.shared_by_parts(parts.values())
    return shared, [side_by_side.mean_over(part, shared) for part in parts.values()]


def ranked_frames(frames: list[Summary]) -> tuple[str, list[Summary]]:
    """The score that ranks frames, and the worst first. Old results have no `fwiou` for them."""
    key = "fwiou" if all("fwiou" in frame for frame in frames) else "accuracy"
    return key, sorted(frames, key=lambda frame: (frame[key] is None, frame[key] or 0))


def tables(summary: Summary) -> list[Table]:
    rule = RULES.get(summary["rule"], Rule())
    keys = list(_COLUMNS)
    if not side_by_side.over_all_classes("miou", rule, summary["sparse"]):
        keys.remove("miou")
    found = [_parts(f"By {by}", by, parts, keys) for by, parts in breakdowns(summary).items()]
    if "by_frame" in summary:
        found.append(_worst_frames(summary["by_frame"]))
    if "border" in summary:
        parts = {"all": summary, "at borders": summary["border"]}
        found.append(_parts("At borders", "points", parts, [key for key in keys if key != "miou"]))
    return found


def _parts(title: str, by: str, parts: dict[str, Summary], keys: list[str]) -> Table:
    shared, means = shared_means(parts)
    note = "No class is in every row, so there is no shared mIoU."
    if shared:
        note = (
            f"The shared mIoU is over the {plural(len(shared), 'class')} in every row with "
            f"support: {listed(shared)}."
        )
    return Table(
        title,
        [(by, "text"), ("shared mIoU", "score"), *(_COLUMNS[key] for key in keys)],
        [
            [name, mean, *(part[key] for key in keys)]
            for (name, part), mean in zip(parts.items(), means, strict=True)
        ],
        note,
    )


def _worst_frames(frames: list[Summary]) -> Table:
    rank, ranked = ranked_frames(frames)
    keys = list(dict.fromkeys([rank, "accuracy", "classes_present", "labelled_points"]))
    note = f"By {_COLUMNS[rank][0]}, in which a class weighs as much as it has points."
    if len(frames) > _WORST_FRAMES:
        note += " JSON and CSV have every frame."
    return Table(
        "The worst frames",
        [("frame", "text"), *(_COLUMNS[key] for key in keys)],
        [[f"{f['scene']}/{f['frame']}", *(f[key] for key in keys)] for f in ranked[:_WORST_FRAMES]],
        note,
    )
