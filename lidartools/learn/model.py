"""What every segmenter offers, and what it is given.

A model is a module with the constants and the functions that `Model` lists.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from lidartools.core.content import Array, Block
from lidartools.core.sensor import Sensor

#: The spacings that maps may have, in metres.
SPACINGS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)


@dataclass(frozen=True)
class ModelInput:
    """The valid points of one frame, or the cells of one tile of a large frame."""

    #: [N, 3] in metres: from the sensor for a scan, and from a point near its middle for a map.
    #: Points are float32, and the means of cells float64.
    xyz: Array
    #: float32 [N], divided by the scene's recorded scale. Zeros where there is none.
    intensity: Array
    #: uint16 [N] classes, 0 for ignored. Zeros when predicting.
    label: Array
    scan: bool
    sensor: Sensor | None
    #: float32 [N] for each of `learn.channels` that the model's columns give.
    channels: Block = field(default_factory=dict)

    @property
    def sparse(self) -> bool:
        return is_sparse(int((self.label > 0).sum()), len(self.label))


def is_sparse(labelled: int, points: int) -> bool:
    """Whether labels are so few that training must seek them out."""
    return 2 * labelled < points


@dataclass(frozen=True)
class Overview:
    """What some frames offer a model."""

    #: The columns to read.
    columns: tuple[str, ...] = ("xyz", "intensity")
    #: Between neighbouring points, as one of `SPACINGS`. None unless all the frames are maps.
    spacing: float | None = None
    #: The rest is left blank for scans without channels. First, the number of valid points.
    points: int = 0
    #: The intensity and channels of some of the points.
    sample: Block = field(default_factory=dict)
    #: What each map is like, for `learn.domain`.
    measures: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Training:
    #: Each is read when it is indexed, so a training set need not fit in memory.
    clouds: Sequence[ModelInput]
    #: K, the number of classes without the ignored one.
    classes: int
    seed: int
    threads: int
    #: The options that belong to this model, by name; those left out are absent.
    options: dict[str, Any] = field(default_factory=dict)
    overview: Overview = field(default_factory=Overview)
    #: Whether most of the clouds' points have no label.
    sparse: bool = False
    #: For a network, the one that it starts from.
    start: "Start | None" = None


@dataclass(frozen=True)
class Weights:
    """All that a model keeps: JSON values and plain arrays, never a pickle."""

    settings: dict[str, Any]
    arrays: dict[str, Array]
    #: False for a checkpoint of a run that was stopped, which `--resume` goes on from.
    finished: bool = True


@dataclass(frozen=True)
class Start:
    """A trained network to fine-tune."""

    weights: Weights
    #: How many classes it has.
    classes: int
    #: For each new class that it knows, that class's number there. Both count from 0.
    kept: dict[int, int]
    #: Of its weights.
    digest: str


class Segmented(NamedTuple):
    #: A uint16 class from 1 to K for every point.
    classes: Array
    #: For the points in some rows, float32 [rows, K] in proportion to their probabilities, and
    #: largest at each one's class. A prediction without probabilities never calls it.
    votes: Callable[[Array], Array]


#: It is given at least one point, and may be called from several threads.
Segmenter = Callable[[ModelInput], Segmented]


class Model(Protocol):
    #: The names that `Training.options` may hold.
    OPTIONS: tuple[str, ...]
    #: The columns that it can read. It must learn from `xyz` alone too, with zeros for intensity.
    COLUMNS: tuple[str, ...]
    #: It starts by taking the mean of each cube of this many metres, so a tile may arrive as those
    #: means, which bounds its memory however dense it is. None if it needs the points themselves.
    CELL: float | None
    #: Whether it makes range images, so that the sensor of scans must be known or measured.
    NEEDS_SENSOR: bool

    def reach(self, spacing: float | None) -> float:
        """How far, in metres along x and y, it looks from a point: the halo of its tiles."""

    def train(self, training: Training, resume: Weights | None) -> Weights: ...

    def load(self, weights: Weights, classes: int, device: str | None) -> Segmenter: ...
