"""What the training loop needs to know of a network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import nn

from lidartools.core.content import Array, Layer
from lidartools.learn.model import ModelInput


@dataclass(frozen=True)
class Change:
    """One draw of the augmentation."""

    angle: float = 0.0
    flip: bool = False
    scale: float = 1.0
    #: Multiplies intensity, which varies with the unit and the weather.
    gain: float = 1.0

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Change":
        angle, flip = random.uniform(-np.pi, np.pi), random.random() < 0.5
        return cls(angle, flip, random.uniform(0.92, 1.08), random.uniform(0.8, 1.2))

    @property
    def matrix(self) -> Array:
        """For rows of x, y, z: turn about z, mirror y, then scale."""
        cos, sin, side = np.cos(self.angle), np.sin(self.angle), -1 if self.flip else 1
        turn = np.array([[cos, side * sin, 0], [-sin, side * cos, 0], [0, 0, 1]])
        return (self.scale * turn).astype(np.float32)


@dataclass(frozen=True)
class Recipe:
    #: From the number of classes. The network takes `join`'s arrays by name, and gives logits.
    network: Callable[[int], nn.Module]
    #: The work done once for a cloud. Its "point" is the cloud's index of each element, or -1.
    prepare: Callable[[ModelInput], Layer]
    #: The inputs for a crop around an element, and the element that each row of logits is for.
    crop: Callable[[Layer, int, Change, np.random.Generator], tuple[Layer, Array]]
    #: Crops as one batch.
    join: Callable[[list[Layer]], Layer]
    #: Roughly how many of a cloud's points a crop covers, which sets the length of an epoch.
    covers: int
    rate: float


def stacked(crops: list[Layer], into: dict[str, str]) -> Layer:
    """Crops end to end. `into` names, for each array of indices, an array that it indexes."""
    batch = {}
    for name in crops[0]:
        parts = [crop[name] for crop in crops]
        if name in into:
            starts = np.cumsum([0] + [len(crop[into[name]]) for crop in crops[:-1]])
            parts = [part + start for part, start in zip(parts, starts, strict=True)]
        batch[name] = np.concatenate(parts)
    return batch
