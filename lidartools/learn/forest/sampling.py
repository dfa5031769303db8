"""A class-balanced sample of fixed size, from any number of clouds."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lidartools.core.content import Array
from lidartools.learn.forest import features
from lidartools.learn.forest.features import Features
from lidartools.learn.forest.spreading import spread_lone_labels
from lidartools.learn.model import ModelInput, Training
from lidartools.run.progress import Progress

#: Maps are seen up to this many times, turned and moved, so that the forest learns their shapes and
#: not how those fall on its grids. Maps with this many points in all show enough at one sight.
_VIEWS, _ENOUGH_POINTS = 4, 4_000_000


@dataclass(frozen=True)
class Drawn:
    """Cells of one class, each with a random ticket. The lowest tickets are a uniform sample."""

    tickets: Array
    #: uint8 [cells, features].
    features: Array

    def lowest(self, count: int) -> "Drawn":
        kept = np.argsort(self.tickets, kind="stable")[:count]
        return Drawn(self.tickets[kept], self.features[kept])

    def joined(self, other: "Drawn") -> "Drawn":
        return Drawn(
            np.concatenate([self.tickets, other.tickets]),
            np.concatenate([self.features, other.features]),
        )


def balanced_sample(
    training: Training, chosen: Features, size: int
) -> tuple[dict[int, Array], Counter[int]]:
    """The features of each class's share of `size` cells, and how many cells each has in all."""
    kept: dict[int, Drawn] = {}
    counts: Counter[int] = Counter()
    views = min(-(-_ENOUGH_POINTS // training.overview.points), _VIEWS) if chosen.spacing else 1
    total, step = views * len(training.clouds), 2 * training.threads
    draw = partial(_draw, training, chosen, size)
    with ThreadPoolExecutor(training.threads) as pool, Progress(total, "clouds") as progress:
        for start in range(0, total, step):
            for found, cells in pool.map(draw, range(start, min(start + step, total))):
                counts.update(cells)
                for label, drawn in found.items():
                    kept[label] = kept[label].joined(drawn) if label in kept else drawn
                # The share only falls as classes appear, so nothing dropped is wanted later.
                share = max(size // len(kept), 1)
                kept = {
                    k: d.lowest(share) if len(d.tickets) > 2 * share else d for k, d in kept.items()
                }
                progress.advance()
    share = max(size // len(kept), 1)
    return {label: kept[label].lowest(share).features for label in sorted(kept)}, counts


def _draw(
    training: Training, chosen: Features, size: int, number: int
) -> tuple[dict[int, Drawn], dict[int, int]]:
    """Of one view of one cloud: the cells of each class that may be kept, and how many it has."""
    view, index = divmod(number, len(training.clouds))
    cloud, random = training.clouds[index], np.random.default_rng([training.seed, number])
    if cloud.sparse and not chosen.spacing:
        cloud = spread_lone_labels(cloud, random)
    cells = features.describe(_turned(cloud, random) if view else cloud, chosen)
    # A cell takes the class of its first labelled point.
    labelled = np.flatnonzero(cloud.label)
    found, first = np.unique(cells.grid.cell_of[labelled], return_index=True)
    label = np.zeros(len(cells.grid), np.uint16)
    label[found] = cloud.label[labelled[first]]
    tickets = random.random(len(label))
    members = {int(k): np.flatnonzero(label == k) for k in np.unique(label) if k}
    drawn = {}
    for k, own in members.items():
        lowest = own[np.argsort(tickets[own], kind="stable")[: max(size // len(members), 1)]]
        drawn[k] = Drawn(tickets[lowest], cells.of(lowest).T)
    return drawn, {k: len(own) for k, own in members.items()}


def _turned(cloud: ModelInput, random: np.random.Generator) -> ModelInput:
    """Turned about the vertical, with a point chosen at random as the grids' corner."""
    angle = random.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    corner = cloud.xyz[random.integers(len(cloud.xyz))] + random.uniform(-1, 1, 3)
    x, y, z = (cloud.xyz - corner).T
    return replace(cloud, xyz=np.column_stack([cos * x - sin * y, sin * x + cos * y, z]))
