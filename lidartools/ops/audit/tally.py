"""`audit` at work on one frame. Its tally is three bounded lists, and some counts."""

import json
import threading
from typing import Any

import numpy as np

from lidartools.core.best import Best, Candidate
from lidartools.core.content import Array, Content
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.point_sets import Digest, runs_of
from lidartools.core.poses import transform
from lidartools.core.tally import FrameTally
from lidartools.ops.audit import excerpts, swaps
from lidartools.ops.audit.cells import Cells, Windows, pose_of
from lidartools.ops.audit.evidence import Evidence, Finding
from lidartools.ops.audit.frames import UNLABELLED_SCORE, FrameJudge, Verdict
from lidartools.ops.audit.neighbours import FEWEST_VOTERS, Neighbours
from lidartools.ops.audit.sightings import Sighting, sightings_of, suggestion
from lidartools.ops.withheld import hiding_withheld

#: Sightings with their exact points; the best of each spot, with an excerpt; and spoiled frames.
SIGHTINGS, LEADS, SPOILED = "sightings", "leads", "spoiled"
MOST_SIGHTINGS = 20_000
#: One suspect may lie in several spots, so more leads are kept than suspects are listed.
_LEADS_PER_SUSPECT, _FEWEST_LEADS = 5, 200
#: In metres: the side of a spot.
_SPOT = 2.0


def needs_windows(kinds: list[str]) -> bool:
    return "neighbours" in kinds or "frames" in kinds


class Audit:
    kind = "suspects"

    def __init__(
        self,
        label_set: LabelSet,
        chosen: list[str],
        prepared: dict[str, Evidence],
        not_used: dict[str, str],
        count: int,
    ) -> None:
        """`chosen` names the evidence to use. If that `needs_windows`, supply `WINDOW`."""
        self.settings: dict[str, Any] = {
            "count": count,
            "evidence": chosen,
            "bases": {kind: evidence.basis for kind, evidence in prepared.items()},
            "not_used": not_used,
        }
        self._chosen, self._prepared, self._count = chosen, prepared, count
        self._has_windows = needs_windows(chosen)
        self._windows, self._neighbours = Windows(), Neighbours(label_set)
        self._judge = FrameJudge(label_set.names)
        #: The best of all frames so far, which spares making excerpts that cannot be kept.
        self._leaders = Best(max(_LEADS_PER_SUSPECT * count, _FEWEST_LEADS))
        self._lock = threading.Lock()

    def tally(self, frame: Frame, content: Content) -> FrameTally:
        content.hold()
        content = hiding_withheld(frame, content)
        labelled = sum(int(np.count_nonzero(b["label"])) for b in content.blocks({"label"}))
        window = self._windows.around(frame, content) if self._has_windows else {}
        verdicts = self._judge.verdicts(window)
        verdict = self._own_verdict(verdicts, content.long and labelled > 0)
        voters = self._voters(window, verdicts)

        findings: list[tuple[str, Finding]] = []
        if labelled and not (verdict and verdict.covers_all):
            if voters:
                findings += [("neighbours", f) for f in self._neighbours.examine(window[0], voters)]
            for kind, evidence in self._prepared.items():
                findings += [(kind, finding) for finding in evidence.examine(frame, content)]
        if verdict:
            findings = [(kind, f) for kind, f in findings if f.label not in verdict.classes]

        best, dropped = self._lists(frame, content, findings) if findings else ({}, 0)
        if verdict:
            best[SPOILED] = Best(self._count, [_spoiled(window[0], content, verdict)])
        counts = {
            "points": labelled,
            "sightings": len(best[SIGHTINGS].kept) if findings else 0,
            "dropped": dropped,
            "with_neighbours": bool(voters),
            "spoiled": bool(verdict),
            "unlabelled": bool(verdict and verdict.score == UNLABELLED_SCORE),
        }
        return FrameTally({name: np.array(n, np.int64) for name, n in counts.items()}, best=best)

    def _own_verdict(self, verdicts: dict[int, Verdict], labelled_later: bool) -> Verdict | None:
        """Only the start of a long frame is judged, and its labels may all come later."""
        verdict = verdicts.get(0) if "frames" in self._chosen else None
        return None if verdict and verdict.fault == "empty" and labelled_later else verdict

    def _voters(self, window: dict[int, Cells], verdicts: dict[int, Verdict]) -> dict[int, Cells]:
        """The neighbours that are not spoiled, if they are enough to vote."""
        if "neighbours" not in self._chosen or not window[0].placed:
            return {}
        sound = {k: cells for k, cells in window.items() if k != 0 and k not in verdicts}
        return sound if len(sound) >= FEWEST_VOTERS else {}

    def _lists(
        self, frame: Frame, content: Content, findings: list[tuple[str, Finding]]
    ) -> tuple[dict[str, Best], int]:
        sightings, picked, dropped = sightings_of(frame, content, findings)
        every, leads, pose = Best(MOST_SIGHTINGS), [], pose_of(frame)
        for sighting in sightings:
            xyz = picked.at(sighting.rows)
            candidate = _candidate(frame, pose, sighting, xyz, picked.frame_points)
            every.kept.append(candidate)
            lead = Candidate(candidate.facts["spot"], candidate.rank, {"frame": frame.name})
            leads.append((lead, sighting.rows, xyz))
        with self._lock:
            self._leaders.add(lead for lead, _, _ in leads)
            leading = {lead.rank for lead in self._leaders.kept}
        promising = [entry for entry in leads if entry[0].rank in leading]
        shown = excerpts.with_surroundings(frame, content, promising)
        return {SIGHTINGS: every, LEADS: Best(self._leaders.limit, shown)}, dropped


def _candidate(
    frame: Frame, pose: Array | None, sighting: Sighting, xyz: Array, frame_points: int
) -> Candidate:
    metres = frame.scene.in_metres(xyz).astype(np.float64)
    world = metres if pose is None else transform(pose, metres)
    placed = pose is not None or not frame.scene.scan
    centroid, digest, runs = world.mean(axis=0), Digest(), runs_of(sighting.rows)
    digest.add(xyz)
    square = [suggestion(sighting.reasons), (centroid[:2] // _SPOT).tolist(), placed or frame.name]
    facts = {
        "scene": frame.scene.name,
        "frame": frame.name,
        "label": int(sighting.label),
        "instance": int(sighting.instance),
        "reasons": {kind: list(reason) for kind, reason in sighting.reasons.items()},
        "points": len(xyz),
        "extent": np.ptp(metres, axis=0).round(2).tolist(),
        "placed": placed,
        "box": np.round([centroid, world.min(axis=0), world.max(axis=0)], 2).tolist(),
        "spot": json.dumps(
            [frame.scene.name, int(sighting.label), int(sighting.instance) or square]
        ),
        "frame_points": frame_points,
        "digest": str(digest),
    }
    rank = (-sighting.priority, frame.scene.name, frame.name, int(sighting.rows[0]))
    return Candidate(json.dumps(rank[1:]), rank, facts, {"runs": runs})


def _spoiled(cells: Cells, content: Content, verdict: Verdict) -> Candidate:
    scene, name = cells.frame.scene, cells.frame.name
    facts = {
        "scene": scene.name,
        "frame": name,
        "fault": verdict.fault,
        "score": round(verdict.score, 3),
        "evidence": verdict.words,
        "valid": cells.valid,
        "swapped": swaps.as_facts(cells.frame, content, verdict.classes),
    }
    rank = (-verdict.score, scene.name, name)
    return Candidate(json.dumps(rank[1:]), rank, facts, excerpts.sample_of(scene, content))
