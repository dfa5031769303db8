"""What every segmenter offers, and what it is given.

A model is a module with two functions, `train` and `load`, as `Model` lists them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from lidartools.core.content import Array
from lidartools.core.sensor import Sensor


@dataclass(frozen=True)
class Cloud:
    """The valid points of one frame, or of one tile of a large frame."""

    #: float32 [N, 3] in metres: from the sensor for a scan, and from a nearby point for a map.
    xyz: Array
    #: float32 [N], divided by the scene's recorded scale. Zeros where there is none.
    intensity: Array
    #: uint16 [N] classes, 0 for ignored. Zeros when predicting.
    label: Array
    scan: bool
    sensor: Sensor | None


@dataclass(frozen=True)
class Training:
    #: Each is read when it is indexed, so a training set need not fit in memory.
    clouds: Sequence[Cloud]
    #: K, the number of classes without the ignored one.
    classes: int
    seed: int
    threads: int
    #: The options that belong to this model, by name; those left out are absent.
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Weights:
    """All that a model keeps: JSON values and plain arrays, never a pickle."""

    settings: dict[str, Any]
    arrays: dict[str, Array]
    #: False for a checkpoint of a run that was stopped, which `--resume` goes on from.
    finished: bool = True


class Segmenter(Protocol):
    def __call__(self, cloud: Cloud) -> Array:
        """A uint16 class from 1 to K for every point. It may be called from several threads."""


class Model(Protocol):
    #: The names that `Training.options` may hold.
    OPTIONS: tuple[str, ...]

    def train(self, training: Training, resume: Weights | None) -> Weights: ...

    def load(self, weights: Weights, classes: int, device: str | None) -> Segmenter: ...
