"""Square blocks of ground to resample, as large as it takes for neighbours' errors to differ."""

from dataclasses import dataclass

import numpy as np

from lidartools.core.content import Array
from lidartools.core.crs import group_by_crs
from lidartools.core.footprints import are_piled
from lidartools.core.tally import SceneTally, Tally
from lidartools.ops.evaluate.ground.cells import Cells, join
from lidartools.ops.evaluate.ground.rows import CELL, cells_of, footprints, ground_rows
from lidartools.ops.evaluate.ground.tally import FINEST
from lidartools.ops.summaries import ratio

FEWEST_BLOCKS = 8
_MOST_BLOCKS = 4096
#: Neighbours are alike if their errors agree by this many standard errors.
_ALIKE = 2.0
#: A block is this many times the largest size at which neighbours are alike, by simulation.
_MARGIN = 4
#: Sizes that whole cells fill, since cells are powers of two.
_SIZES = sorted(factor * 2.0**power for power in range(24) for factor in (2, 3))


@dataclass(frozen=True)
class GroundBlocks:
    #: [blocks, 4, classes], for each model.
    outcomes: dict[str, Array]
    size: float
    #: The largest size of block at which neighbours' errors were alike, if any.
    alike_over: float | None


def ground_blocks(tally: Tally, models: list[str], numbers: Array) -> GroundBlocks | None:
    """None if frames are to be resampled. `numbers` are the classes to keep."""
    parts, stated = list(tally.scenes.values()), tally.settings.get("block_size")
    edges = np.concatenate([ground_rows(part)[:, CELL] for part in parts])
    if np.isnan(edges).any():
        return None
    grounds = _grounds(parts)
    if len(grounds) >= FEWEST_BLOCKS and not stated:
        # Rooms and separate sites are blocks as they are.
        return None
    surveys = {model: _Survey(grounds, model, stated or FINEST, numbers) for model in models}
    if stated:
        size, alike_over = stated, None
    else:
        size, alike_over = _choose_size(list(surveys.values()), float(np.median(edges)))
    outcomes = {model: survey.blocks(size)[1] for model, survey in surveys.items()}
    return GroundBlocks(outcomes, size, alike_over)


def effective_count(outcomes: Array) -> float:
    """How many equal blocks these are worth: slivers along a map's edge count for little."""
    hits, _, missed, _ = np.moveaxis(outcomes.astype(np.float64), 1, 0)
    points = (hits + missed).sum(axis=1)
    return float(np.nan_to_num(ratio(points.sum() ** 2, (points**2).sum())))


def _grounds(parts: list[SceneTally]) -> list[list[SceneTally]]:
    """Scenes in groups that share their coordinates."""
    by_name = {part.scene.name: part for part in parts}
    groups = group_by_crs(part.scene for part in parts)
    grounds = [[by_name[scene.name] for scene in group] for group in groups]
    unknown = [part for part in parts if not part.scene.crs]
    if are_piled(footprints(unknown)):
        return grounds + [[part] for part in unknown]
    return [(grounds[0] if grounds else []) + unknown, *grounds[1:]]


class _Survey:
    """One model's cells, on every ground."""

    def __init__(
        self, grounds: list[list[SceneTally]], model: str, edge: float, numbers: Array
    ) -> None:
        each = [join([cells_of(p, f"{model}blocks", edge) for p in parts]) for parts in grounds]
        self._ground = np.repeat(np.arange(len(each)), [len(cells.x) for cells in each])
        position = np.zeros(numbers.max(initial=0) + 1, np.int64)
        position[numbers] = np.arange(1, len(numbers) + 1)
        x, y, truth, predicted, points = join(each)
        self._cells = Cells(x, y, position[truth], position[predicted], points)
        self._edge, self._classes = edge, len(numbers)

    def blocks(self, size: float) -> tuple[Array, Array]:
        """Each block's place and outcomes. Places 1 or 2**26 apart are neighbours."""
        cells, step = self._cells, round(size / self._edge)
        x, y = (values // step % 2**26 for values in (cells.x, cells.y))
        places, block_of = np.unique(self._ground << 52 | x << 26 | y, return_inverse=True)
        outcomes = np.zeros((4, len(places), self._classes + 1), np.int64)
        hits, false, missed, unpredicted = outcomes
        right = cells.truth == cells.predicted
        np.add.at(hits, (block_of, cells.truth), cells.points * right)
        np.add.at(false, (block_of, cells.predicted), cells.points * ~right)
        np.add.at(missed, (block_of, cells.truth), cells.points * ~right)
        np.add.at(unpredicted, (block_of, cells.truth), cells.points * (cells.predicted == 0))
        return places, np.moveaxis(outcomes[:, :, 1:], 0, 1)


def _choose_size(surveys: list[_Survey], cell: float) -> tuple[float, float | None]:
    """The size of block, and the largest size at which neighbours are alike."""
    usable: list[float] = []
    alike_over = None
    for size in [cell, *(size for size in _SIZES if size > cell and size % cell == 0)]:
        blocks = [survey.blocks(size) for survey in surveys]
        if usable and effective_count(blocks[0][1]) < FEWEST_BLOCKS:
            break
        if len(blocks[0][0]) <= _MOST_BLOCKS:
            usable.append(size)
            if any(_are_alike(*of_model) for of_model in blocks):
                alike_over = size
    wanted = _MARGIN * alike_over if alike_over else 2 * usable[0]
    return next((size for size in usable if size >= wanted), usable[-1]), alike_over


def _are_alike(places: Array, outcomes: Array) -> bool:
    """Whether blocks that share a side pull accuracy, or mIoU, the same way."""
    sides = [np.intersect1d(places, places + step, True, True)[1:] for step in (1, 2**26)]
    first, second = np.concatenate(sides, axis=1)
    for pull in _pulls(outcomes):
        products = pull[first] * pull[second]
        if products.sum() > _ALIKE * np.sqrt((products**2).sum()):
            return True
    return False


def _pulls(outcomes: Array) -> tuple[Array, Array]:
    """How far each block moves the accuracy, and the summed IoU, from that of the whole."""
    hits, false, missed, _ = np.moveaxis(outcomes.astype(np.float64), 1, 0)

    def pull(part: Array, whole: Array) -> Array:
        total = np.maximum(whole.sum(axis=0), 1)
        return (part - whole * part.sum(axis=0) / total) / total

    right, points = hits.sum(axis=1), (hits + missed).sum(axis=1)
    return pull(right, points), pull(hits, hits + false + missed).sum(axis=1)
