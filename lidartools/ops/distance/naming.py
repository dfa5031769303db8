"""The "name that dataset" test: how well a small classifier tells sources' frames apart."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.distance.shape import Naming

FEWEST_FRAMES = 8
_FOLDS = 4
#: In the features' units. One that hardly varies within sources must not magnify its rounding.
_LEAST_DEVIATION = 0.02


def name_that_dataset(sources: dict[str, list[Array]]) -> Naming:
    """Each source has, for each of its scenes, a row of features for each frame in order."""
    counts = {name: sum(map(len, scenes)) for name, scenes in sources.items()}
    tested = {name: scenes for name, scenes in sources.items() if counts[name] >= FEWEST_FRAMES}
    naming: Naming = {
        "frames": counts,
        "too_few": [name for name in sources if name not in tested],
        "held_out": {},
        "accuracy": None,
        "chance": None,
        "confusion": {},
    }
    if len(tested) < 2:
        return naming
    rows = np.concatenate([frames for scenes in tested.values() for frames in scenes])
    truth = np.repeat(np.arange(len(tested)), [counts[name] for name in tested])
    folds = np.concatenate([_folds(scenes) for scenes in tested.values()])
    confusion = np.zeros((len(tested), len(tested)), np.int64)
    for fold in np.unique(folds):
        held = folds == fold
        np.add.at(confusion, (truth[held], _nearest_mean(rows[~held], truth[~held], rows[held])), 1)
    naming["held_out"] = {n: "scenes" if len(s) > 1 else "stretches" for n, s in tested.items()}
    # Each source counts alike, however many frames it has, so that chance is one in their number.
    naming["accuracy"] = float(np.mean(confusion.diagonal() / confusion.sum(axis=1)))
    naming["chance"] = 1 / len(tested)
    naming["confusion"] = {
        name: dict(zip(tested, row, strict=True))
        for name, row in zip(tested, confusion.tolist(), strict=True)
    }
    return naming


def _folds(scenes: list[Array]) -> Array:
    """Runs of whole scenes or, of a single scene, stretches. Neighbouring frames are near twins."""
    if len(scenes) == 1:
        return np.arange(len(scenes[0])) * _FOLDS // len(scenes[0])
    return np.repeat(np.arange(len(scenes)) * _FOLDS // len(scenes), list(map(len, scenes)))


def _nearest_mean(rows: Array, truth: Array, asked: Array) -> Array:
    """The source whose mean is nearest, in deviations within sources. Unknowns count for none."""
    known = np.ma.masked_invalid(rows)
    means = np.ma.stack([known[truth == source].mean(axis=0) for source in np.unique(truth)])
    deviation = np.maximum((known - means[truth]).std(axis=0).filled(1), _LEAST_DEVIATION)
    # A feature that one source lacks would add nothing to its distance alone, and favour it.
    shared = ~np.ma.getmaskarray(means).any(axis=0)
    apart = ((asked[:, None] - means.filled(0)) / deviation)[..., shared]
    return np.nansum(apart**2, axis=2).argmin(axis=1)
