"""A class-balanced sample of fixed size, from any number of clouds."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from lidartools.core.content import Array
from lidartools.learn.forest.features import describe
from lidartools.learn.model import Training
from lidartools.run.progress import Progress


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


def balanced_sample(training: Training, size: int) -> tuple[dict[int, Array], Counter[int]]:
    """The features of each class's share of `size` cells, and how many cells each has in all."""
    kept: dict[int, Drawn] = {}
    counts: Counter[int] = Counter()
    total, step = len(training.clouds), 2 * training.threads
    with ThreadPoolExecutor(training.threads) as pool, Progress(total, "clouds") as progress:
        for start in range(0, total, step):
            for found in pool.map(partial(_draw, training), range(start, min(start + step, total))):
                for label, drawn in found.items():
                    counts[label] += len(drawn.tickets)
                    kept[label] = kept[label].joined(drawn) if label in kept else drawn
                # The share only falls as classes appear, so nothing dropped is wanted later.
                share = max(size // len(kept), 1)
                kept = {
                    k: d.lowest(share) if len(d.tickets) > 2 * share else d for k, d in kept.items()
                }
                progress.advance()
    share = max(size // len(kept), 1)
    return {label: kept[label].lowest(share).features for label in sorted(kept)}, counts


def _draw(training: Training, number: int) -> dict[int, Drawn]:
    cloud = training.clouds[number]
    cells = describe(cloud)
    # A cell takes the class of its first labelled point.
    labelled = np.flatnonzero(cloud.label)
    found, first = np.unique(cells.grid.cell_of[labelled], return_index=True)
    label = np.zeros(len(cells.grid), np.uint16)
    label[found] = cloud.label[labelled[first]]
    tickets = np.random.default_rng([training.seed, number]).random(len(label))
    members = {int(k): label == k for k in np.unique(label) if k}
    return {k: Drawn(tickets[own], cells.features.T[own]) for k, own in members.items()}
