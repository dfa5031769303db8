"""Reading frames into a `Gathering`."""

from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.ops.view.gathering import Gathering, Share
from lidartools.run.progress import Progress


def gather(frames: list[Frame], gathering: Gathering) -> list[Share]:
    """A share for each frame, of which at least one has a valid point."""
    with Progress(len(frames)) as progress:
        for frame in frames:
            gathering.add(frame, frame.open())
            progress.advance()
    shares = gathering.finish()
    if not any(share.total for share in shares):
        whose = f"{frames[0].key} has" if len(frames) == 1 else "the selected frames have"
        raise DataError(f"{whose} no valid point to draw")
    return shares
