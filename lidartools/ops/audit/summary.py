"""From the tally of `audit` to its suspects, ranked."""

import json
from typing import NamedTuple

import numpy as np

from lidartools.core.best import Candidate
from lidartools.core.errors import plural
from lidartools.core.excerpt import Excerpt
from lidartools.core.point_sets import PointSet
from lidartools.core.tally import Tally, total
from lidartools.ops.audit import excerpts, swaps
from lidartools.ops.audit.evidence import KINDS
from lidartools.ops.audit.frames import UNLABELLED_SCORE
from lidartools.ops.audit.joining import objects_of, reasons_of
from lidartools.ops.audit.neighbours import NO_NEIGHBOURS
from lidartools.ops.audit.points import Located
from lidartools.ops.audit.shape import Suspect, SuspectFrame, Suspects
from lidartools.ops.audit.sightings import combined, priority, strongest, suggestion
from lidartools.ops.audit.tally import LEADS, MOST_SIGHTINGS, SIGHTINGS, SPOILED
from lidartools.ops.evaluate.regions.listing import VIEW_REMARK
from lidartools.ops.summaries import ShownClasses, basis_of


class _Listed(NamedTuple):
    suspect: Suspect
    #: In the scene's order.
    sightings: list[Candidate]
    lead: Candidate


def summarise(tally: Tally) -> Suspects:
    label_set, suspects = tally.header.label_set, [entry.suspect for entry in _listed(tally)]
    named = {name for suspect in suspects for name in (suspect["label"], suspect["suggested"])}
    shown = ShownClasses(label_set, np.array([0, *(name in named for name in label_set.names)]))
    used, not_used = _evidence(tally)
    too_many = max(_count(tally, "sightings") - MOST_SIGHTINGS, 0)
    by_design = _count(tally, "unlabelled") if _is_partly_labelled(tally) else 0
    return {
        "kind": "suspects",
        **basis_of(tally),
        **shown.heading(),
        "frames": _frames(tally),
        "points": _count(tally, "points"),
        "evidence_used": used,
        "evidence_not_used": not_used,
        "suspects": suspects,
        "suspect_frames": [_suspect_frame(each, label_set.names) for each in _spoiled(tally)],
        "suspect_frames_found": _count(tally, "spoiled") - by_design,
        "findings_dropped": _count(tally, "dropped") + too_many,
        "view": json.loads(min(tally.remarks.get(VIEW_REMARK) or ["[]"])),
    }


def located(tally: Tally) -> list[Located]:
    """One for each of the result's `suspects`, in order."""
    return [
        Located(
            suspect,
            [_point_set(sighting) for sighting in sightings],
            excerpts.surroundings(tally.scenes[suspect["scene"]].scene, lead),
        )
        for suspect, sightings, lead in _listed(tally)
    ]


def frame_excerpts(tally: Tally) -> list[Excerpt]:
    """One for each of the result's `suspect_frames`, in order."""
    return [excerpts.whole_frame(tally.scenes[c.facts["scene"]].scene, c) for c in _spoiled(tally)]


def swapped_points(tally: Tally) -> list[list[PointSet]]:
    """For each of the result's `suspect_frames`, the points of its `swapped` classes."""
    return [swaps.point_sets(candidate) for candidate in _spoiled(tally)]


def tidy(tally: Tally) -> None:
    """Only a shard needs what is not listed."""
    if SIGHTINGS in tally.best and tally.header.shard is None:
        listed = _listed(tally)
        sightings = [sighting for entry in listed for sighting in entry.sightings]
        tally.best[SIGHTINGS].kept = sorted(sightings, key=lambda each: each.rank)
        tally.best[LEADS].kept = sorted((e.lead for e in listed), key=lambda each: each.rank)


def _listed(tally: Tally) -> list[_Listed]:
    if SIGHTINGS not in tally.best:
        return []
    leads, entries = {lead.rank: lead for lead in tally.best[LEADS].kept}, []
    for sightings in objects_of(tally, tally.best[SIGHTINGS].kept):
        if best := next((each for each in sightings if each.rank in leads), None):
            entries.append(_entry(tally, sightings, best, leads[best.rank]))
    entries.sort(key=lambda e: (-priority(e.suspect["score"], e.suspect["points"]), e.lead.rank))
    return entries[: tally.settings["count"]]


def _entry(tally: Tally, sightings: list[Candidate], best: Candidate, lead: Candidate) -> _Listed:
    facts, names = best.facts, tally.header.label_set.names
    reasons = strongest([reasons_of(sighting) for sighting in sightings])
    seen_in = {sighting.facts["frame"] for sighting in sightings}
    frames = [name for name in tally.scenes[facts["scene"]].frames if name in seen_in]
    suggested = suggestion(reasons)
    suspect: Suspect = {
        "scene": facts["scene"],
        "frame": facts["frame"],
        "centre": lead.facts["centre"],
        "extent": facts["extent"],
        "points": sum(s.facts["points"] for s in sightings if s.facts["frame"] == facts["frame"]),
        "label": names[facts["label"] - 1],
        "suggested": names[suggested - 1] if suggested else None,
        "score": round(combined(reasons), 3),
        "evidence": " ".join(reason.words for reason in reasons.values()),
        "found_by": list(reasons),
        "frames": frames,
        "total_points": sum(sighting.facts["points"] for sighting in sightings),
    }
    position = {name: number for number, name in enumerate(frames)}
    return _Listed(suspect, sorted(sightings, key=lambda s: position[s.facts["frame"]]), lead)


def _point_set(sighting: Candidate) -> PointSet:
    facts = sighting.facts
    return PointSet(facts["frame"], facts["frame_points"], sighting.points["runs"], facts["digest"])


def _spoiled(tally: Tally) -> list[Candidate]:
    found = tally.best[SPOILED].kept if SPOILED in tally.best else []
    if _is_partly_labelled(tally):
        return [candidate for candidate in found if candidate.facts["score"] != UNLABELLED_SCORE]
    return found


def _is_partly_labelled(tally: Tally) -> bool:
    """Where most frames have no labels and some have, that is by design."""
    return _count(tally, "unlabelled") > _frames(tally) / 2 and _count(tally, "points") > 0


def _suspect_frame(spoiled: Candidate, names: list[str]) -> SuspectFrame:
    facts = spoiled.facts
    return {
        "scene": facts["scene"],
        "frame": facts["frame"],
        "fault": facts["fault"],
        "swapped": [names[each["label"] - 1] for each in facts["swapped"]],
        "score": facts["score"],
        "evidence": facts["evidence"],
    }


def _evidence(tally: Tally) -> tuple[dict[str, str], dict[str, str]]:
    """What was used, and what was not."""
    used, not_used = dict(tally.settings["bases"]), dict(tally.settings["not_used"])
    frames = plural(_frames(tally), "frame")
    if "frames" in tally.settings["evidence"]:
        used["frames"] = f"{frames}, each as a whole"
    if count := _count(tally, "with_neighbours"):
        used["neighbours"] = f"up to three scans on each side, for {count:,} of {frames}"
    elif "neighbours" in tally.settings["evidence"]:
        not_used["neighbours"] = NO_NEIGHBOURS
    return (
        {kind: used[kind] for kind in KINDS if kind in used},
        {kind: not_used[kind] for kind in KINDS if kind in not_used},
    )


def _frames(tally: Tally) -> int:
    return sum(len(part.frames) for part in tally.scenes.values())


def _count(tally: Tally, name: str) -> int:
    return int(total(list(tally.scenes.values()), name))
