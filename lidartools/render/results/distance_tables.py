"""Tables of distances.

Likeness is told by the Jensen-Shannon distance, in which a class weighs as much as its share. The
scene distance is shown as its paper defines it, and no finding rests on it.
"""

import statistics
from typing import Any

from lidartools.core.tally import Summary
from lidartools.render.table import Style, Table

TITLES = {
    "distance": "Scene distance",
    "dynamic_distance": "Dynamic distance",
    "instance_distance": "Distance in instances per frame",
    "jensen_shannon": "Jensen-Shannon distance",
}
LIKENESS = "jensen_shannon"
#: A scene or a class with fewer labelled points is too slight to bear a finding.
FEW_POINTS = 1000
#: A table with more rows does not leave room on one screen for the findings.
MOST_MAIN_ROWS = 12
_SCREEN_WIDTH = 80


def known(summary: Summary) -> list[str]:
    """The matrices that hold any distance."""
    return [key for key in TITLES if any(v is not None for row in summary[key] for v in row)]


def fits_a_screen(names: list[str]) -> bool:
    """Whether a matrix of them does."""
    width = min(max(map(len, names)), 24) + 3 + 6 * len(names)
    return len(names) <= MOST_MAIN_ROWS and width <= _SCREEN_WIDTH


def matrix(
    title: str,
    names: list[str],
    values: list[list[float | None]],
    note: str = "",
    main: bool = False,
) -> Table:
    numbered = max(map(len, names)) > 6
    heads = [str(number) for number in range(1, len(names) + 1)] if numbered else names
    return Table(
        title,
        [("", "text"), *((head, "score") for head in heads)],
        [
            [f"{head:>{len(heads[-1])}} {name}" if numbered else name, *row]
            for head, name, row in zip(heads, names, values, strict=True)
        ],
        note,
        main=main,
    )


def fewest_points(summary: Summary) -> int:
    """That a scene needs to be judged. Where all are small, as patches are, it needs fewer."""
    return min(FEW_POINTS, statistics.median_high(map(sum, summary["class_points"])) // 4)


def substantial(summary: Summary) -> list[int]:
    """The scenes with enough points to be judged, or all if fewer than two have."""
    fewest = fewest_points(summary)
    rows = range(len(summary["scenes"]))
    enough = [row for row in rows if sum(summary["class_points"][row]) >= fewest]
    return enough if len(enough) > 1 else list(rows)


def most_different(ours: list[float], theirs: list[float]) -> list[int]:
    """The positions of the classes whose shares differ, the largest difference first."""
    differing = [number for number in range(len(ours)) if ours[number] != theirs[number]]
    return sorted(differing, key=lambda number: -abs(ours[number] - theirs[number]))


def nearest(summary: Summary) -> list[Table]:
    """The nearest to each scene and, of many, first those that have nothing near."""
    names, enough = summary["scenes"], substantial(summary)
    floors = (summary["noise_floor"] or {}).get("scenes", {})
    body: list[list[Any]] = []
    for i, row in enumerate(summary[LIKENESS]):
        j = min((j for j in enough if j != i), key=row.__getitem__)
        floor = (floors.get(names[i], {}).get(LIKENESS) or {}).get("median")
        body.append([names[i], names[j], row[j], floor, _largest_gap(summary, i, j)])
    unit = summary["group"] or "scene"
    columns: list[tuple[str, Style]] = [
        (unit, "text"), ("nearest", "text"), ("distance", "score"), ("noise", "score"),
        ("differs most in", "text"),
    ]  # fmt: skip
    note = "Noise is the median distance between stretches of the scene itself."
    if all(row[3] is None for row in body):
        columns, body, note = columns[:3] + columns[4:], [row[:3] + row[4:] for row in body], ""
    title = "The nearest to each, by Jensen-Shannon distance"
    if len(names) <= MOST_MAIN_ROWS:
        return [Table(title, columns, body, note, main=not summary["group"])]
    loneliest = sorted((body[i] for i in enough), key=lambda row: -row[2])[:MOST_MAIN_ROWS]
    return [
        Table(
            "The least like any other, by Jensen-Shannon distance",
            columns,
            loneliest,
            note,
            main=True,
        ),
        Table(title, columns, body),
    ]


def _largest_gap(summary: Summary, i: int, j: int) -> str | None:
    """Results of earlier releases lack the shares."""
    if "descriptors" not in summary:
        return None
    order = most_different(summary["descriptors"][i], summary["descriptors"][j])
    return summary["classes"][order[0]] if order else None


def spreads(summary: Summary, key: str) -> dict[str, Summary]:
    """The spread of one distance within and between sources, and within scenes."""
    found = {}
    for row in summary["between_sources"]:
        first, second = row["sources"]
        found[f"within {first}" if first == second else f"{first} to {second}"] = row[key]
    found["noise: within a scene"] = (summary["noise_floor"] or {}).get(key)
    return {name: spread for name, spread in found.items() if spread}


def spread(summary: Summary, key: str) -> Table:
    measures = ("min", "median", "max", "mean", "deviation")
    return Table(
        f"{TITLES[key]} within and between sources",
        [("", "text"), ("pairs", "count"), *((name, "score") for name in measures)],
        [
            [name, s["pairs"], *(s[m] for m in measures)]
            for name, s in spreads(summary, key).items()
        ],
    )


def by_z_score(summary: Summary) -> list[tuple[str, Summary]]:
    varying = [item for item in summary["class_extremes"].items() if item[1]["largest_z"]]
    return sorted(varying, key=lambda item: -abs(item[1]["largest_z"]))


def extremes(summary: Summary) -> Table:
    return Table(
        "Where each class stands out most",
        [
            ("class", "text"),
            ("largest z", "number"),
            ("in", "text"),
            ("points there", "count"),
        ],
        [
            [name, c["largest_z"], c["in_scene"], c["points_there"]]
            for name, c in by_z_score(summary)
        ],
    )
