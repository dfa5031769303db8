"""Reading some points of a frame as spots. Nothing here can see the frame's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import xxhash

from lidartools.core.answers import Answers
from lidartools.core.content import Array, Block, concatenate, length
from lidartools.core.frame import Frame
from lidartools.kernels.forest_cells import BITS
from lidartools.learn import channels, forest
from lidartools.learn.asking import cache
from lidartools.learn.asking.features import FeatureSet, describe
from lidartools.learn.asking.guide import Guide
from lidartools.learn.asking.spots import Spots, likeliest, road_at
from lidartools.learn.forest.cells import cell_keys
from lidartools.learn.forest.rows import describe_rows
from lidartools.ops.margins import MARGIN
from lidartools.ops.withheld import hide_withheld

#: What features and models are made from.
_INPUTS = channels.spellings(forest.COLUMNS) | {"withheld"}
#: A point is drawn less often the more share its cube: this many metres wide, or spacings in a map.
_SCAN_CUBE, _MAP_CUBE = 0.4, 4


@dataclass(frozen=True)
class Read:
    """Valid points of one frame, in its order."""

    spots: Spots
    rows: Array
    #: As the frame holds them.
    xyz: Array
    #: How many of the frame's points each stands for. 0 for one that was not drawn.
    weight: Array


class Reader:
    """Shared by all threads."""

    def __init__(self, frames: Sequence[Frame], guide: Guide | None, threads: int) -> None:
        # Of all other columns, any might tell the classes.
        shown = _INPUTS | {MARGIN.name} if guide else _INPUTS | {MARGIN.name, "probability"}
        self.frames = [frame.with_content(frame.columns & shown, frame.open) for frame in frames]
        self.feature_set = FeatureSet.of(self.frames, threads)
        self._guide, self._threads = guide, threads

    def read(self, number: int, drawn: int, answers: Answers) -> Read:
        """`drawn` points of one of the frames, and those that were asked about."""
        frame = self.frames[number]
        asked = answers.rows_of(frame)
        points, digest = self._pick(frame, drawn, answers.point[asked])
        found = np.full((len(asked), 3), np.nan)
        held = np.isin(answers.point[asked], points["rows"])
        found[held] = points["xyz"][np.searchsorted(points["rows"], answers.point[asked][held])]
        answers.verify(asked, found)

        points = {name: values[points["valid"]] for name, values in points.items()}
        rows, chosen = points["rows"], self.feature_set.chosen
        work = partial(self._features, frame, rows)
        features = cache.remembered(f"{digest} {chosen}", rows, work)["features"]
        if self._guide:
            work = partial(_guesses, self._guide.applied_to(frame), rows)
            points |= cache.remembered(f"{digest} {self._guide.identity}", rows, work)
        guessed, road = (points["guesses"], points["chances"]), road_at(self.frames, number)
        spots = Spots.of(frame, points["xyz"], self.feature_set, features, guessed, road)
        return Read(spots, rows, points["xyz"].astype(np.float64), points["weight"])

    def _pick(self, frame: Frame, drawn: int, asked: Array) -> tuple[Block, str]:
        """In one pass: the points with the lowest tickets or asked about, and a hash of inputs."""
        scene, spacing = frame.scene, self.feature_set.chosen.spacing
        facts = scene.scan, scene.origin, scene.units, scene.intensity_scale, scene.rgb_scale
        digest = xxhash.xxh3_128(repr((facts, scene.sensor)).encode())
        kept: list[Block] = []
        start = total = 0
        for block in frame.open().blocks(frame.columns):
            for name in sorted(block.keys() & _INPUTS):
                digest.update(f"{name} {block[name].dtype} {block[name].shape}".encode())
                digest.update(np.ascontiguousarray(block[name]).reshape(-1).data)
            valid = scene.valid(hide_withheld(block)["xyz"])
            own = valid & (block[MARGIN.name] == 0) if MARGIN.name in block else valid
            tickets, weight = np.full(len(own), np.inf), np.zeros(len(own))
            if drawn and own.any():
                cube = _MAP_CUBE * spacing if spacing else _SCAN_CUBE
                tickets[own], weight[own] = _draw(scene.in_metres(block["xyz"][own]), cube)
            rows = np.arange(start, start + len(own))
            wanted = np.flatnonzero(_lowest(tickets, drawn) | np.isin(rows, asked))
            points = {"rows": rows, "xyz": block["xyz"], "valid": valid}
            points |= {"tickets": tickets, "weight": weight}
            points = {name: values[wanted] for name, values in points.items()}
            probability = block.get("probability", np.zeros((len(own), 0)))
            points["guesses"], points["chances"] = likeliest(probability[wanted])
            points = concatenate([*kept, points])
            lowest = _lowest(points["tickets"], drawn)
            points["weight"] *= lowest
            kept = [{n: v[lowest | np.isin(points["rows"], asked)] for n, v in points.items()}]
            start, total = start + len(own), total + int(own.sum())
        (points,) = kept
        points["weight"] *= total / max(points["weight"].sum(), 1)
        return points, digest.hexdigest()

    def _features(self, frame: Frame, rows: Array) -> Block:
        chosen = self.feature_set.chosen
        found = describe_rows(chosen, frame, rows, self._threads, describe)
        return {"features": np.ascontiguousarray(found.T)}


def _guesses(frame: Frame, rows: Array) -> Block:
    guesses, chances = likeliest(values_at(frame, "probability", rows))
    return {"guesses": guesses, "chances": chances}


def values_at(frame: Frame, column: str, rows: Array) -> Array:
    """A column's values in some sorted rows."""
    start, found = 0, []
    for block in frame.open().blocks({column}):
        stop = start + length(block)
        found.append(block[column][rows[(rows >= start) & (rows < stop)] - start])
        start = stop
    return np.concatenate(found)


def _draw(xyz: Array, cube: float) -> tuple[Array, Array]:
    """A random ticket for each point, and the inverse of its chance of a low one.

    Sparse and distant things would hardly show in a uniform sample.
    """
    xyz = xyz.astype(np.float64)
    reach = cube * (2 ** (BITS - 1) - 1)
    keys = cell_keys(np.clip(xyz - xyz[0], -reach, reach), cube)
    _, cube_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    weight = np.sqrt(counts)[cube_of]
    # The points seed their own draw, so that every round and every seed finds the same in cache.
    random = np.random.default_rng(xxhash.xxh3_64_intdigest(keys.data))
    return random.exponential(weight), weight


def _lowest(tickets: Array, count: int) -> Array:
    if count >= len(tickets):
        return np.isfinite(tickets)
    return tickets < np.partition(tickets, count)[count]
