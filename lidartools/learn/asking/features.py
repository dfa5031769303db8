"""The features that answers are learnt from: the forest's, the objects', and the sensor's view."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.learn import forest
from lidartools.learn.asking import objects
from lidartools.learn.contents import lacking
from lidartools.learn.forest import features
from lidartools.learn.forest.cells import Described, Part
from lidartools.learn.forest.features import Features
from lidartools.learn.model import ModelInput
from lidartools.learn.overview import overview_of
from lidartools.ops.operation import need_points
from lidartools.sources.identity import spread_over

#: This many frames show what the columns hold, and how far apart a map's points are.
_SURVEYED = 8
#: Points look alike if these features are: each with which of its sizes, and its weight.
_LOOKS = (
    ("intensity", 0, 2.5), ("z_spread", 0, 1.0), ("normal_z", 1, 1.0), ("normal_z", 2, 0.5),
    ("linearity", 2, 0.8), ("axis_z", 2, 0.6), ("above", 4, 1.5), ("column_height", 0, 0.6),
    ("column_height", 1, 1.0), ("above_ground", 2, 1.3), ("above_plane", 0, 0.8),
    ("object_length", 0, 0.5),
)  # fmt: skip
#: The scales of a point's x, y, z and range from the sensor, in metres.
_VIEW = {"view x": 8.0, "view y": 8.0, "view z": 2.0, "view range": 20.0}


class FeatureSet:
    """The features that suit a source, and what some of them mean."""

    def __init__(self, chosen: Features) -> None:
        self.chosen = chosen

    @classmethod
    def of(cls, frames: Sequence[Frame], threads: int) -> "FeatureSet":
        for frame in frames:
            need_points(frame)
        # Of frames that are alike in what they have, one stands for all.
        kinds = {(f.columns, f.scene.scan, bool(f.scene.intensity_scale)): f for f in frames}
        offered = [c for c in forest.COLUMNS if any(not lacking(f, c) for f in kinds.values())]
        surveyed = [*list(spread_over(frames))[:_SURVEYED], *kinds.values()]
        once = list({frame.key: frame for frame in surveyed}.values())
        return cls(features.choose(overview_of(once, offered, threads)))

    @cached_property
    def names(self) -> list[str]:
        return features.names_of(self.chosen, describe)

    def looks(self, values: Array) -> Array:
        """Of features [N, F]: numbers whose absolute differences add up to how unlike two are."""
        stems = [name.split()[0] for name in self.names]
        columns = [np.flatnonzero(np.equal(stems, stem))[size] for stem, size, _ in _LOOKS]
        weights = np.array([weight / 255 for _, _, weight in _LOOKS], np.float32)
        return np.ascontiguousarray(values[:, columns] * weights)

    def raised(self, values: Array) -> Array:
        return values[:, self.names.index(objects.RAISED)] > 0

    def to_middle(self, values: Array) -> Array:
        """[N, 2] in metres along the frame's own axes."""
        return objects.metres_to_middle(values[:, list(map(self.names.index, objects.TO_MIDDLE))])


def describe(cloud: ModelInput, chosen: Features) -> Described:
    cells = features.describe(cloud, chosen)
    grid = cells.grid
    xyz = np.column_stack([grid.mean(axis) for axis in cloud.xyz.T])
    standing = objects.describe_objects(xyz, grid.mean(cloud.intensity), chosen.spacing)
    # A map's origin is arbitrary, so it has no view.
    view = np.vstack([xyz.T, np.hypot(xyz[:, 0], xyz[:, 1])]) if cloud.scan else 0 * xyz[:, :1].T
    scales = np.array(list(_VIEW.values()))[:, None]
    seen = Part(list(_VIEW), objects.signed_lengths(view, scales))
    return Described(grid, [*cells.parts, *standing, seen])
