"""Distances as a page: how alike scenes and sources are, and the paper's scene distance."""

from itertools import combinations
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.distance.shape import Distances
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results import distance_tables as tables
from lidartools.render.results.distance_tables import FEW_POINTS, LIKENESS, TITLES
from lidartools.render.table import Page, Section

_FEW_SOURCES = 4
_MOST_SOURCE_FINDINGS = 2
_LARGE_Z = 1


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
    if len(names) < 2:
        return Page(title, notes, findings=["One scene has nothing to be compared with."])
    sections = [*_sources(summary), _likeness(summary)]
    if "distance" in tables.known(summary):
        sections.append(_scene_distance(summary))
    else:
        notes.append(
            "The scene and dynamic distances need three scenes, or --reference: between two, "
            "every z-score is 1 or -1."
        )
    return Page(title, notes, sections=sections)


def rows(summary: Summary) -> list[list[Any]]:
    names = summary["scenes"]
    return [["first", "second", *TITLES]] + [
        [names[i], names[j], *(summary[key][i][j] for key in TITLES)]
        for i, j in combinations(range(len(names)), 2)
    ]


def _sources(summary: Summary) -> list[Section]:
    """For a few sources: how far apart each two are, and the classes that differ most."""
    shares = summary.get("source_shares", {})
    # Where each scene is its own source, as with a list of files, the scenes' findings say it all.
    is_few = len(shares) <= _FEW_SOURCES and (
        len(shares) == 2 or len(shares) < len(summary["scenes"])
    )
    pairs = list(combinations(shares, 2)) if is_few else []
    pairs.sort(key=lambda pair: -_share_that_differs(*(shares[name] for name in pair)))
    told = [_between_sources(summary, *pair) for pair in pairs]
    findings, remarks = told[:_MOST_SOURCE_FINDINGS], told[_MOST_SOURCE_FINDINGS:]
    if bare := [s["name"] for s in summary["sources"] if shares and s["name"] not in shares]:
        findings.append(f"With no labels in {listed(bare)}, only --by geometry can compare it.")
    if not (findings or tables.spreads(summary, LIKENESS)):
        return []
    title = "Sources" if len(summary["sources"]) > 1 else "Spread"
    return [Section(title, findings, [tables.spread(summary, LIKENESS)], ["spread"], remarks)]


def _share_that_differs(ours: dict[str, float], theirs: dict[str, float]) -> float:
    return sum(abs(ours[name] - theirs[name]) for name in ours) / 2


def _between_sources(summary: Summary, first: str, second: str) -> str:
    ours, theirs = summary["source_shares"][first], summary["source_shares"][second]
    text = f"{first} and {second} differ by {_share_that_differs(ours, theirs):.0%} of their voxels"
    if classes := _differences(summary, list(ours.values()), list(theirs.values()), 3):
        text += f", most in {classes}"
    spreads = {tuple(row["sources"]): row[LIKENESS] for row in summary["between_sources"]}
    within = [
        f"{own['median']:.3f} within {name}"
        for name in (first, second)
        if (own := spreads.get((name, name)))
    ]
    if within and (between := spreads.get((first, second))):
        text += (
            f". Their scenes lie {between['median']:.3f} apart (median), against "
            f"{' and '.join(within)}"
        )
    return f"{text}."


def _differences(summary: Summary, ours: list[float], theirs: list[float], most: int) -> str:
    return listed(
        f"{summary['classes'][number]} ({ours[number]:.1%} against {theirs[number]:.1%})"
        for number in tables.most_different(ours, theirs)[:most]
    )


def _likeness(summary: Summary) -> Section:
    names, enough = summary["scenes"], np.array(tables.substantial(summary))
    firsts, seconds = (enough[side] for side in np.triu_indices(len(enough), 1))
    apart = np.array(summary[LIKENESS], float)[firsts, seconds]
    closest, furthest = ((firsts[pair], seconds[pair]) for pair in (apart.argmin(), apart.argmax()))
    findings = [f"Compared are {_pair(summary, *closest)}."]
    if len(apart) > 1:
        findings = [
            f"Most alike are {_pair(summary, *closest, with_classes=False)}.",
            f"Least alike are {_pair(summary, *furthest)}.",
        ]
    if floor := (summary["noise_floor"] or {}).get(LIKENESS):
        findings.append(_against_noise(apart, floor))
    if slight := [names[row] for row in np.setdiff1d(range(len(names)), enough)]:
        fewest = tables.fewest_points(summary)
        findings.append(f"Not judged, with under {fewest:,} labelled points: {listed(slight, 3)}.")
    is_main = len(names) == 2 or bool(summary["group"])
    shown = [
        *(tables.nearest(summary) if len(names) > 2 else []),
        tables.matrix(TITLES[LIKENESS], names, summary[LIKENESS], main=is_main),
    ]
    return Section("Likeness", findings, shown, ["jensen-shannon"])


def _against_noise(apart: Array, floor: Summary) -> str:
    text = (
        f"Stretches of one scene lie {floor['median']:.3f} apart (median) and up to "
        f"{floor['max']:.3f}."
    )
    if within := int(np.count_nonzero(apart <= floor["max"])):
        return f"{text} No further apart than that: {within:,} of {plural(len(apart), 'pair')}."
    return f"{text} Every pair here is further apart than that."


def _pair(summary: Summary, i: int, j: int, with_classes: bool = True) -> str:
    names, shares = summary["scenes"], summary.get("descriptors")
    text = f"{names[i]} and {names[j]} ({TITLES[LIKENESS]} {summary[LIKENESS][i][j]:.3f})"
    if with_classes and shares and (classes := _differences(summary, shares[i], shares[j], 2)):
        text += f". Their voxels differ most in {classes}"
    return text


def _scene_distance(summary: Summary) -> Section:
    names, known = summary["scenes"], tables.known(summary)
    # Only --group and --reference take the scale from other scenes than those compared.
    is_asked_for = bool(summary["group"]) or summary["standardised_over"] != len(names)
    is_main = is_asked_for or tables.fits_a_screen(names)
    shown = [
        tables.matrix(TITLES["distance"], names, summary["distance"], _caveat(summary), is_main)
    ]
    shown += [
        tables.matrix(TITLES[key], names, summary[key])
        for key in ("dynamic_distance", "instance_distance")
        if key in known
    ]
    if tables.spreads(summary, "distance"):
        shown.append(tables.spread(summary, "distance"))
    if summary["class_extremes"]:
        shown.append(tables.extremes(summary))
    figures = ["distance", "z-scores", "distance-spread"]
    figures += ["dynamic-distance", "dynamic-distance-spread", "instance-distance"]
    return Section("Scene distance", tables=shown, figures=figures)


def _caveat(summary: Summary) -> str:
    extremes = tables.by_z_score(summary) if summary["class_extremes"] else []
    slight = sorted(
        (found["points_there"], name, found["in_scene"])
        for name, found in extremes
        if found["largest_z"] > _LARGE_Z and found["points_there"] < FEW_POINTS
    )
    text = "As Gao et al. define it, every class has the same weight, however few its points"
    if slight:
        told = (f"{name} ({plural(points, 'point')} in {scene})" for points, name, scene in slight)
        text += f". Here it leans on {listed(told, 2)}"
    return f"{text}."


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
