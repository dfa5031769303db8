"""The traditional method: features made by hand, and an ensemble of trees."""

from functools import cache, partial

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError
from lidartools.kernels.forest import best_in_block, sum_in_block
from lidartools.learn import channels
from lidartools.learn.forest import features, trees
from lidartools.learn.forest.cells import Described
from lidartools.learn.forest.features import Features
from lidartools.learn.forest.sampling import balanced_sample
from lidartools.learn.model import ModelInput, Segmented, Segmenter, Training, Weights

OPTIONS = ("trees", "samples")
COLUMNS = ("xyz", "intensity", *channels.COLUMNS)
CELL = features.CELL
NEEDS_SENSOR = False
TREES, SAMPLES = 100, 100_000
#: How much of the classes' true frequencies, which a balanced sample hides, is given back.
SCAN_PRIOR, MAP_PRIOR = 0.5, 0.75
#: A map is predicted on grids in these places. A third is out of step at every level.
MAP_SHIFTS = (0.0, 1 / 3)
#: The trees take this many cells' features at a time.
_CELLS_AT_ONCE = 2**17


def reach(spacing: float | None) -> float:
    """A point's class comes from the features of the finest cells beside its own."""
    return 2 * features.CELL + features.reach(spacing)


def train(training: Training, resume: Weights | None) -> Weights:
    rounds, size = training.options.get("trees", TREES), training.options.get("samples", SAMPLES)
    if not (1 <= rounds <= 10_000 and 100 <= size <= 10**8):
        raise UsageError("--trees takes 1 to 10,000, and --samples 100 to 100,000,000")
    trees.library()
    chosen = features.choose(training.overview)
    sample, counts = balanced_sample(training, chosen, size)
    sizes = [len(rows) for rows in sample.values()]
    arrays = trees.blank(1)
    if len(sample) > 1:
        target = np.repeat(np.arange(len(sample)), sizes)
        rows = np.concatenate(list(sample.values()))
        if chosen.spacing:
            arrays = trees.grow_mixed(rows, target, rounds, training.seed, training.threads)
        else:
            weights = _class_weights(target) if training.sparse else None
            arrays = trees.grow_random(
                rows, target, rounds, training.seed, training.threads, weights
            )
    arrays["classes"] = np.array(list(sample), np.uint16)
    thinned_by = np.divide([counts[label] for label in sample], sizes)
    weight = MAP_PRIOR if chosen.spacing else SCAN_PRIOR
    arrays["prior"] = (weight * np.log(thinned_by)).astype(np.float32)
    return Weights({"trees": rounds, "samples": sum(sizes), **chosen.settings()}, arrays)


def _class_weights(target: Array) -> Array:
    """Sparse labels fill no class's share of the sample, which leaves it to these to balance it."""
    weights = (np.bincount(target) ** (SCAN_PRIOR - 1))[target]
    return weights / weights.mean()


def load(weights: Weights, classes: int, device: str | None) -> Segmenter:
    if device not in (None, "cpu"):
        raise UsageError("the forest runs on the CPU. Drop --device.")
    chosen = Features.from_settings(weights.settings)
    if not _fit_together(weights.arrays, len(weights.settings["features"]), classes):
        raise DataError("the forest's arrays do not fit together. Train it again.")
    return partial(_segment, weights.arrays, chosen, classes)


def _fit_together(arrays: dict[str, Array], feature_count: int, classes: int) -> bool:
    if not arrays.keys() >= {*trees.PARTS, "classes", "prior"}:
        return False
    known, prior = arrays["classes"], arrays["prior"]
    return bool(
        trees.fit_together(arrays, feature_count)
        and (known.dtype, known.ndim, prior.shape) == (np.uint16, 1, known.shape)
        and len(known)
        and ((known >= 1) & (known <= classes) & np.isfinite(prior)).all()
    )


def _segment(
    arrays: dict[str, Array], chosen: Features, classes: int, cloud: ModelInput
) -> Segmented:
    views = features.describe_shifted(cloud, chosen, MAP_SHIFTS if chosen.spacing else [0.0])
    judged = ((cells.grid, _chances(arrays, cells)) for cells in views)
    (grid, chances), known = next(judged), arrays["classes"]
    for _, more in judged:
        chances += more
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


def _chances(arrays: dict[str, Array], cells: Described) -> Array:
    """The softmax [cells, classes met in training] of the trees' scores and the prior."""
    count, classes = len(cells.grid), len(arrays["classes"])
    groups = [slice(start, start + _CELLS_AT_ONCE) for start in range(0, count, _CELLS_AT_ONCE)]
    scores = np.hstack([trees.votes(arrays, cells.of(group), classes) for group in groups])
    scores += arrays["prior"][:, None]
    scores -= scores.max(axis=0)
    chances = np.exp(scores, out=scores)
    chances /= chances.sum(axis=0)
    return np.ascontiguousarray(chances.T)
