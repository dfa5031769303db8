"""What a source or a result holds, as tables."""

from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.info.shape import AboutFrames, AboutResult
from lidartools.ops.info.summary import summarise
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.table import Page, Section, Table

#: A longer table of raw labels waits for --all, if the label set knows every one.
_MOST_KNOWN_IDS = 12
_SCENE_KEYS = ("split", "sensor", "frames", "posed_frames", "points")


def page(summary: Summary) -> Page:
    title = (
        f"{plural(len(summary['scenes']), 'scene')}, {plural(summary['frames'], 'frame')}, "
        f"{plural(summary['points'], 'point')}; label set {summary['label_set']}"
    )
    said_above = {"scenes", "frames", "points", "label set"}
    if summary["finite_points"] == summary["points"]:
        said_above.add("finite points")
    sections = []
    if facts := [fact for fact in _facts(summary) if fact[0] not in said_above]:
        sections.append(Section("Contents", tables=[_contents(facts)]))
    sections.append(Section("Scenes", tables=[_scenes(summary)], figures=["scenes"]))
    if types := summary.get("column_types"):
        body = [list(pair) for pair in types.items()]
        columns = Table("Columns", [("name", "text"), ("type", "text")], body, main=True)
        sections.append(Section("Columns", tables=[columns]))
    if summary["raw_labels"]:
        sections.append(_raw_labels(summary))
    return Page(title, basis_notes(summary), sections=sections)


def _raw_labels(summary: Summary) -> Section:
    names, ids = summary["raw_label_names"], summary["raw_labels"]
    is_settled = len(ids) > _MOST_KNOWN_IDS and all(map(names.get, ids))
    table = Table(
        "Raw labels",
        [("id", "text"), ("name", "text"), ("points", "count")],
        [[key, names.get(key), count] for key, count in ids.items()],
        main=not is_settled,
    )
    findings = [f"The label set knows all {len(ids):,} raw ids that occur."] if is_settled else []
    if unknown := [key for key, name in names.items() if name is None]:
        findings.append(
            f"The label set does not know id {listed(unknown)}, so other commands will refuse it."
        )
    return Section("Raw labels", findings, [table], ["raw-labels"])


def _contents(facts: list[list[Any]]) -> Table:
    return Table("Contents", [("", "text"), ("", "text")], facts, main=True)


def _result_page(summary: Summary) -> Page:
    return Page(f"A result: {summary['kind']}", basis_notes(summary), [_contents(_facts(summary))])


def _result_rows(summary: Summary) -> list[list[Any]]:
    return [["key", "value"], *_facts(summary)]


def _scenes(summary: Summary) -> Table:
    return Table(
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
                scene["split"],
                scene["sensor"] or "(map)",
                scene["frames"],
                scene["posed_frames"],
                scene["points"],
                _unit(scene["metres_per_unit"]),
            ]
            for name, scene in summary["by_scene"].items()
        ],
        main=True,
    )


def rows(summary: Summary) -> list[list[Any]]:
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
    if not metres:
        return "degrees"
    return ", ".join(f"{unit:.7g} m".removeprefix("1 ") for unit in dict.fromkeys(metres))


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
    counts["withheld points"] = summary.get("withheld_points") or None
    facts = {
        "scenes": listed(summary["scenes"], 12),
        **{name: f"{count:,}" for name, count in counts.items() if count is not None},
        **{end: ", ".join(f"{v:.10g}" for v in summary.get(end) or ()) for end in ("min", "max")},
        "label set": summary.get("label_set"),
        "classes": listed(summary.get("classes", ()), 30),
        "columns": None if "column_types" in summary else ", ".join(summary.get("columns", ())),
        "rings": len(summary.get("rings", ())),
        **{name: words(settings) for name, settings in summary.get("layers", {}).items()},
        **{
            name.replace("_totals.", " "): f"{n:,}"
            for name, n in summary.get("layer_totals", {}).items()
        },
        "augmented": "; ".join(summary.get("augmented", ())),
        "tags": words(summary.get("tags", {})),
    }
    return [[name, value] for name, value in facts.items() if value] + [
        ["made by", line] for line in summary["commands"]
    ]


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.info import figures

    return figures(summary)


KIND = Kind(
    name="info",
    heading="Contents",
    shape=AboutFrames,
    summarise=summarise,
    later_keys={"passed_over": []},
    page=page,
    rows=rows,
    figures=_figures,
)
KIND_ABOUT_RESULT = Kind(
    name="about a result",
    heading="Contents",
    shape=AboutResult,
    page=_result_page,
    rows=_result_rows,
)
