"""The result of `audit`."""

from typing import Annotated, Literal, TypedDict

from lidartools.core.shapes import Length
from lidartools.ops.summaries import Basis, Heading

Fault = Literal["shuffled", "empty", "swapped", "another scan", "unlike"]


class Suspect(TypedDict):
    """One object or region whose label is probably wrong, in one frame or in many."""

    scene: str
    #: The frame that shows it best. `centre`, `extent` and `points` are of this frame.
    frame: str
    #: One of its points, in the frame's own coordinates.
    centre: Annotated[list[float], Length(3)]
    #: The sides of its box, in metres.
    extent: Annotated[list[float], Length(3)]
    points: int
    label: str
    #: None if the evidence only says that `label` does not fit.
    suggested: str | None
    #: From 0 to 1: how strong the evidence is. It is not a calibrated probability.
    score: float
    #: In words: a sentence for each kind of evidence in `found_by`.
    evidence: str
    #: The kinds of evidence, the strongest first.
    found_by: list[str]
    #: Every frame in which it was found, in the scene's order, and its points in them all.
    frames: list[str]
    total_points: int


class SuspectFrame(TypedDict):
    """A frame whose labels are wrong as a whole."""

    scene: str
    frame: str
    fault: Fault
    #: The two classes, if they are swapped.
    swapped: list[str]
    score: float
    evidence: str


class Suspects(Basis, Heading):
    kind: Literal["suspects"]
    frames: int
    #: The labelled ones.
    points: int
    #: Each kind of evidence that was used, and on what, in words.
    evidence_used: dict[str, str]
    #: Each of the other kinds, and why not.
    evidence_not_used: dict[str, str]
    #: The likeliest and largest first.
    suspects: list[Suspect]
    #: The likeliest first. Frames that look right are not listed.
    suspect_frames: list[SuspectFrame]
    #: How many there were, of which at most `count` are listed.
    suspect_frames_found: int
    #: How many of the weakest findings were not kept. If any, a suspect may lack some frames.
    findings_dropped: int
    #: The words of a `view` command for the same inputs, if there is one.
    view: list[str]
