"""The exact points of two classes that are swapped throughout a frame, so that it can be mended."""

from typing import Any

import numpy as np

from lidartools.core.best import Candidate
from lidartools.core.content import Content, length
from lidartools.core.point_sets import Digest, PointSet, runs_of
from lidartools.ops.audit.cells import COLUMNS


def as_facts(content: Content, classes: tuple[int, ...]) -> list[dict[str, Any]]:
    """A record for each class. Only a scan that fits in memory is found to have a swap."""
    if not classes:
        return []
    points, records = content.whole(COLUMNS), []
    for label in classes:
        rows, digest = np.flatnonzero(points["label"] == label), Digest()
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


def point_sets(spoiled: Candidate) -> list[PointSet]:
    """The points of each of the two classes, or nothing if the frame has another fault."""
    frame = spoiled.facts["frame"]
    return [
        PointSet(frame, each["frame_points"], np.array(each["runs"], np.int64), each["digest"])
        for each in spoiled.facts["swapped"]
    ]
