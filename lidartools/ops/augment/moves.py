"""The steps that suit any frame: turning, mirroring and scaling it, jitter and dropout."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from lidartools.core.content import Array, Block, length
from lidartools.core.frame import Frame
from lidartools.kernels import augment as kernels
from lidartools.kernels.arrays import records
from lidartools.ops.augment.normals import turned
from lidartools.ops.augment.points import keep
from lidartools.ops.augment.step import Draw, Step

#: A least and a greatest value.
Span = tuple[float, float]


def rotation(angle: float) -> Array:
    """Anticlockwise about the vertical, in radians."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def moved(draw: Draw, points: Block, turn: Array, factor: float = 1.0) -> Block:
    """The points turned or mirrored about the frame's centre, and scaled."""
    xyz = points["xyz"]
    out = np.empty(xyz.shape, xyz.dtype)
    kernels.move(records(xyz), turn * factor, np.array(draw.centre), draw.frame.scene.scan, out)
    return turned(points, turn) | {"xyz": out}


def shaken(draw: Draw, points: Block, purpose: str, spread: Array, shift: Array) -> Block:
    """The points with Gaussian noise of their own and a common shift, both in metres by axis."""
    scene, xyz = draw.frame.scene, points["xyz"]
    units, out = scene.in_metres(np.ones(3)), np.empty(xyz.shape, xyz.dtype)
    key = draw.key(f"{purpose} {draw.block}")
    kernels.shake(records(xyz), _quantiles(), spread / units, shift / units, key, scene.scan, out)
    return points | {"xyz": out}


def gaussian(random: np.random.Generator, *shape: int) -> Array:
    """Noise of deviation 1, from the table that `shaken` uses, which is quicker than NumPy's."""
    return _quantiles().take(random.integers(kernels.QUANTILES, size=shape))


@cache
def _quantiles() -> Array:
    """Of the normal distribution. The outermost are 3.7 from the middle."""
    from statistics import NormalDist

    shares = (np.arange(kernels.QUANTILES) + 0.5) / kernels.QUANTILES
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())), np.float32)


@dataclass
class Move(Step):
    """--flip, --rotate and --scale, as one pass over the points."""

    #: In degrees.
    angles: Span | None
    axes: str
    factors: Span | None

    whole = False
    turns = True

    def __post_init__(self) -> None:
        spans = {"rotate": self.angles, "scale": self.factors}
        words = [f"--{name} {span[0]:g},{span[1]:g}" for name, span in spans.items() if span]
        self.words = " ".join([f"--flip {self.axes}", *words] if self.axes else words)
        self.random = bool(self.axes) or any(s[0] < s[1] for s in spans.values() if s)
        self.keeps_pose = not (self.axes or self.factors)
        self.spoils = frozenset({"firing"} if self.angles or self.axes else ())

    def check(self, frame: Frame) -> None:
        if self.angles:
            frame.scene.in_metres(np.zeros(3))

    def apply(self, draw: Draw, points: Block) -> Block:
        factor = draw.uniform("scale", *self.factors) if self.factors else 1.0
        return moved(draw, points, self._turn(draw), factor)

    def pose(self, draw: Draw, pose: Array) -> Array:
        back, centre = np.eye(4), np.array(draw.centre)
        back[:3, :3] = self._turn(draw).T
        back[:3, 3] = centre - back[:3, :3] @ centre
        return pose @ back

    def _turn(self, draw: Draw) -> Array:
        turn = np.eye(3)
        if self.angles:
            turn = rotation(math.radians(draw.uniform("rotate", *self.angles)))
        for axis in self.axes:
            if draw.key(f"flip {axis}") % 2:
                turn[:, "xy".index(axis)] *= -1
        return turn


class Jitter(Step):
    whole = False

    def __init__(self, metres: float) -> None:
        self.words, self._spread = f"--jitter {metres:g}", np.full(3, metres)

    def check(self, frame: Frame) -> None:
        frame.scene.in_metres(np.zeros(3))

    def apply(self, draw: Draw, points: Block) -> Block:
        return shaken(draw, points, "jitter", self._spread, np.zeros(3))


class Dropout(Step):
    whole = False

    def __init__(self, share: float) -> None:
        self.words, self._share = f"--dropout {share:g}", share

    def apply(self, draw: Draw, points: Block) -> Block:
        kept = np.empty(length(points), bool)
        kernels.draw_mask(draw.key(f"dropout {draw.block}"), 1 - self._share, kept)
        return keep(points, kept)
