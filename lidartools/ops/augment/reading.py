"""What `augment` reads of a recorded frame: its points with their beams, its centre and hashes."""

from collections.abc import Collection, Iterable
from itertools import islice

import numpy as np

from lidartools.core.augmented import AUGMENTED, RECORDED
from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.source import Header
from lidartools.ops.augment.beams import beams_of
from lidartools.ops.augment.step import BEAM
from lidartools.ops.fingerprints import fingerprint, marks_of
from lidartools.ops.info.tally import bounds
from lidartools.ops.withheld import hiding_withheld

_NO_HASHES = np.zeros(0, np.uint64)


def read_scan(frame: Frame, content: Content, columns: Collection[str]) -> Block:
    """A whole scan. With `BEAM` among the columns, `ring` is there only if the frame has one."""
    stored = frame.columns & {*columns, *(["ring"] if BEAM in columns else [])}
    points, *more = islice(content.blocks(stored), 2)
    if more and length(more[0]):
        raise DataError(
            f"{frame.key} has over {BLOCK_POINTS:,} points, so it is no single sweep. Only "
            "--rotate, --flip, --scale, --jitter and --dropout can change it."
        )
    return points | {BEAM: beams_of(frame, points)} if BEAM in columns else points


def centre_of(frame: Frame, content: Content) -> tuple[float, float, float]:
    """The sensor or the stated origin, or else the middle of a map's bounds."""
    if frame.scene.scan or frame.scene.origin:
        return frame.scene.origin or (0.0, 0.0, 0.0)
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for block in _positions(frame, content):
        _, block_low, block_high = bounds(block["xyz"])
        low, high = np.minimum(low, block_low), np.maximum(high, block_high)
    x, y, z = ((low + high) / 2).tolist() if np.isfinite(low).all() else (0.0, 0.0, 0.0)
    return x, y, z


def hashes_of(frame: Frame, content: Content, header: Header) -> Array:
    """What tells the recorded frames behind one, which may itself be augmented."""
    if AUGMENTED in frame.scene.extras:
        return content.layer(RECORDED)["hash"] if RECORDED in header.layers else _NO_HASHES
    blocks = _positions(frame, content)
    if frame.scene.scan:
        return np.array([fingerprint(blocks)], np.uint64)
    return np.concatenate([marks_of(block["xyz"]) for block in blocks])


def _positions(frame: Frame, content: Content) -> Iterable[Block]:
    return hiding_withheld(frame, content).blocks({"xyz"})
