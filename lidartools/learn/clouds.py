"""From a frame's blocks to the clouds that a model takes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xxhash

from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.learn.model import Cloud

#: In metres. Further out, float32 cannot hold a neighbourhood's shape.
_REACH = 1e5


def fingerprint(blocks: Iterable[Block]) -> int:
    """Tells a frame by its coordinates, whatever it is called and however they are stored."""
    digest = xxhash.xxh3_64()
    for block in blocks:
        digest.update(np.ascontiguousarray(block["xyz"], np.float64).reshape(-1).data)
    return digest.intdigest()


@dataclass(frozen=True)
class Inputs:
    """What a model reads of each point."""

    intensity: bool
    labels: bool
    #: Replaces the scenes' own intensity scales.
    scale: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise UsageError("--intensity-scale takes the intensity of a full return, above 0")

    @property
    def columns(self) -> frozenset[str]:
        return frozenset(["xyz", *["intensity"] * self.intensity, *["label"] * self.labels])

    def lack(self, frame: Frame) -> str:
        """Why a frame's intensity cannot be used, if it cannot."""
        if "intensity" not in frame.columns:
            return f"{frame.key} has no intensity"
        if not (self.scale or frame.scene.intensity_scale):
            return f"{frame.key} has intensity of no known scale (see --intensity-scale)"
        return ""

    def points(self, scene: Scene, block: Block) -> Block:
        """A block's valid points in metres, with the `index` of each."""
        index = np.flatnonzero(scene.valid(block["xyz"]))
        intensity, label = np.zeros(len(index), np.float32), np.zeros(len(index), np.uint16)
        if self.intensity:
            scaled = block["intensity"][index] / np.float32(self.scale or scene.intensity_scale)
            intensity = np.nan_to_num(scaled, posinf=0, neginf=0)
        return {
            "xyz": scene.in_metres(block["xyz"].take(index, axis=0)),
            "intensity": intensity,
            "label": block["label"][index] if self.labels else label,
            "index": index,
        }


def as_cloud(scene: Scene, points: Block) -> Cloud:
    """There must be at least one point."""
    xyz, viewpoint = points["xyz"], scene.viewpoint
    centre: Array = np.floor(np.median(xyz[::64], axis=0)) if viewpoint is None else viewpoint
    local = xyz - centre if centre.any() else xyz
    if np.abs(local).max() > _REACH:
        raise DataError(
            f"{scene.name} has a point more than {_REACH / 1000:,.0f} km from the others. "
            "The file may be damaged, or read as the wrong format."
        )
    return Cloud(
        np.ascontiguousarray(local, np.float32),
        np.ascontiguousarray(points["intensity"]),
        np.ascontiguousarray(points["label"]),
        viewpoint is not None,
        scene.sensor,
    )
