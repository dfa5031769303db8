"""Scores as a page: a section for the classes, one for the errors, and one for each option."""

from typing import Any

from lidartools.core.errors import plural
from lidartools.core.tally import Summary, Tally
from lidartools.ops.evaluate.ground.rows import even_out
from lidartools.ops.evaluate.regions.listing import drop_unlisted
from lidartools.ops.evaluate.shape import Scores
from lidartools.ops.evaluate.summary import OWN_COLUMN, summarise
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results import breakdowns, calibration, ground, overall, regions
from lidartools.render.results.overall import NAMES
from lidartools.render.results.score_findings import beside
from lidartools.render.results.score_models import models_of
from lidartools.render.results.score_rows import rows
from lidartools.render.table import Page

__all__ = ["KIND", "NAMES"]


def page(summary: Summary) -> Page:
    unit = f"voxels of {summary['voxel_size']:g} m" if summary["voxel_size"] else "points"
    title = (
        f"{plural(summary['frames'], 'frame')}, {summary['labelled_points']:,} labelled {unit}; "
        f"label set {summary['label_set']}, rule {summary['rule']}"
    )
    sections = [
        *overall.sections(summary),
        *regions.sections(summary),
        *breakdowns.sections(summary),
        *ground.sections(summary),
        *calibration.sections(summary),
    ]
    return Page(title, _notes(summary), sections=sections)


def _notes(summary: Summary) -> list[str]:
    notes = []
    if "against" in summary:
        models = models_of(summary, "scored")
        notes += [f"Scored for {model.name}: {model.scores['scored']}." for model in models]
    notes += basis_notes(summary)
    if summary["tags"]:
        notes.append(
            f"Tags: {', '.join(f'{key}={value}' for key, value in summary['tags'].items())}."
        )
    if problem := summary.get("ci", {}).get("problem"):
        notes.append(problem[0].upper() + problem[1:])
    return notes + ground.notes(summary)


def _tidy(tally: Tally) -> None:
    drop_unlisted(tally)
    even_out(tally)


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.scores import figures

    return figures(summary)


KIND = Kind(
    name="scores",
    heading="What the model scores",
    shape=Scores,
    summarise=summarise,
    tidy=_tidy,
    beside=beside,
    empty={"classes": [], "frames": 0},
    later_keys={
        "scored": OWN_COLUMN,
        "passed_over": [],
        "unmatched": 0,
        "model_labelled_points": 0,
    },
    page=page,
    rows=rows,
    figures=_figures,
    excerpts=regions.excerpts,
)
