"""Augmented crops of the training clouds. A batch depends only on the seed and the step."""

import math
from functools import lru_cache
from itertools import cycle, islice

import numpy as np

from lidartools.core.content import Array, Layer
from lidartools.core.errors import DataError
from lidartools.learn.model import Training
from lidartools.learn.networks import losses
from lidartools.learn.networks.recipe import Change, Recipe

CROPS = 4
#: The clouds in memory at once, and those read for the class frequencies.
HELD, _SURVEYED = 48, 200
#: Caps the weight of a class that the survey hardly met.
_RAREST = 1e-4
#: A crop is centred on a point with a chance of its class's frequency to this power.
_BALANCE = -0.5


def survey(training: Training, covers: int) -> tuple[list[float], float]:
    """Each class's share of the labelled points, and the mean number of points to learn from.

    That is a cloud's points or, if they are fewer, those that a crop about each label `covers`.
    """
    order = np.random.default_rng(training.seed).permutation(len(training.clouds)).tolist()
    counts, points, read = np.zeros(training.classes + 1), 0, 0
    while read < len(order) and (read < _SURVEYED or not counts[1:].any()):
        label = training.clouds[order[read]].label
        counts += np.bincount(label, minlength=len(counts))
        points += min(len(label), covers * int(np.count_nonzero(label)))
        read += 1
    if not counts[1:].any():
        raise DataError("no training point has a class. Choose labelled frames with --split.")
    return (counts[1:] / counts[1:].sum()).clip(_RAREST).tolist(), points / read


class Batches:
    """An epoch deals the clouds into groups that fit in memory, and draws from each in turn."""

    def __init__(
        self, recipe: Recipe, training: Training, frequency: list[float], points: float, geo: bool
    ) -> None:
        self._recipe, self._training, self._geo = recipe, training, geo
        self._chance = np.append(0, np.array(frequency) ** _BALANCE)
        self._groups = math.ceil(len(training.clouds) / HELD)
        in_group = points * len(training.clouds) / self._groups
        self._in_turn = math.ceil(in_group / (CROPS * recipe.covers))
        self.in_epoch = self._groups * self._in_turn
        self._prepared = lru_cache(HELD)(self._prepare)

    def draw(self, seed: int, step: int) -> tuple[Layer, Array, Array] | None:
        """Inputs, and each row's label and anisotropy. None if the group has no labels."""
        epoch, within = divmod(step, self.in_epoch)
        order = np.random.default_rng([seed, 1, epoch]).permutation(len(self._training.clouds))
        random = np.random.default_rng([seed, 2, step])
        group = random.permutation(order[within // self._in_turn :: self._groups])
        crops, labels, borders = [], [], []
        for cloud in islice(cycle(filter(None, map(self._prepared, group.tolist()))), CROPS):
            centre = int(np.searchsorted(cloud["odds"], random.random(), "right"))
            crop, rows = self._recipe.crop(cloud, centre, Change.draw(random), random)
            crops.append(crop)
            labels.append(cloud["label"][rows])
            borders.append(cloud["anisotropy"][rows])
        if not crops:
            return None
        return self._recipe.join(crops), np.concatenate(labels), np.concatenate(borders)

    def _prepare(self, number: int) -> Layer | None:
        cloud = self._training.clouds[number]
        if not cloud.label.any():
            return None
        ready = self._recipe.prepare(cloud)
        point = ready.pop("point")
        label = np.where(point < 0, 0, cloud.label[point]).astype(np.int32)
        if not label.any():
            return None
        border = np.zeros_like(label)
        if self._geo:
            border = losses.anisotropy(cloud.xyz, cloud.label)[point]
        odds = self._chance[label].cumsum()
        return ready | {"label": label, "anisotropy": border, "odds": odds / odds[-1]}
