"""A bounded bank of the best objects of some classes, and of the ground that they stood on."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash

from lidartools.core.content import Array, Block, Content
from lidartools.core.frame import Frame
from lidartools.core.source import Header
from lidartools.ops.augment.paste.donor import Donor, Stock
from lidartools.ops.augment.paste.harvest import FEWEST_POINTS, Find, Harvest
from lidartools.ops.augment.paste.rays import FEWEST_RETURNS
from lidartools.ops.augment.reading import hashes_of, read_scan
from lidartools.ops.augment.step import BEAM
from lidartools.ops.withheld import hide_withheld

#: For each class: the frames that are searched, the objects looked at in each, and those kept.
_MOST_FRAMES, _MOST_IN_FRAME, _MOST_DONORS = 64, 12, 48
#: One object is kept as it looked in at most this many frames.
_VIEWS = 3
#: In metres. A class that is no `thing` is of objects if most points are in pieces this small.
_COMPACT = 5.0
#: Ground that fewer of a class's objects stood on may be a slip of the labels.
_RARE_GROUND = 0.1


@dataclass
class Findings:
    """What some frames hold of one class."""

    #: The most points that one frame has, whether or not it was searched.
    most_in_frame: int = 0
    points: int = 0
    in_compact_pieces: int = 0
    grounds: Counter[int] = field(default_factory=Counter)
    #: The best donors, each with its rank, by the view of an object that it gives.
    best: dict[tuple[Any, ...], tuple[float, Donor]] = field(default_factory=dict)

    def add(self, more: "Findings") -> None:
        self.points += more.points
        self.in_compact_pieces += more.in_compact_pieces
        self.grounds.update(more.grounds)
        ranked = sorted([*self.best.items(), *more.best.items()], key=lambda item: item[1][0])
        self.best = {}
        for view, entry in ranked:
            if len(self.best) < _MOST_DONORS:
                self.best.setdefault(view, entry)

    def why_no_objects(self, is_thing: bool) -> str:
        """Nothing, if there are some to paste."""
        if not self.most_in_frame:
            return "no points"
        if self.most_in_frame < FEWEST_POINTS:
            return f"under {FEWEST_POINTS} points in every frame"
        if not is_thing and 2 * self.in_compact_pieces < self.points:
            return "surfaces, not objects"
        return "" if self.best else "none seen well enough, with its ground"

    def stock(self, classes: int) -> Stock:
        shares = np.zeros(classes + 1)
        shares[list(self.grounds)] = list(self.grounds.values())
        # Unlabelled ground serves only where labels leave the ground out, as those of boxes do.
        if 3 * shares[1:].sum() > shares[0]:
            shares[0] = 0
        shares[shares < min(_RARE_GROUND * shares.sum(), shares.max())] = 0
        return Stock([donor for _, donor in self.best.values()], shares / shares.sum())


class Search:
    """Count the classes of every frame, choose the frames worth reading whole, and search those."""

    def __init__(self, header: Header, names: Collection[str], seed: int) -> None:
        self._header, self._seed, label_set = header, seed, header.label_set
        self._numbers = [label_set.names.index(name) + 1 for name in names]
        self._is_thing = np.array([False, *(entry.thing for entry in label_set.classes)])
        self._wanted: defaultdict[str, list[int]] = defaultdict(list)

    def count(self, frame: Frame, content: Content) -> Array:
        labels = content.whole({"label"})["label"]
        return np.bincount(labels, minlength=len(self._is_thing))[self._numbers]

    def choose(self, frames: list[Frame], counts: list[Array]) -> list[Frame]:
        """At random, with a smaller chance for a frame that has few points of the class."""
        luck = np.array([self._chance(frame.key) for frame in frames])
        for number, points in zip(self._numbers, np.transpose(counts), strict=True):
            able = np.flatnonzero(points >= FEWEST_POINTS)
            ranks = luck[able] / np.minimum(points[able], 400)
            for position in able[np.argsort(ranks, kind="stable")[:_MOST_FRAMES]]:
                self._wanted[frames[position].key].append(number)
        return [frame for frame in frames if frame.key in self._wanted]

    def search(self, frame: Frame, content: Content) -> dict[int, Findings]:
        points = without_withheld_labels(read_scan(frame, content, {*frame.columns, BEAM}))
        if np.count_nonzero(points[BEAM] >= 0) < FEWEST_RETURNS:
            return {}
        lenders = tuple(hashes_of(frame, content, self._header).tolist())
        harvest = Harvest(frame.scene, lenders, points, self._is_thing)
        return {
            number: self._findings(frame, harvest, number) for number in self._wanted[frame.key]
        }

    def _findings(self, frame: Frame, harvest: Harvest, number: int) -> Findings:
        objects, found = harvest.objects(number), Findings()
        for members in objects:
            across, tall = harvest.size_of(members)
            found.points += len(members)
            found.in_compact_pieces += len(members) * (across < min(_COMPACT, 5 * tall + 0.5))
        for position, find in enumerate(harvest.finds(objects[:_MOST_IN_FRAME])):
            found.grounds[find.ground_class] += 1
            if find.donor:
                rank = find.donor.flaws + 0.3 * self._chance(f"{frame.key} {number} {position}")
                found.best[self._view(frame, find, position)] = rank, find.donor
        return found

    def _view(self, frame: Frame, find: Find, position: int) -> tuple[Any, ...]:
        if find.track is None:
            return frame.key, position
        return frame.scene.name, find.track, int(_VIEWS * self._chance(f"view of {frame.key}"))

    def _chance(self, words: str) -> float:
        """From 0 to 1, whatever other frames there are."""
        return xxhash.xxh3_64_intdigest(f"{self._seed} {words}".encode(errors="replace")) / 2**64


def without_withheld_labels(points: Block) -> Block:
    """A withheld point still stops a ray, but is neither an object nor ground."""
    return {**points, "label": hide_withheld(points)["label"]}
