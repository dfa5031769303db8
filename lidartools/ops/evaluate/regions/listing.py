"""From a run's candidates to its list of regions, and their excerpts."""

import json
from typing import Any

import numpy as np

from lidartools.core.best import Candidate
from lidartools.core.excerpt import Excerpt
from lidartools.core.tally import Tally
from lidartools.ops.evaluate.options import Scoring
from lidartools.ops.evaluate.regions.excerpts import coordinates, was_thinned
from lidartools.ops.evaluate.regions.search import REGIONS, cell_of
from lidartools.ops.evaluate.shape import Region, RegionSearch

#: The remark of a tally that holds, as JSON, the words of a `view` command for the same inputs.
VIEW_REMARK = "view"
#: In metres: how far outside a region's box the centroid of its repeat may lie.
_SLACK = 1.0


def listed_regions(tally: Tally) -> list[Candidate]:
    """The largest first, without those that repeat a larger one from another frame."""
    chosen: list[Candidate] = []
    for candidate in tally.best[REGIONS].kept:
        if not any(_repeats(candidate.facts, larger.facts) for larger in chosen):
            chosen.append(candidate)
    return chosen[: tally.settings.get("regions", Scoring.regions)]


def _repeats(region: dict[str, Any], larger: dict[str, Any]) -> bool:
    if any(region[key] != larger[key] for key in ("scene", "truth", "predicted")):
        return False
    if region["frame"] == larger["frame"] or not (region["pose"] and larger["pose"]):
        return False
    in_world = np.array(region["pose"]) @ [*region["centroid"], 1]
    pose = np.array(larger["pose"])
    position = pose[:3, :3].T @ (in_world[:3] - pose[:3, 3])
    low, high = np.array(larger["bounds"])
    return bool(((low - _SLACK <= position) & (position <= high + _SLACK)).all())


def drop_unlisted(tally: Tally) -> None:
    """Only a shard needs the candidates that are not listed."""
    if REGIONS in tally.best and tally.header.shard is None:
        tally.best[REGIONS].kept = listed_regions(tally)


def summarise_regions(tally: Tally) -> list[Region]:
    names, regions = tally.header.label_set.names, []
    for candidate in listed_regions(tally):
        facts = candidate.facts
        low, high = np.array(facts["bounds"])
        region: Region = {
            "scene": facts["scene"],
            "frame": facts["frame"],
            "centre": facts["centre"],
            "points": facts["points"],
            "truth": names[facts["truth"] - 1],
            "predicted": names[facts["predicted"] - 1] if facts["predicted"] else None,
            "extent": (high - low).round(2).tolist(),
        }
        if facts["other_right"] is not None:
            region["other_right"] = facts["other_right"]
        regions.append(region)
    return regions


def summarise_search(tally: Tally) -> RegionSearch:
    stated = tally.settings.get("region_cell")
    cells = {cell_of(part.scene, stated) for part in tally.scenes.values()}
    view = json.loads(min(tally.remarks.get(VIEW_REMARK) or ["[]"]))
    return {"cells": sorted(cells), "view": view}


def excerpts(tally: Tally) -> list[Excerpt]:
    """One for each listed region, in order, and without a caption."""
    return [_excerpt(tally, candidate) for candidate in listed_regions(tally)]


def _excerpt(tally: Tally, candidate: Candidate) -> Excerpt:
    facts, points = candidate.facts, candidate.points
    scene = tally.scenes[facts["scene"]].scene
    assert scene.units
    classes = {name: points[name] for name in points.keys() - {"steps", "marked"}}
    return Excerpt(
        scene=scene.name,
        frame=facts["frame"],
        points={"xyz": coordinates(facts, points), **dict(sorted(classes.items()))},
        centre=tuple(facts["centre"]),
        marked=points["marked"] > 0,
        thinned_from=facts["points_in_box"] if was_thinned(facts, points) else None,
        scan=scene.scan,
        units=scene.units,
    )
