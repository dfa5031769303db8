"""A drive along a street, as the frames that a spinning sensor records."""

import math
from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from lidartools.core import limits
from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, InMemory
from lidartools.core.errors import UsageError
from lidartools.core.frame import Frame, Place
from lidartools.core.label_files import load_label_set
from lidartools.core.scene import Provenance, Scene
from lidartools.core.sensor import Sensor
from lidartools.core.source import Header, Source
from lidartools.kernels import rays
from lidartools.ops.simulate.street import KINDS, LABEL_SET, Street, raw_ids

SENSOR_HEIGHT = 1.73
REACH = 80.0
MOST_FRAMES = 1_000_000

_RANGE_NOISE = 0.015
_DROPOUT = 0.03
_LEAF_DEPTH = 0.5
_COLUMNS = frozenset({"xyz", "intensity", "ring", "raw_label", "instance"})


def simulate(
    kinds: tuple[str, ...], scenes: int, frames: int, sensor: Sensor, interval: float, seed: int
) -> Source:
    """Scenes take the kinds in turn. With two rounds or more, the last is the `valid` split."""
    if not kinds or not set(kinds) <= set(KINDS):
        raise UsageError(f"--kinds takes {', '.join(KINDS)}")
    if (
        min(scenes, frames) < 1
        or scenes * frames > MOST_FRAMES
        or seed < 0
        or not 0 < interval < 1e3
    ):
        raise UsageError(
            f"simulate is limited to 1 to {MOST_FRAMES:,} frames in all, under 1,000 seconds "
            "apart, with a seed from 0 up"
        )
    limits.check_image(sensor.height, sensor.width)
    label_set = load_label_set(LABEL_SET)
    source = Provenance("simulated", "simulated", label_set, label_set.ids, synthetic=True)
    held_out = len(kinds) if scenes >= 2 * len(kinds) else int(scenes > 1)
    listed = []
    for number in range(scenes):
        kind = kinds[number % len(kinds)]
        split = "valid" if number >= scenes - held_out else "train"
        scene = Scene(f"{number:02d}-{kind}", source, split, True, sensor, intensity_scale=1.0)
        street = Street(KINDS[kind], (seed, number))
        for step in range(frames):
            time = step * interval
            opener = partial(_Scan, street, sensor, time, (seed, number, step))
            listed.append(
                Frame(scene, f"{step:06d}", _COLUMNS, opener, partial(_place, street, time))
            )
    return Source(Header(label_set), listed)


def _place(street: Street, time: float) -> Place:
    """The car weaves a little in its lane, and points the way that it goes."""
    x = street.kind.speed * time
    yaw = math.atan(0.02 * math.cos(x / 20))
    pose = np.eye(4)
    pose[:2, :2] = [[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]]
    pose[:3, 3] = x, street.lane + 0.4 * math.sin(x / 20), SENSOR_HEIGHT
    return Place(pose, time)


class _Scan(Content):
    def __init__(self, street: Street, sensor: Sensor, time: float, seed: tuple[int, ...]) -> None:
        self._street, self._sensor, self._time, self._seed = street, sensor, time, seed
        self._points: InMemory | None = None
        self.long = sensor.height * sensor.width > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        self._points = self._points or InMemory(self._record())
        return self._points.blocks(columns)

    def _record(self) -> Block:
        sensor, random = self._sensor, np.random.default_rng(self._seed)
        pose = _place(self._street, self._time).pose
        assert pose is not None
        step = (sensor.fov_up - sensor.fov_down) / sensor.height
        pitch = np.radians(sensor.beams or sensor.fov_up - step * (np.arange(sensor.height) + 0.5))
        solids = _seen_from(pose, self._street.solids(pose[0, 3], self._time, REACH))

        to_ground = np.where(pitch < 0, SENSOR_HEIGHT / np.sin(np.maximum(-pitch, 1e-9)), np.inf)
        distance = np.repeat(to_ground[:, None], sensor.width, axis=1)
        hit = np.full(distance.shape, -1, np.int32)
        leaves = random.exponential(_LEAF_DEPTH, distance.shape)
        rays.cast_rays(solids[:, :8].copy(), pitch, leaves, distance, hit)

        returned = (distance < REACH) & (random.random(distance.shape) > _DROPOUT + distance / 500)
        beam, column = np.nonzero(returned)
        azimuth = (column + 0.5) * 2 * math.pi / sensor.width
        flat = np.cos(pitch)[beam]
        direction = np.column_stack(
            [flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(pitch)[beam]]
        )
        length, solid = distance[returned], hit[returned]

        looks = np.vstack([solids[:, 8:], np.zeros(3)])[solid]
        world = (direction[solid < 0] * length[solid < 0, None]) @ pose[:2, :3].T + pose[:2, 3]
        looks[solid < 0] = self._ground(*world.T)
        rough = np.where(looks[:, 0] == raw_ids()["terrain"], 5 * _RANGE_NOISE, _RANGE_NOISE)
        return {
            "xyz": (direction * random.normal(length, rough)[:, None]).astype(np.float32),
            "intensity": random.normal(looks[:, 2], 0.05).clip(0, 1).astype(np.float32),
            "ring": beam.astype(np.int16),
            "raw_label": looks[:, 0].astype(np.int32),
            "instance": looks[:, 1].astype(np.int32),
        }

    def _ground(self, x: Array, y: Array) -> Array:
        """The raw id, instance and reflectance of the ground at each place."""
        ids = raw_ids()
        surfaces = np.array(
            [(ids["terrain"], 0, 0.38), (ids["road"], 0, 0.2), (ids["lane-marking"], 0, 0.7)]
        )
        on_road, on_line = abs(y) < self._street.kind.half_road, (abs(y) < 0.08) & (x % 9 < 3)
        return surfaces[on_road.astype(int) + on_line]


def _seen_from(pose: Array, solids: Array) -> Array:
    solids[:, 1:4] = (solids[:, 1:4] - pose[:3, 3]) @ pose[:3, :3]
    solids[:, 7] -= math.atan2(pose[1, 0], pose[0, 0])
    return solids
