"""PointNet++ (Qi et al., 2017) with single-scale grouping, on blocks of a thinned cloud."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from lidartools.core.content import Array, Layer
from lidartools.learn.model import ModelInput, Segmented, Segmenter, Training, Weights
from lidartools.learn.networks import loop, points, runtime
from lidartools.learn.networks.layers import Standardise, perceptron, pooled, take
from lidartools.learn.networks.recipe import Change, Recipe, stacked
from lidartools.ops.tree import PointTree, farthest_points

OPTIONS = loop.OPTIONS
COLUMNS, CELL, reach = points.COLUMNS, points.CELL, points.reach
NEEDS_SENSOR = False
_BLOCK, _GROUP = 4096, 16
_RADII = (0.6, 1.5, 3.5, 8.0)
_DOWN = ((32, 32, 64), (64, 64, 128), (128, 128, 256), (256, 256, 512))
_UP = ((128, 128, 128), (256, 128), (256, 256), (256, 256))
_LEVELS = range(len(_RADII))


class PointNet2(nn.Module):
    def __init__(self, classes: int, channels: int = 0) -> None:
        super().__init__()
        own = [points.FEATURES + channels, *(widths[-1] for widths in _DOWN)]
        coarser = [*(widths[-1] for widths in _UP[1:]), own[-1]]
        self.standardise = Standardise(own[0])
        self.down = nn.ModuleList(perceptron(3 + own[n], *_DOWN[n]) for n in _LEVELS)
        self.up = nn.ModuleList(perceptron(own[n] + coarser[n], *_UP[n]) for n in _LEVELS)
        self.head = nn.Sequential(perceptron(128, 128), nn.Linear(128, classes))

    def forward(self, features: Tensor, **links: Tensor) -> Tensor:
        levels = [self.standardise(features)]
        for n in _LEVELS:
            members = take(levels[n], links[f"group{n}"])
            offsets = links[f"offset{n}"].to(members.dtype)
            levels.append(pooled(self.down[n], torch.cat([offsets, members], 2)))
        rows = levels.pop()
        for n in reversed(_LEVELS):
            spread = nn.functional.embedding_bag(
                links[f"near{n}"], rows.float(), per_sample_weights=links[f"share{n}"], mode="sum"
            )
            rows = self.up[n](torch.cat([levels[n].to(rows.dtype), spread.to(rows.dtype)], 1))
        return self.head(rows)


def ball_query(tree: PointTree, centres: Array, radius: float, count: int) -> Array:
    """The nearest `count` points within `radius`. The very nearest fills the places left."""
    found, squared = tree.nearest(centres, count)
    found = np.where(squared <= radius**2, found, found[:, :1])
    return found[:, np.arange(count) % found.shape[1]]


def _inputs(cloud: Layer, block: Array, change: Change) -> Layer:
    """All that depends on positions alone: samples, groups, and the weights of interpolation."""
    xyz = cloud["xyz"][block] @ change.matrix
    features = points.changed(cloud["features"][block], change)
    inputs = {"features": np.hstack([features, cloud["channels"][block]])}
    tree = PointTree(xyz)
    for n, radius in enumerate(_RADII):
        centres = xyz[farthest_points(xyz, max(len(xyz) // 4, 1), 0)]
        inputs[f"group{n}"] = group = ball_query(tree, centres, radius, _GROUP)
        inputs[f"offset{n}"] = (xyz[group] - centres[:, None]) * (3 / radius)
        tree = PointTree(centres)
        near, squared = tree.nearest(xyz, 3)
        three = np.arange(3) % near.shape[1]
        share = 1 / (squared[:, three] + 1e-8)
        inputs[f"near{n}"] = np.ascontiguousarray(near[:, three])
        inputs[f"share{n}"] = (share / share.sum(1, keepdims=True)).astype(np.float32, order="C")
        xyz = centres
    return inputs


def _crop(
    cloud: Layer, centre: int, change: Change, random: np.random.Generator
) -> tuple[Layer, Array]:
    block = random.permutation(points.around(cloud["xyz"], cloud["xyz"][centre], _BLOCK))
    return _inputs(cloud, block, change), block


def train(training: Training, resume: Weights | None) -> Weights:
    into = {f"group{n}": f"near{n}" for n in _LEVELS} | {f"near{n}": f"group{n}" for n in _LEVELS}
    prepare, join = points.thin, partial(stacked, into=into)
    channels = points.channels_offered(training)
    network = partial(PointNet2, channels=len(channels))
    recipe = Recipe(network, prepare, _crop, join, 3 * _BLOCK, 4e-3)
    return loop.fit(recipe, training, resume, channels=channels)


def load(weights: Weights, classes: int, device: str | None) -> Segmenter:
    network = runtime.restore(PointNet2(classes, points.channels_read(weights)), weights, device)

    def segment(cloud: ModelInput) -> Segmented:
        thinned = points.thin(cloud)
        xyz = thinned["xyz"]
        votes, waiting = np.zeros((len(xyz), classes), np.float32), np.ones(len(xyz), bool)
        # Blocks overlap until every point has been in the inner half of one, or in one with all.
        while waiting.any():
            centre = int(waiting.argmax())
            block = points.around(xyz, xyz[centre], _BLOCK)
            if centre not in block:
                # More than a block of voxels stand over the same spot.
                block[0] = centre
            found = runtime.probabilities(network, _inputs(thinned, block, Change()))
            votes[block] += found * np.linspace(1, 0.1, len(block))[:, None]
            waiting[block[: _BLOCK // 2] if len(block) < len(xyz) else block] = False
            waiting[centre] = False
        return runtime.handed_down(votes, thinned["voxel"])

    return segment
