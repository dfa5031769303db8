"""Distances as tables and findings."""

from itertools import combinations
from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.distance.shape import Distances
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.table import Page, Table

TITLES = {
    "distance": "Scene distance",
    "dynamic_distance": "Dynamic distance",
    "instance_distance": "Distance in instances per frame",
    "jensen_shannon": "Jensen-Shannon distance",
}
_FEW_POINTS = 1000
_LEADING_CLASSES = 8
_FEW_SOURCES = 4


def known(summary: Summary) -> list[str]:
    """The matrices that hold any distance."""
    return [key for key in TITLES if any(v is not None for row in summary[key] for v in row)]


def leading(summary: Summary) -> str:
    return "jensen_shannon" if any(None in row for row in summary["distance"]) else "distance"


def page(summary: Summary) -> Page:
    names, unit = summary["scenes"], summary["group"] or "scene"
    title = f"Distances between {plural(len(names), unit)}; label set {summary['label_set']}"
    notes = basis_notes(summary, "with no labelled point")
    lacking: dict[str, list[str]] = {}
    for source in summary["sources"]:
        if classes := listed(source["classes_not_labelled"], 12):
            lacking.setdefault(classes, []).append(source["name"])
    notes += [
        f"{listed(sources)} does not label {classes}: its share of 0 there counts as a difference."
        for classes, sources in lacking.items()
    ]
    if "distance" not in known(summary):
        notes.append(
            "The scene and dynamic distances need three scenes, or --reference: between two, "
            "every z-score is 1 or -1."
        )
    tables = [matrix_table(TITLES[key], names, summary[key]) for key in known(summary)]
    if len(names) > 2:
        tables.append(_nearest(summary))
    if summary["between_sources"] or summary["noise_floor"]:
        tables.append(_spreads(summary))
    if summary["class_extremes"]:
        tables.append(_classes(summary))
    return Page(title, notes, tables, _between_sources(summary) + _findings(summary))


def rows(summary: Summary) -> list[list[Any]]:
    names = summary["scenes"]
    return [["first", "second", *TITLES]] + [
        [names[i], names[j], *(summary[key][i][j] for key in TITLES)]
        for i, j in combinations(range(len(names)), 2)
    ]


def matrix_table(title: str, names: list[str], matrix: list[list[float | None]]) -> Table:
    numbered = max(map(len, names)) > 6
    heads = [str(number) for number in range(1, len(names) + 1)] if numbered else names
    return Table(
        title,
        [("", "text"), *((head, "score") for head in heads)],
        [
            [f"{head:>{len(heads[-1])}} {name}" if numbered else name, *row]
            for head, name, row in zip(heads, names, matrix, strict=True)
        ],
        optional=True,
    )


def main_classes(summary: Summary, i: int, j: int) -> str:
    """The two classes that make up most of one squared distance."""
    scores = summary["z_scores"]
    if None in scores[i]:
        return ""
    squares = {
        name: (a - b) ** 2
        for name, a, b in zip(summary["classes"], scores[i], scores[j], strict=True)
    }
    largest = sorted(squares, key=lambda name: -squares[name])[:2]
    return ", ".join(
        f"{name} {squares[name] / sum(squares.values()):.0%}" for name in largest if squares[name]
    )


def _nearest(summary: Summary) -> Table:
    names, key = summary["scenes"], leading(summary)
    floors = (summary["noise_floor"] or {}).get("scenes", {})
    body = []
    for i, row in enumerate(summary[key]):
        j = min((j for j in range(len(names)) if j != i), key=row.__getitem__)
        floor = (floors.get(names[i], {}).get(key) or {}).get("median")
        body.append([names[i], names[j], row[j], floor, main_classes(summary, i, j)])
    return Table(
        "The nearest to each",
        [
            ("scene", "text"),
            ("nearest", "text"),
            ("distance", "score"),
            ("noise", "score"),
            ("made up of", "text"),
        ],
        body,
        "Noise is the median distance between stretches of the scene itself.",
    )


def spreads(summary: Summary, key: str) -> dict[str, Summary]:
    """The spread of one distance within and between sources, and within scenes."""
    found = {}
    for row in summary["between_sources"]:
        first, second = row["sources"]
        found[f"within {first}" if first == second else f"{first} to {second}"] = row[key]
    found["noise: within a scene"] = (summary["noise_floor"] or {}).get(key)
    return {name: spread for name, spread in found.items() if spread}


def _spreads(summary: Summary) -> Table:
    key, measures = leading(summary), ("min", "median", "max", "mean", "deviation")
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


def _classes(summary: Summary) -> Table:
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
        "z-scoring gives every class that varies the same weight, however few points it has.",
    )


def _between_sources(summary: Summary) -> list[str]:
    """For a few sources: how far apart each two are, and the classes that differ most."""
    shares, key = summary.get("source_shares", {}), leading(summary)
    rows = {tuple(row["sources"]): row[key] for row in summary["between_sources"]}
    findings = []
    for first, second in combinations(shares if len(shares) <= _FEW_SOURCES else (), 2):
        ours, theirs = shares[first], shares[second]
        gaps = {name: abs(ours[name] - theirs[name]) for name in ours}
        most = sorted(filter(gaps.get, gaps), key=lambda name: -gaps[name])[:3]
        text = f"{first} and {second} differ by {sum(gaps.values()) / 2:.0%} of their voxels"
        if most:
            text += ", most in " + listed(
                f"{n} ({ours[n]:.1%} against {theirs[n]:.1%})" for n in most
            )
        within = [
            f"{own['median']:.3f} within {name}"
            for name in (first, second)
            if (own := rows.get((name, name)))
        ]
        if within and (between := rows.get((first, second))):
            text += (
                f". Their scenes lie {between['median']:.3f} apart (median), against "
                f"{' and '.join(within)}"
            )
        findings.append(f"{text}.")
    if bare := [s["name"] for s in summary["sources"] if shares and s["name"] not in shares]:
        findings.append(f"With no labels in {listed(bare)}, only --by geometry can compare it.")
    return findings


def _findings(summary: Summary) -> list[str]:
    names, key = summary["scenes"], leading(summary)
    matrix, measure = summary[key], TITLES[key].replace("Scene", "scene")
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: matrix[pair[0]][pair[1]])
    if not pairs:
        return ["One scene has nothing to be compared with."]

    def about(i: int, j: int) -> str:
        details = [f"{measure} {matrix[i][j]:.3f}", main_classes(summary, i, j)]
        return f"{names[i]} and {names[j]} ({'; '.join(filter(None, details))})"

    findings = [f"Compared are {about(*pairs[0])}."]
    if len(pairs) > 1:
        findings = [f"Most alike are {about(*pairs[0])}.", f"Least alike are {about(*pairs[-1])}."]
    if floor := (summary["noise_floor"] or {}).get(key):
        within = sum(matrix[i][j] <= floor["max"] for i, j in pairs)
        findings.append(
            f"Stretches of one scene lie {floor['median']:.3f} apart (median) and up to "
            f"{floor['max']:.3f}. "
            f"{within:,} of {plural(len(pairs), 'pair')} here are no further apart than that."
        )
    for name, found in by_z_score(summary)[:_LEADING_CLASSES] if summary["class_extremes"] else ():
        if found["largest_z"] > 2 and found["points_there"] < _FEW_POINTS:
            findings.append(
                f"{name} has a z-score of {found['largest_z']:.1f} in {found['in_scene']} "
                "from only "
                f"{plural(found['points_there'], 'point')}, so that scene's distances rest on "
                "little."
            )
    return findings


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.distances import figures

    return figures(summary)


KIND = Kind(
    name="distances",
    heading="How alike its scenes are",
    shape=Distances,
    later_keys={"passed_over": []},
    page=page,
    rows=rows,
    figures=_figures,
)
