"""The exact points of two classes that are swapped throughout a frame, so that it can be mended."""

from typing import Any

import numpy as np

from lidartools.core.best import Candidate
from lidartools.core.content import Array, Block, Content, length
from lidartools.core.frame import Frame
from lidartools.core.point_sets import Digest, PointSet, runs_of
from lidartools.ops.audit.cells import COLUMNS


def as_facts(frame: Frame, content: Content, classes: tuple[int, ...]) -> list[dict[str, Any]]:
    """A record for each class. Only a scan that fits in memory is found to have a swap."""
    if not classes:
        return []
    points, records = content.whole(COLUMNS | (frame.columns & {"raw_label"})), []
    for label in classes:
        rows, digest = _swapped_rows(points, label), Digest()
        digest.add(points["xyz"][rows])
        records.append(
            {
                "label": label,
                "frame_points": length(points),
                "runs": runs_of(rows).tolist(),
                "digest": str(digest),
            }
        )
    return records


def _swapped_rows(points: Block, label: int) -> Array:
    """Those of the class's commonest raw id: lane markings stay right when road is swapped."""
    rows = np.flatnonzero(points["label"] == label)
    raw_ids = points.get("raw_label", points["label"])[rows]
    distinct, counts = np.unique(raw_ids, return_counts=True)
    return rows[raw_ids == distinct[counts.argmax()]]


def point_sets(spoiled: Candidate) -> list[PointSet]:
    """The points of each of the two classes, or nothing if the frame has another fault."""
    frame = spoiled.facts["frame"]
    return [
        PointSet(frame, each["frame_points"], np.array(each["runs"], np.int64), each["digest"])
        for each in spoiled.facts["swapped"]
    ]
