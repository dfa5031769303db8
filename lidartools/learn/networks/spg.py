"""The superpoint graph network (Landrieu and Simonovsky, 2018)."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from lidartools.core.content import Array, Layer
from lidartools.learn.model import ModelInput, Segmented, Segmenter, Training, Weights, is_sparse
from lidartools.learn.networks import loop, points, runtime, superpoints
from lidartools.learn.networks.layers import Standardise, perceptron, pooled, take
from lidartools.learn.networks.recipe import Change, Recipe, stacked

OPTIONS = loop.OPTIONS
COLUMNS, CELL, reach = points.COLUMNS, points.CELL, points.reach
NEEDS_SENSOR = False
_STATE, _ROUNDS, _EDGE_FEATURES = 32, 10, 13
#: Points that stand for a superpoint; superpoints in a crop; and its voxels that are scored.
_SAMPLED, _CROP, _SCORED = 32, 96, 1024
_DRAWS, _EMBEDDED_AT_ONCE = 4, 1024


class Embedding(nn.Module):
    """A PointNet, behind a small one that turns and stretches the superpoint about the vertical."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.look = perceptron(columns, 64, 64, 128)
        self.turn = nn.Sequential(perceptron(128, 128, 64), nn.Linear(64, 4))
        for values in self.turn[1].parameters():
            nn.init.zeros_(values)
        self.each = perceptron(columns, 64, 64, 128, 128, 256)
        self.whole = nn.Sequential(perceptron(256 + 2, 256, 64), nn.Linear(64, _STATE))

    def forward(self, samples: Tensor, extent: Tensor) -> Tensor:
        flat, rest = samples[..., :2], samples[..., 2:]
        flat = flat + flat @ self.turn(pooled(self.look, samples)).view(-1, 2, 2)
        return self.whole(torch.cat([pooled(self.each, torch.cat([flat, rest], 2)), extent], 1))


class GatedUnit(nn.Module):
    """A GRU with layer normalisation, whose state also gates its input."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Linear(_STATE, _STATE)
        self.heard, self.kept = (
            nn.Sequential(nn.Linear(_STATE, 3 * _STATE), nn.LayerNorm(3 * _STATE)) for _ in range(2)
        )

    def forward(self, state: Tensor, message: Tensor) -> Tensor:
        heard = self.heard(message * self.gate(state).sigmoid()).chunk(3, 1)
        kept = self.kept(state).chunk(3, 1)
        reset, update = (heard[0] + kept[0]).sigmoid(), (heard[1] + kept[1]).sigmoid()
        return torch.lerp((heard[2] + reset * kept[2]).tanh(), state, update)


class SuperpointNetwork(nn.Module):
    def __init__(self, classes: int, channels: int = 0) -> None:
        super().__init__()
        columns = 3 + superpoints.FEATURES + channels
        self.standardise = nn.ModuleList(map(Standardise, (columns, 2, _EDGE_FEATURES)))
        self.embed = Embedding(columns)
        self.filters = nn.Sequential(
            nn.Linear(_EDGE_FEATURES, 32), nn.ReLU(), nn.Linear(32, 128), nn.ReLU(),
            perceptron(128, 64), nn.Linear(64, _STATE, bias=False),
        )  # fmt: skip
        self.unit = GatedUnit()
        self.head = nn.Linear((_ROUNDS + 1) * _STATE, classes)

    def forward(
        self, samples: Tensor, extent: Tensor, edges: Tensor, ends: Tensor, scored: Tensor
    ) -> Tensor:
        samples, extent, edges = (
            scale(rows)
            for scale, rows in zip(self.standardise, (samples, extent, edges), strict=True)
        )
        pieces = samples.split(_EMBEDDED_AT_ONCE), extent.split(_EMBEDDED_AT_ONCE)
        states = [torch.cat(list(map(self.embed, *pieces))).float()]
        source, target = ends.T.contiguous()
        degree = torch.bincount(target, minlength=len(samples))
        filters = self.filters(edges).float() / degree[target, None]
        with torch.autocast("cpu", enabled=False):
            for _ in range(_ROUNDS):
                sent = filters * take(states[-1], source)
                message = torch.zeros_like(states[-1]).index_add(0, target, sent)
                states.append(self.unit(states[-1], message))
            return take(self.head(torch.cat(states, 1)), scored)


def _inputs(graph: Layer, chosen: Array, change: Change, random: np.random.Generator) -> Layer:
    """Sampled points of the chosen superpoints, and the features of the edges among them."""
    matrix, size = change.matrix, graph["size"][chosen, None]
    places = (np.arange(_SAMPLED) + random.random((len(chosen), _SAMPLED))) / _SAMPLED
    members = graph["start"][chosen, None] + np.minimum((places * size).astype(int), size - 1)
    xyz = (graph["xyz"][members] - graph["centre"][chosen, None]) @ matrix
    diameter = np.ptp(xyz, axis=1).max(1, keepdims=True) + 0.05
    features = points.changed(graph["features"][members], change)
    number = np.full(len(graph["size"]), -1)
    number[chosen] = np.arange(len(chosen))
    kept = (number[graph["ends"]] >= 0).all(1)
    source, target = graph["ends"][kept].T
    lengths = [
        graph["gap"][kept] @ matrix,
        np.sqrt(((graph["spread"][kept] @ matrix) * matrix).sum(1).clip(0)),
        (graph["centre"][source] - graph["centre"][target]) @ matrix,
    ]
    ratios = graph["bulk"][source] - graph["bulk"][target]
    return {
        "samples": np.concatenate(
            [xyz / diameter[:, None], features, graph["channels"][members]], 2
        ),
        "extent": np.log(np.hstack([diameter, size])).astype(np.float32),
        "edges": np.hstack([np.arcsinh(np.hstack(lengths)), ratios]),
        "ends": number[graph["ends"][kept]],
    }


def _crop(
    graph: Layer, centre: int, change: Change, random: np.random.Generator
) -> tuple[Layer, Array]:
    chosen = points.around(graph["centre"], graph["xyz"][centre], _CROP)
    if is_sparse(int(np.count_nonzero(graph["label"])), len(graph["label"])):
        chosen, scored, voxels = _labelled_voxels(graph, chosen, centre, random)
        return _inputs(graph, chosen, change, random) | {"scored": scored}, voxels
    size = graph["size"][chosen]
    # A superpoint counts as the root of its size, so that large ones do not swamp the loss.
    scored = random.choice(len(chosen), _SCORED, p=size**0.5 / (size**0.5).sum())
    voxels = graph["start"][chosen[scored]] + random.integers(size[scored])
    return _inputs(graph, chosen, change, random) | {"scored": scored}, voxels


def _labelled_voxels(
    graph: Layer, chosen: Array, centre: int, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The crop's superpoints, the place among them of each voxel to score, and those voxels.

    Voxels drawn at random would miss most of a few labels.
    """
    voxels = np.flatnonzero(graph["label"])
    owners = np.searchsorted(graph["start"], voxels, "right") - 1
    # The middle of a large superpoint may be too far from the crop's centre to have been chosen.
    chosen = np.union1d(chosen, owners[voxels == centre])
    drawn = random.permutation(np.flatnonzero(np.isin(owners, chosen)))[:_SCORED]
    return chosen, np.searchsorted(chosen, owners[drawn]), voxels[drawn]


def train(training: Training, resume: Weights | None) -> Weights:
    join = partial(stacked, into={"ends": "samples", "scored": "samples"})
    channels = points.channels_offered(training)
    network = partial(SuperpointNetwork, channels=len(channels))
    recipe = Recipe(network, superpoints.build, _crop, join, 12_000, 4e-3)
    return loop.fit(recipe, training, resume, channels=channels)


def load(weights: Weights, classes: int, device: str | None) -> Segmenter:
    blank = SuperpointNetwork(classes, points.channels_read(weights))
    network = runtime.restore(blank, weights, device)

    def segment(cloud: ModelInput) -> Segmented:
        graph, random = superpoints.build(cloud), np.random.default_rng(0)
        every = np.arange(len(graph["size"]))
        turns = (Change(2 * np.pi * turn / _DRAWS) for turn in range(_DRAWS))
        draws = (_inputs(graph, every, turn, random) | {"scored": every} for turn in turns)
        votes = np.sum([runtime.probabilities(network, inputs) for inputs in draws], 0)
        return runtime.handed_down(votes, graph["part"])

    return segment
