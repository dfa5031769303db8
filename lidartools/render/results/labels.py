"""Label sets as tables."""

from typing import Any

from lidartools.core.errors import listed
from lidartools.core.tally import Summary
from lidartools.ops.label_tables import LabelSetDetail, LabelSets
from lidartools.render.kind import Kind
from lidartools.render.table import Page, Section, Table


def page(summary: Summary) -> Page:
    if "label_sets" in summary:
        body = [
            [name, s["classes"], s["rule"], s["about"]] for name, s in summary["label_sets"].items()
        ]
        table = Table(
            "Built in",
            [("name", "text"), ("classes", "count"), ("rule", "text"), ("about", "text")],
            body,
        )
        return Page("Label sets", tables=[table])
    classes = Table(
        "Classes",
        [("class", "count"), ("name", "text"), ("kind", "text"), ("made of", "text")],
        [
            [
                c["class"],
                name,
                _nature(c),
                ", ".join([*_ids(c["ids"], name), *c["from"]]),
            ]
            for name, c in summary["classes"].items()
        ],
        f"Ignored: {', '.join(_ids(summary['ignored'], '')) or 'nothing'}.",
    )
    maps = [
        Table(
            f"Map into {target}",
            [("class", "text"), ("merges", "text")],
            [
                [name, ", ".join(members) or "(not labelled)"]
                for name, members in mapping["merges"].items()
            ],
            f"Dropped: {listed(mapping['drops'], 60) or 'nothing'}.",
            main=len(summary["maps"]) == 1,
        )
        for target, mapping in summary["maps"].items()
    ]
    targets = listed(summary["maps"])
    findings = [f"--labels maps it into {targets}."] if len(maps) > 1 else []
    note = f"Scored by the {summary['rule']} rule. Predictions hold {summary['predictions']} ids."
    title = ": ".join(filter(None, [summary["name"], summary["about"]]))
    return Page(title, [note], [classes], sections=[Section("Maps", findings, maps)])


def rows(summary: Summary) -> list[list[Any]]:
    table = page(summary).tables[0]
    return [[name for name, _ in table.columns], *table.rows]


def _nature(entry: Summary) -> str:
    if entry["dynamic"]:
        return "dynamic"
    return "thing" if entry["thing"] else ""


def _ids(ids: dict[str, str | None], own: str) -> list[str]:
    return [key if name in (None, own) else f"{key} {name}" for key, name in ids.items()]


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.labels import figures

    return figures(summary)


KIND = Kind(
    name="labels",
    heading="Labels",
    shape=LabelSetDetail | LabelSets,
    page=page,
    rows=rows,
    figures=_figures,
)
