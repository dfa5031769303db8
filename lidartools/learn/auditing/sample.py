"""What the forests learn from: about as many cells of each class, from all over the source."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from lidartools.core.content import Array, Block, Content, concatenate
from lidartools.core.frame import Frame
from lidartools.learn.asking.pool import spread_frames
from lidartools.learn.auditing import pieces
from lidartools.learn.auditing.folds import plan_of
from lidartools.learn.forest.cells import Described
from lidartools.learn.forest.features import Features
from lidartools.ops.audit.evidence import Inquiry, Unusable
from lidartools.ops.withheld import hiding_withheld
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.run.tiles import with_tiles

_CELLS = 60_000
#: They come from at most so many frames, points, and tiles of large frames.
_MOST_FRAMES, _MOST_POINTS, _MOST_TILES = 64, 6_000_000, 6


@dataclass(frozen=True)
class Sample:
    #: uint8 [cells, features].
    features: Array
    label: Array
    #: Each cell's frame, by its number in the source, and its place as `plan_of` gives it.
    frame: Array
    plan: Array
    #: How many of the cells that were read each stands for.
    weight: Array


def draw_sample(inquiry: Inquiry, chosen: Features) -> Sample:
    frames = with_tiles(inquiry.source, pieces.tiles_for(chosen), inquiry.threads).frames
    numbers = {frames[n].key: n for n in spread_frames(frames, _MOST_FRAMES, _MOST_POINTS)}

    def read(frame: Frame, content: Content) -> list[tuple[Block, Counter[int]]]:
        draw = partial(_draw, frame, numbers[frame.key], inquiry.seed)
        most_tiles = -(-_MOST_TILES // len(numbers))
        content = hiding_withheld(frame, content)
        return pieces.map_described(frame, content, chosen, draw, most_tiles)

    kept: list[Block] = []
    counts: Counter[int] = Counter()
    with Progress(len(numbers)) as progress:
        read_frames = [frames[number] for number in numbers.values()]
        for found in map_frames(read_frames, read, inquiry.threads, progress):
            for drawn, more in found:
                counts.update(more)
                joined = concatenate([*kept, drawn])
                lowest = _lowest_of_each(joined["label"], joined["ticket"])
                kept = [{name: values[lowest] for name, values in joined.items()}]
    if len(counts) < 2:
        raise Unusable("the labels have fewer than two classes for a model to tell apart")
    (cells,) = kept
    classes, class_of, sizes = np.unique(cells["label"], return_inverse=True, return_counts=True)
    weight = (np.array([counts[label] for label in classes.tolist()]) / sizes)[class_of]
    return Sample(cells["features"], cells["label"], cells["frame"], cells["plan"], weight)


def _draw(
    frame: Frame, number: int, seed: int, cells: Described, piece: Block
) -> tuple[Block, Counter[int]]:
    """The cells of one piece that may be kept, and how many it has of each class."""
    _, first = np.unique(piece["cell"], return_index=True)
    label = piece["label"][first]
    tickets = np.random.default_rng([seed, number, piece["rows"][0]]).random(len(first))
    lowest = _lowest_of_each(label, tickets)
    points = first[lowest]
    drawn = {
        "features": cells.of(piece["cell"][points]).T,
        "label": label[lowest],
        "frame": np.full(len(points), number),
        "plan": plan_of(frame, piece["metres"][points]),
        "ticket": tickets[lowest],
    }
    classes, counts = np.unique(label, return_counts=True)
    return drawn, Counter(dict(zip(classes.tolist(), counts.tolist(), strict=True)))


def _lowest_of_each(label: Array, tickets: Array) -> Array:
    """The rows of each class's share of the sample. A draw from such draws is a draw from all."""
    order = np.argsort(label + tickets, kind="stable")
    ordered = label[order]
    rank = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return order[rank < _CELLS // np.count_nonzero(rank == 0)]
