"""Distances by geometry as tables and findings."""

from itertools import combinations
from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.distance.geometry import DIFFERS
from lidartools.ops.distance.naming import FEWEST_FRAMES
from lidartools.ops.distance.shape import GeometryDistances
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results.distance_tables import MOST_MAIN_ROWS, fits_a_screen, matrix
from lidartools.render.table import Page, Section, Table

_MOST_FINDINGS = 2
_MOST_PAIRS = 6
_SECTION_TITLES = {"split": "Splits", "source": "Distances"}
_UNITS = (
    "1 is twice the beams or returns, 10 degrees of view, 0.5 m of height, or a quarter of a full "
    f"intensity. From {DIFFERS:g} on, an aspect is said to differ."
)


def page(summary: Summary) -> Page:
    compared = plural(len(summary["scenes"]), summary["group"] or "scene")
    title = f"Distances by geometry between {compared}"
    notes = basis_notes(summary, "with no measured scan")
    if summary["intensity_by"] == "brightest":
        notes.append(
            "A source has no known intensity scale, so each one's intensities are taken as shares "
            "of its own 99th percentile."
        )
    sections = [*_sources(summary), _scenes(summary)]
    if naming := summary["name_that_dataset"]:
        tables = [_confusion(naming)] if naming["confusion"] else []
        # That the test could not be made is not one of the answers.
        findings, remarks = ([_naming(naming)], []) if tables else ([], [_naming(naming)])
        sections.append(Section("Name that dataset", findings, tables, remarks=remarks))
    return Page(title, notes, sections=sections)


def _sources(summary: Summary) -> list[Section]:
    if len(summary["source_traits"]) < 2:
        return []
    told = [
        _compared(pair["sources"], summary["source_traits"], pair["distance"], pair["aspects"])
        for pair in sorted(summary["between_sources"], key=lambda pair: -pair["distance"])
    ]
    tables = [_traits("source", summary["source_traits"], main=True)]
    if told:
        tables.append(_between(summary))
    findings, remarks = told[:_MOST_FINDINGS], told[_MOST_FINDINGS:_MOST_PAIRS]
    return [Section("Sources", findings, tables, ["aspects"], remarks)]


def _scenes(summary: Summary) -> Section:
    names, unit = summary["scenes"], summary["group"] or "scene"
    is_subject = len(summary["source_traits"]) < 2 or unit == "split"
    findings = []
    if len(names) < 2:
        findings.append("One scene has nothing to be compared with.")
    elif is_subject or not summary["between_sources"]:
        findings.append(_least_alike(summary))
    tables = []
    if summary["traits"] != summary["source_traits"] or is_subject:
        tables.append(_traits(unit, summary["traits"], main=is_subject))
    is_main = len(names) > 1 and is_subject and fits_a_screen(names)
    note = "" if summary["between_sources"] else _UNITS
    tables.append(matrix("Distance by geometry", names, summary["distance"], note, is_main))
    return Section(_SECTION_TITLES.get(unit, "Scenes"), findings, tables, ["distance"])


def _least_alike(summary: Summary) -> str:
    names, apart = summary["scenes"], summary["distance"]
    i, j = max(combinations(range(len(names)), 2), key=lambda pair: apart[pair[0]][pair[1]])
    aspects = {aspect: values[i][j] for aspect, values in summary["aspects"].items()}
    text = _compared([names[i], names[j]], summary["traits"], apart[i][j], aspects)
    return f"The least alike: {text}" if len(names) > 2 else text


def rows(summary: Summary) -> list[list[Any]]:
    names, matrices = summary["scenes"], {"distance": summary["distance"], **summary["aspects"]}
    return [["first", "second", *matrices]] + [
        [names[i], names[j], *(values[i][j] for values in matrices.values())]
        for i, j in combinations(range(len(names)), 2)
    ]


def _median_intensity(traits: Summary) -> float | None:
    return traits["intensity_quantiles"][2] if traits["intensity_quantiles"] else None


def _traits(unit: str, traits: Summary, main: bool) -> Table:
    return Table(
        f"A typical scan of each {unit}",
        [("", "text"), ("frames", "count"), ("beams", "count"), ("degrees", "text"),
         ("height", "number"), ("returns", "count"), ("range", "number"), ("intensity", "number")],
        [
            [name, t["frames"], t["beam_count"], f"{t['lowest']:.0f} to {t['highest']:.0f}",
             t["mount_height"], t["returns"], t["range_quartiles"][1], _median_intensity(t)]
            for name, t in traits.items()
        ],
        "Medians over the frames that were measured. Height and range are in metres.",
        main=main,
    )  # fmt: skip


def _between(summary: Summary) -> Table:
    return Table(
        "Between sources",
        [("", "text"), *((name, "number") for name in ("distance", *summary["aspects"]))],
        [
            [" to ".join(pair["sources"]), pair["distance"], *pair["aspects"].values()]
            for pair in summary["between_sources"]
        ],
        _UNITS,
        main=len(summary["between_sources"]) <= MOST_MAIN_ROWS,
    )


def _confusion(naming: Summary) -> Table:
    return Table(
        "Name that dataset: what held-out frames were taken for",
        [("from", "text"), *((name, "count") for name in naming["confusion"])],
        [[name, *row.values()] for name, row in naming["confusion"].items()],
    )


def _in_words(aspect: str, traits: Summary) -> str:
    if aspect == "beams":
        view = f"from {traits['lowest']:.0f} to {traits['highest']:.0f} degrees"
        return f"{traits['beam_count'] or 'rays'} {view}"
    if aspect == "height":
        return f"{traits['mount_height']:.2f} m"
    if aspect == "density":
        return f"{traits['returns']:,} returns, half within {traits['range_quartiles'][1]:.1f} m"
    return "quartiles " + ", ".join(f"{q:.2f}" for q in traits["intensity_quantiles"][1:4])


def _compared(names: list[str], traits: Summary, distance: float, aspects: Summary) -> str:
    known = {aspect: size for aspect, size in aspects.items() if size is not None}
    differing = [
        f"{aspect} ({' against '.join(_in_words(aspect, traits[name]) for name in names)})"
        for aspect in sorted(known, key=lambda aspect: -known[aspect])
        if known[aspect] >= DIFFERS
    ]
    sentences = [f"{names[0]} and {names[1]} lie {distance:.2f} apart."]
    if differing:
        sentences.append(f"They differ in {'; '.join(differing)}.")
    if alike := [aspect for aspect, size in known.items() if size < DIFFERS]:
        sentences.append(f"They are alike in {listed(alike)}.")
    if unknown := [aspect for aspect in aspects if aspect not in known]:
        sentences.append(f"Unknown for one or both: {listed(unknown)}.")
    return " ".join(sentences)


def _naming(naming: Summary) -> str:
    few = listed(f"{name} ({naming['frames'][name]})" for name in naming["too_few"])
    if naming["accuracy"] is None:
        return (
            f"There are too few frames for the name-that-dataset test, which needs {FEWEST_FRAMES} "
            f"from each of two sources: {few}."
        )
    frames = sum(naming["frames"][name] for name in naming["confusion"])
    held_out = " and ".join(sorted(set(naming["held_out"].values())))
    text = (
        f"Name that dataset: a small classifier names the source of {naming['accuracy']:.0%} of "
        f"{frames:,} frames from held-out {held_out}, where chance is {naming['chance']:.0%}."
    )
    return f"{text} Left out, with too few frames: {few}." if few else text


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.distances import geometry_figures

    return geometry_figures(summary)


KIND = Kind(
    name="geometry",
    heading="How alike its scans are",
    shape=GeometryDistances,
    page=page,
    rows=rows,
    figures=_figures,
)
