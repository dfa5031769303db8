"""Some points to look at: a whole frame, or what lies around one place in it."""

from dataclasses import dataclass

from lidartools.core.content import Array, Block


@dataclass(frozen=True)
class Excerpt:
    scene: str
    frame: str
    #: `xyz` in the frame's own coordinates, and whichever columns are worth showing.
    points: Block
    #: A sentence on what is to be seen here.
    caption: str = ""
    #: Where to look, in the same coordinates. None for the whole.
    centre: tuple[float, float, float] | None = None
    #: Which points the caption is about.
    marked: Array | None = None
    #: How many points there were, if these are a thinned share of them.
    thinned_from: int | None = None
    #: Whether the sensor is at the origin, which decides where a camera starts.
    scan: bool = False
    #: Metres per unit on each axis.
    units: tuple[float, float, float] = (1.0, 1.0, 1.0)
