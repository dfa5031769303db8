"""The ground inside a box, continued from the ground that is seen around it."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.box_labels.inside import Box, SortedPoints

#: The ground is sought this far from a box, in metres, or nearer for a small box.
_MARGIN = 1.0
#: It lies within this distance of the box's bottom.
_BAND = 0.5
#: The points of a cell of bare ground differ in height by less than this.
_FLAT = 0.12
#: Points up to three deviations above the ground are ground, within these limits.
_THINNEST, _THICKEST = 0.02, 0.1
_FEWEST_CELLS = 3
_MOST_CELLS_ALONG = 48


class Floor:
    """Is shown every block of a frame, and then says which points of the box are ground."""

    def __init__(self, box: Box) -> None:
        self._box = box
        longest = 2 * float(box.half[:2].max())
        self._margin = max(min(_MARGIN, longest), longest / 16)
        self._cell = max(self._margin / 4, longest / _MOST_CELLS_ALONG)
        #: The cells around the box that hold points, and the lowest and highest point of each.
        self._cells = np.empty(0, np.int64)
        self._low = self._high = np.empty(0)

    def see(self, points: SortedPoints) -> None:
        half = self._box.half
        _, local = points.within(self._box, max(self._margin, _BAND))
        beyond = (np.abs(local[:, :2]) - half[:2]).max(axis=1)
        height = local[:, 2] + half[2]
        around = (beyond > 0) & (beyond <= self._margin) & (height > -_BAND) & (height < 2 * _BAND)
        x, y = np.floor(local[around, :2] / self._cell).astype(np.int64).T + _MOST_CELLS_ALONG
        cells = np.concatenate([self._cells, x * 2 * _MOST_CELLS_ALONG + y])
        self._cells, position = np.unique(cells, return_inverse=True)
        low, high = np.full((2, len(self._cells)), [[np.inf], [-np.inf]])
        np.minimum.at(low, position, np.concatenate([self._low, height[around]]))
        np.maximum.at(high, position, np.concatenate([self._high, height[around]]))
        self._low, self._high = low, high

    def is_ground(self, local: Array) -> Array:
        """For points in the box. Where no ground was seen around it, none is."""
        half = self._box.half
        heights, spans = (self._low + self._high) / 2, self._high - self._low
        bare = (spans < _FLAT) & (heights < min(_BAND, half[2]))
        if bare.sum() < _FEWEST_CELLS:
            return np.zeros(len(local), bool)
        cells = np.column_stack(np.divmod(self._cells[bare], 2 * _MOST_CELLS_ALONG))
        places = (cells - _MOST_CELLS_ALONG + 0.5) * self._cell
        plane, deviation = _fit_plane(places, heights[bare])
        roughness = 3 * deviation + np.median(spans[bare]) / 2
        # A low object, such as a pallet, keeps most of its height.
        thickness = min(np.clip(roughness, _THINNEST, _THICKEST), half[2] / 2)
        ground = local[:, 0] * plane[0] + local[:, 1] * plane[1] + plane[2]
        return local[:, 2] + half[2] <= ground + thickness


def _fit_plane(places: Array, heights: Array) -> tuple[Array, float]:
    """Two slopes and a height, and how far the cells typically are from that plane.

    Cells far from it count for little: they are kerbs, or low parts of the neighbours.
    """
    terms = np.column_stack([places, np.ones(len(places))])
    plane = np.array([0, 0, np.median(heights)])
    # This keeps the plane level across a single scan line, which shows no slope that way.
    stiffness = np.diag([0.5, 0.5, 0.0]) * np.abs(places).max() ** 2 / 10
    for _ in range(5):
        misfits = heights - terms @ plane
        scale = max(2 * float(np.median(np.abs(misfits))), 0.01)
        weighted = terms.T / (1 + (misfits / scale) ** 2)
        plane = np.linalg.solve(weighted @ terms + stiffness, weighted @ heights)
    return plane, 1.48 * float(np.median(np.abs(heights - terms @ plane)))
