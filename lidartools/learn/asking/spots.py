"""What is known of a point without its label: its features, its place, and any model's guess."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import xxhash

from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.core.poses import transform
from lidartools.learn.asking.features import FeatureSet

#: Of a point's probabilities, only this many of the largest are kept.
LIKELIEST = 4
#: The road runs to the nearest frame that is this many metres away, within this many frames.
_STEP, _FRAMES_SEARCHED = 1.0, 100


@dataclass(frozen=True)
class Spots:
    """Points of any frames, one to a row."""

    #: uint8 [N, features].
    features: Array
    #: Tells which points share their coordinates.
    world: Array
    #: [N, 7] in metres, as `kernels.affinity` has them. The first three are x, y, z in the world.
    places: Array
    looks: Array
    raised: Array
    #: [N, `LIKELIEST`] classes and their probabilities, from an earlier model. Zeros without one.
    guesses: Array
    chances: Array

    def __len__(self) -> int:
        return len(self.world)

    def take(self, rows: Array | slice) -> Spots:
        return Spots(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Spots]) -> Spots:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @classmethod
    def of(
        cls,
        frame: Frame,
        xyz: Array,
        feature_set: FeatureSet,
        features: Array,
        guessed: tuple[Array, Array] | None = None,
        road: Array | None = None,
    ) -> Spots:
        """Valid points as the frame holds them. `guessed` is from `likeliest`."""
        xyz = frame.scene.in_metres(xyz.astype(np.float64))
        middles = xyz + np.pad(feature_set.to_middle(features), ((0, 0), (0, 1)))
        if (pose := pose_of(frame)) is not None:
            xyz, middles = transform(pose, xyz), transform(pose, middles)
        roads = np.broadcast_to(np.zeros(2) if road is None else road, (len(xyz), 2))
        return cls(
            features,
            np.full(len(xyz), world_of(frame)),
            np.hstack([xyz, middles[:, :2], roads]),
            feature_set.looks(features),
            feature_set.raised(features),
            *(guessed or likeliest(np.zeros((len(xyz), 0)))),
        )


def likeliest(probabilities: Array) -> tuple[Array, Array]:
    """Of [N, K] for classes 1 to K: the `LIKELIEST` classes and their probabilities, best first."""
    classes = np.zeros((len(probabilities), LIKELIEST), np.uint16)
    chances = np.zeros(classes.shape, np.float32)
    left, rows = np.nan_to_num(probabilities.astype(np.float32)), np.arange(len(classes))
    for rank in range(min(LIKELIEST, left.shape[1])):
        best = left.argmax(axis=1)
        chances[:, rank] = left[rows, best]
        classes[:, rank] = np.where(chances[:, rank] > 0, best + 1, 0)
        left[rows, best] = 0
    return classes, chances


def pose_of(frame: Frame) -> Array | None:
    """A map's coordinates are its world's already."""
    return frame.place().pose if frame.scene.scan else None


def world_of(frame: Frame) -> int:
    """A number that the posed scans of a scene share, as do maps in one CRS, and no others."""
    name = f"frame {frame.key}"
    if pose_of(frame) is not None:
        name = f"scene {frame.scene.name}"
    elif frame.scene.crs and not frame.scene.scan:
        name = f"crs {frame.scene.crs}"
    # Short enough that float64 holds it exactly, even when it is scaled.
    return xxhash.xxh3_64_intdigest(name.encode(errors="surrogatepass")) % 2**40


def road_at(frames: Sequence[Frame], number: int) -> Array | None:
    """The unit vector along which the sensor moved at one of the frames, if it did."""
    frame = frames[number]
    if (here := pose_of(frame)) is None:
        return None
    for step in range(1, _FRAMES_SEARCHED):
        for other in (number + step, number - step):
            if not 0 <= other < len(frames) or frames[other].scene.name != frame.scene.name:
                continue
            if (there := pose_of(frames[other])) is not None:
                moved = there[:2, 3] - here[:2, 3]
                if (length := np.hypot(*moved)) >= _STEP:
                    return moved / length
    return None
