"""A model's output, whatever its form, as frames that have columns of predictions."""

from dataclasses import dataclass, field

from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.sources.predictions.files import Key


@dataclass(frozen=True)
class Output:
    """What a model gave for some frames, all in one form."""

    #: Each one's `file` is what to call it in a message.
    frames: dict[Key, Frame]
    #: The field or folder, in words.
    place: str
    #: The column of ids, or of scores for each class. Empty if there are only classes.
    ids: str = "raw_prediction"
    #: For scores, how many each point has.
    width: int = 0
    #: Its label set is NO_LABELS unless the frames have `prediction` in that set's classes.
    header: Header = field(default_factory=lambda: Header(NO_LABELS))
    #: How to tell the user to insist, if these are labels that nobody called predictions.
    insist: str = ""
    #: Whether the meaning of the ids is known, and not a guess.
    certain: bool = False
    #: The value of --prediction-ids that the files' names imply, if they imply one.
    reading: str | None = None
    #: Whether it is arrays alone, which could be of a layer's cells and not of the points.
    is_bare: bool = False
    #: Why its rows may not be those of the truth, if there is a sign of that.
    doubt: str = ""
