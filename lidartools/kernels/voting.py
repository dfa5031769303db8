"""Kernels that bring classes back from a range image to every point, hidden ones too.

Images come padded by half a window on each side, with range 0 and class 0.
"""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import F32, I32, U16, F32x2, Records
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import helper, kernel
from lidartools.kernels.spherical import exact_range


@kernel
def vote_in_window(
    points: Records, row: I32, column: I32, image_range: F32, image_class: U16, width: int,
    weights: F32x2, k: int, cutoff: float, classes: U16,
) -> None:  # fmt: skip
    """RangeNet++'s vote of the k cells nearest in range. With no vote, the pixel's class stands.

    Empty pixels must hold an infinite range. Cells that tie for a place keep the window's order.
    """
    side = len(weights)
    cells, centre = side * side, side * side // 2
    weight = weights.reshape(-1)
    offset = np.empty(cells, np.uint64)
    for cell in range(cells):
        offset[cell] = cell // side * width + cell % side
    gaps, voters = np.empty(cells, np.float32), np.empty(cells, np.uint16)
    limit = np.float32(cutoff if cutoff > 0 else np.inf)
    contested = _contested(image_class, image_range, offset, cutoff > 0)
    for i in range(len(points)):
        if row[i] < 0:
            classes[i] = 0
            continue
        corner = unsigned(row[i] * width + column[i])
        own = classes[i] = image_class[corner + offset[centre]]
        if not contested[corner]:
            continue
        distance = np.float32(exact_range(points, i))
        for cell in range(cells):
            gaps[cell] = abs(image_range[corner + offset[cell]] - distance) * weight[cell]
            voters[cell] = image_class[corner + offset[cell]]
        gaps[centre] = 0
        rivals = False
        for cell in range(cells):
            rivals |= (gaps[cell] <= limit) & (voters[cell] != own) & (voters[cell] != 0)
        if not rivals:
            continue

        for cell in range(cells):
            ahead = 0
            for other in range(cells):
                ahead += (gaps[other] < gaps[cell]) | ((gaps[other] == gaps[cell]) & (other < cell))
            voters[cell] = voters[cell] if (ahead < k) & (gaps[cell] <= limit) else 0
        most = 0
        for cell in range(cells):
            if voters[cell]:
                votes = 0
                for other in range(cells):
                    votes += voters[other] == voters[cell]
                if votes > most or (votes == most and voters[cell] < classes[i]):
                    most, classes[i] = votes, voters[cell]


@helper
def _contested(image_class: Any, image_range: Any, offset: Any, skip_empty: bool) -> Any:
    """For each window, by its corner: whether any cell could vote against the centre's class."""
    count = len(image_class) - np.int64(offset[-1])
    voting = image_class.copy()
    for i in range(len(voting) if skip_empty else 0):
        voting[i] = voting[i] if image_range[i] < np.inf else 0
    own = image_class[np.int64(offset[len(offset) // 2]) :]
    contested = np.zeros(count, np.uint8)
    for cell in range(len(offset)):
        other = voting[np.int64(offset[cell]) :]
        for i in range(count):
            contested[i] |= (other[i] != own[i]) & (other[i] != 0)
    return contested


@kernel
def nearest_in_window(
    points: Records, row: I32, column: I32, image_range: F32, image_class: U16, width: int,
    side: int, classes: U16,
) -> None:  # fmt: skip
    """FIDNet's rule: a hidden point takes the class of the cell nearest to it in range."""
    for i in range(len(points)):
        classes[i] = 0
        if row[i] >= 0:
            corner = row[i] * width + column[i]
            centre = corner + side // 2 * (width + 1)
            distance = np.float32(exact_range(points, i))
            classes[i], least = image_class[centre], np.float32(np.inf)
            for cell in range(side * side if image_range[centre] != distance else 0):
                pixel = corner + cell // side * width + cell % side
                if abs(image_range[pixel] - distance) < least:
                    classes[i], least = image_class[pixel], abs(image_range[pixel] - distance)
