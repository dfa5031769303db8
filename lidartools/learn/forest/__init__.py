"""The traditional method: features made by hand, and an ensemble of trees."""

from functools import cache, partial

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError
from lidartools.kernels.forest import best_in_block, sum_in_block
from lidartools.learn.forest import features, trees
from lidartools.learn.forest.sampling import balanced_sample
from lidartools.learn.model import ModelInput, Segmented, Segmenter, Training, Weights

OPTIONS = ("trees", "samples")
COLUMNS = ("xyz", "intensity")
CELL = features.LEVELS[0]
NEEDS_SENSOR = False
#: A point's class comes from the finest cells beside its own, and theirs from the coarsest cells
#: beside their own. Each step spans two cells, and the upright columns are narrower.
REACH = 2 * CELL + 2 * features.LEVELS[-1]
TREES, SAMPLES = 100, 100_000
#: How much of the classes' true frequencies, which a balanced sample hides, is given back.
PRIOR_WEIGHT = 0.5


def train(training: Training, resume: Weights | None) -> Weights:
    rounds, size = training.options.get("trees", TREES), training.options.get("samples", SAMPLES)
    if not (1 <= rounds <= 10_000 and 100 <= size <= 10**8):
        raise UsageError("--trees takes 1 to 10,000, and --samples 100 to 100,000,000")
    trees.library()
    sample, counts = balanced_sample(training, size)
    sizes = [len(rows) for rows in sample.values()]
    arrays = trees.blank(1)
    if len(sample) > 1:
        target = np.repeat(np.arange(len(sample)), sizes)
        rows = np.concatenate(list(sample.values()))
        arrays = trees.as_arrays(trees.grow(rows, target, rounds, training.seed, training.threads))
    arrays["classes"] = np.array(list(sample), np.uint16)
    thinned_by = np.divide([counts[label] for label in sample], sizes)
    arrays["prior"] = (PRIOR_WEIGHT * np.log(thinned_by)).astype(np.float32)
    return Weights(
        {"trees": rounds, "samples": sum(sizes), "features": list(features.NAMES)}, arrays
    )


def load(weights: Weights, classes: int, device: str | None) -> Segmenter:
    if device not in (None, "cpu"):
        raise UsageError("the forest runs on the CPU. Drop --device.")
    if weights.settings.get("features") != list(features.NAMES):
        raise DataError("the forest was made with other features than these. Train it again.")
    if not _fit_together(weights.arrays, classes):
        raise DataError("the forest's arrays do not fit together. Train it again.")
    return partial(_segment, weights.arrays, classes)


def _fit_together(arrays: dict[str, Array], classes: int) -> bool:
    if not arrays.keys() >= {*trees.PARTS, "classes", "prior"}:
        return False
    known, prior = arrays["classes"], arrays["prior"]
    return bool(
        trees.fit_together(arrays, len(features.NAMES))
        and (known.dtype, known.ndim, prior.shape) == (np.uint16, 1, known.shape)
        and len(known)
        and ((known >= 1) & (known <= classes) & np.isfinite(prior)).all()
    )


def _segment(arrays: dict[str, Array], classes: int, cloud: ModelInput) -> Segmented:
    cells = features.describe(cloud)
    grid, known = cells.grid, arrays["classes"]
    chances = _chances(arrays, cells.features)
    best = np.empty(len(grid), np.int32)
    best_in_block(chances, grid.starts, grid.stops, best)

    @cache
    def sums() -> Array:
        of_cells = np.empty_like(chances)
        sum_in_block(chances, grid.starts, grid.stops, of_cells)
        return of_cells

    def votes(rows: Array) -> Array:
        of_points = np.zeros((len(rows), classes), np.float32)
        of_points[:, known - 1] = sums()[grid.cell_of[rows]]
        return of_points

    return Segmented(known[best][grid.cell_of], votes)


def _chances(arrays: dict[str, Array], described: Array) -> Array:
    """The softmax [cells, classes met in training] of the trees' scores and the prior."""
    scores = trees.votes(arrays, described, len(arrays["classes"]))
    scores += arrays["prior"][:, None]
    scores -= scores.max(axis=0)
    chances = np.exp(scores, out=scores)
    chances /= chances.sum(axis=0)
    return np.ascontiguousarray(chances.T)
