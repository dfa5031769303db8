"""Bootstrap intervals over blocks of frames or of ground, since neighbours are alike."""

from statistics import NormalDist

import numpy as np

from lidartools.core.content import Array
from lidartools.core.rules import Rule
from lidartools.ops.evaluate.scores import known_mean, measure

LEVEL = 0.95
RESAMPLES = 2000


def into_blocks(scenes: list[Array], frames: int) -> Array:
    """Sums over runs of about `frames` frames, none of which spans two scenes."""
    runs = (np.array_split(rows, max(round(len(rows) / frames), 1)) for rows in scenes)
    return np.array([run.sum(axis=0) for scene in runs for run in scene])


def resample(blocks: Array, rule: Rule, seed: int, unit: int = 1) -> dict[str, Array]:
    """Scores of blocks drawn with replacement. One seed draws the same for any model."""
    random = np.random.default_rng(seed)
    flat = blocks.reshape(len(blocks), -1)
    chances = np.full(len(blocks), 1 / len(blocks))
    drawn = np.array([random.multinomial(len(blocks), chances) @ flat for _ in range(RESAMPLES)])
    scores = measure(drawn.reshape(-1, *blocks.shape[1:]) // unit, rule)
    whole = measure(blocks.sum(axis=0) // unit, rule)
    # A draw that misses a rare class says nothing of it, and must not change the mean's classes.
    for name in ("iou", "recall"):
        scores[name] = np.where(np.isnan(scores[name]), whole[name], scores[name])
    iou, recall = scores["iou"], scores["recall"]
    scores["mean_accuracy"] = known_mean(np.nan_to_num(recall) if rule.recall_of_all else recall)
    absent = np.nan if rule.absent is None else rule.absent
    scores["miou"] = known_mean(np.nan_to_num(iou, nan=absent))
    scores["miou_present"] = known_mean(np.where(whole["support"] > 0, iou, np.nan))
    return scores


def interval(draws: Array, blocks: float) -> Array:
    """Percentiles [..., 2], widened as Student's t widens a normal interval for few blocks."""
    z, freedom = NormalDist().inv_cdf((1 + LEVEL) / 2), blocks - 1
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    tail = NormalDist().cdf(-t * (blocks / freedom) ** 0.5)
    known = np.isfinite(draws).any(axis=0)
    ends = np.nanquantile(np.where(known, draws, 0), [tail, 1 - tail], axis=0)
    return np.moveaxis(np.where(known, ends, np.nan), 0, -1)
