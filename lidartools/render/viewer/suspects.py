"""The page on which a person accepts or rejects suspects. `js/suspects.js` runs it."""

from dataclasses import replace
from typing import Any

import numpy as np

from lidartools.core.errors import plural, printable
from lidartools.core.excerpt import Excerpt
from lidartools.core.labels import LabelSet
from lidartools.core.tally import Summary
from lidartools.formats.corrections import ACCEPT, REJECT, OpenLine
from lidartools.render.viewer.packing import pack
from lidartools.render.viewer.steps import steps_page

_FILE = "corrections.csv"
#: The share of an excerpt's points whose intensity is not drawn as full.
_BELOW_FULL = 0.98


def suspects_page(
    summary: Summary,
    label_set: LabelSet,
    headings: str,
    lines: list[OpenLine],
    excerpts: list[Excerpt],
) -> str:
    """`lines` and `excerpts` are of the suspects, and then of the suspect frames."""
    classes = [(entry.name, entry.color) for entry in label_set.classes]
    numbers = {name: number for number, name in enumerate(label_set.names, 1)}
    steps = [_of_suspect(each, numbers) for each in summary["suspects"]]
    steps += [_of_frame(frame) for frame in summary["suspect_frames"]]
    steps = [step | line._asdict() for step, line in zip(steps, lines, strict=True)]
    records = [pack(_brightened(excerpt), classes) for excerpt in excerpts]
    settings = {"file": _FILE, "headings": headings, "accept": ACCEPT, "reject": REJECT}
    return steps_page("Suspect labels", "suspects", records, steps, label_set, settings)


def _of_frame(frame: Summary) -> dict[str, Any]:
    effect = "A decision is noted, and changes no label."
    if frame["swapped"]:
        effect = f"Accepting swaps its {' and '.join(frame['swapped'])} back."
    return {
        "isFrame": True,
        "title": printable(f"The whole frame {frame['scene']}/{frame['frame']}"),
        "evidence": printable(frame["evidence"]),
        "facts": printable(f"Score {frame['score']:.2f}. {effect}"),
    }


def _of_suspect(suspect: Summary, numbers: dict[str, int]) -> dict[str, Any]:
    facts = [
        f"{suspect['scene']}/{suspect['frame']}",
        " × ".join(f"{side:.1f}" for side in suspect["extent"]) + " m",  # noqa: RUF001
        f"score {suspect['score']:.2f}",
    ]
    if len(suspect["frames"]) > 1:
        facts.append(f"{suspect['total_points']:,} points in {len(suspect['frames']):,} frames")
    return {
        "isFrame": False,
        "label": numbers[suspect["label"]],
        "suggested": numbers.get(suspect["suggested"]),
        "title": printable(f"{plural(suspect['points'], 'point')} labelled {suspect['label']}"),
        "evidence": printable(suspect["evidence"]),
        "facts": printable(" · ".join(facts)),
    }


def _brightened(excerpt: Excerpt) -> Excerpt:
    """A few retroreflectors must not leave the rest dark. What never varies is left out."""
    points = {name: excerpt.points[name] for name in ("xyz", "label")}
    for name in excerpt.points.keys() & {"intensity", "rgb"}:
        values = excerpt.points[name]
        if np.ptp(values):
            full = np.quantile(values, _BELOW_FULL) or values.max()
            points[name] = (values * (255 / full)).clip(0, 255).astype(np.uint8)
    return replace(excerpt, points=points)
