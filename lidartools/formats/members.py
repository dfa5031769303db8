"""A suspect's points as text that a spreadsheet leaves alone.

It is JSON, deflated and in Base64, so zlib's checksum shows any change. It holds the names of its
scene and frames too, since a spreadsheet rewrites names such as 08 where it can read them.
"""

import base64
import json
import zlib

import numpy as np

from lidartools.core.content import Array
from lidartools.core.corrections import Members
from lidartools.core.point_sets import PointSet

#: Starts every cell, so that none looks like a number or a formula. Its digit is the version.
_PREFIX = "m1"
#: Excel keeps 32,767 characters of a cell.
_LONGEST_CELL = 30_000
_MOST_JSON_BYTES = 2**28


def as_cells(members: Members) -> list[str]:
    sets = [[s.frame, s.frame_points, s.digest, _as_steps(s.runs)] for s in members.point_sets]
    record = json.dumps([members.scene, sets, members.is_swap], separators=(",", ":"))
    text = base64.urlsafe_b64encode(zlib.compress(record.encode())).decode()
    starts = range(0, len(text), _LONGEST_CELL)
    return [_PREFIX + text[start : start + _LONGEST_CELL] for start in starts]


def from_cells(cells: list[str]) -> Members | None:
    """None if they are not what `as_cells` wrote."""
    text = "".join(cell.removeprefix(_PREFIX) for cell in cells)
    inflating = zlib.decompressobj()
    try:
        record = inflating.decompress(base64.urlsafe_b64decode(text), _MOST_JSON_BYTES)
        scene, sets, is_swap = json.loads(record)
        members = Members(str(scene), [_point_set(*each) for each in sets], bool(is_swap))
    except (ValueError, TypeError, OverflowError, zlib.error):
        return None
    is_complete = len(sets) == 2 if is_swap else len(sets) > 0
    return members if inflating.eof and is_complete else None


def _as_steps(runs: Array) -> list[int]:
    """The lengths of the gaps and of the runs, in turn. They are small, so they deflate well."""
    edges = runs.cumsum(axis=1).ravel()
    return np.diff(edges, prepend=0).tolist()


def _point_set(frame: str, frame_points: int, digest: str, steps: list[int]) -> PointSet:
    gaps, lengths = np.array(steps, np.int64).reshape(-1, 2).T
    if min(steps) < 0 or sum(steps) > frame_points:
        raise ValueError("these are not rows of the frame")
    firsts = (gaps + lengths).cumsum() - lengths
    return PointSet(str(frame), int(frame_points), np.column_stack([firsts, lengths]), str(digest))
