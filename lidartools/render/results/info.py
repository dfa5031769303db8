"""What a source or a result holds, as tables."""

from typing import Any

from lidartools.core.errors import listed
from lidartools.core.tally import Summary
from lidartools.render.table import Page, Table, source_notes

_SCENE_KEYS = ("split", "sensor", "frames", "posed_frames", "points")


def page(summary: Summary) -> Page:
    tables = [Table("Contents", [("", "text"), ("", "text")], _facts(summary))]
    if "by_scene" in summary:
        tables.append(
            Table(
                "Scenes",
                [
                    ("scene", "text"),
                    ("split", "text"),
                    ("sensor", "text"),
                    ("frames", "count"),
                    ("with pose", "count"),
                    ("points", "count"),
                    ("unit", "text"),
                ],
                [
                    [
                        name,
                        *({**s, "sensor": s["sensor"] or "(map)"}[key] for key in _SCENE_KEYS),
                        _unit(s["metres_per_unit"]),
                    ]
                    for name, s in summary["by_scene"].items()
                ],
            )
        )
    names = summary.get("raw_label_names", {})
    if summary.get("raw_labels"):
        body = [[key, names.get(key), count] for key, count in summary["raw_labels"].items()]
        tables.append(
            Table("Raw labels", [("id", "text"), ("name", "text"), ("points", "count")], body)
        )
    unknown = [key for key, name in names.items() if name is None]
    findings = [
        f"The label set does not know id {listed(unknown)}, so other commands will refuse it."
    ]
    return Page(
        f"A source of {summary['kind']}"
        if "by_scene" in summary
        else f"A result: {summary['kind']}",
        source_notes(summary),
        tables,
        findings if unknown else [],
    )


def rows(summary: Summary) -> list[list[Any]]:
    if "by_scene" not in summary:
        return [["key", "value"], *_facts(summary)]
    corners = [f"{end}_{axis}" for end in ("min", "max") for axis in "xyz"]
    return [["scene", *_SCENE_KEYS, *corners]] + [
        [
            name,
            *(scene[key] for key in _SCENE_KEYS),
            *(scene["min"] or [None] * 3),
            *(scene["max"] or [None] * 3),
        ]
        for name, scene in summary["by_scene"].items()
    ]


def _unit(metres: list[float] | None) -> str:
    return (
        ", ".join(f"{unit:.7g} m".removeprefix("1 ") for unit in dict.fromkeys(metres))
        if metres
        else "degrees"
    )


def _facts(summary: Summary) -> list[list[Any]]:
    def words(values: dict[str, Any]) -> str:
        return ", ".join(
            f"{key} {value}"
            for key, value in values.items()
            if value not in (None, []) and key != "beams"
        )

    counts = {
        key.replace("_", " "): summary.get(key) for key in ("frames", "points", "finite_points")
    }
    facts = {
        "scenes": listed(summary["scenes"], 12),
        **{name: f"{count:,}" for name, count in counts.items() if count is not None},
        **{end: ", ".join(f"{v:.10g}" for v in summary.get(end) or ()) for end in ("min", "max")},
        "label set": summary.get("label_set"),
        "classes": listed(summary.get("classes", ()), 30),
        "columns": ", ".join(summary.get("columns", ())),
        "rings": len(summary.get("rings", ())),
        **{name: words(settings) for name, settings in summary.get("layers", {}).items()},
        **{
            name.replace("_totals.", " "): f"{n:,}"
            for name, n in summary.get("layer_totals", {}).items()
        },
        "tags": words(summary.get("tags", {})),
    }
    return [[name, value] for name, value in facts.items() if value] + [
        ["made by", line] for line in summary["commands"]
    ]
