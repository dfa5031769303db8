"""A procedural street along the x axis, built a stretch at a time so that it never ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lidartools.core.content import Array
from lidartools.core.label_files import load_label_set
from lidartools.kernels.rays import BOX, CYLINDER, FOLIAGE

LABEL_SET = "semantickitti"
STRETCH = 40.0
KERB = 0.12

#: (class, shape, x, y, height of the base, length, width, height), about an object's own foot.
Part = tuple[str, int, float, float, float, float, float, float]


@dataclass(frozen=True)
class StreetKind:
    """Widths are metres, speeds metres a second, and the rest are counts on a side of a stretch."""

    half_road: float
    pavement: float
    setback: float
    storeys: int
    speed: float
    buildings: float
    trees: float
    bushes: float
    fences: float
    poles: float
    parked: float
    traffic: float
    people: float
    riders: float


KINDS = {
    "urban": StreetKind(7.0, 3.0, 1.5, 5, 8, 3.0, 1.5, 0.8, 0.4, 2.0, 3.0, 0.9, 1.5, 0.4),
    "rural": StreetKind(3.6, 0.0, 12.0, 2, 14, 0.5, 5.0, 6.0, 0.9, 0.7, 0.0, 0.4, 0.15, 0.15),
    "campus": StreetKind(4.2, 3.5, 9.0, 4, 4, 1.5, 4.0, 3.0, 0.3, 1.5, 0.7, 0.3, 5.0, 1.5),
    "highway": StreetKind(8.0, 0.0, 30.0, 2, 25, 0.1, 3.0, 4.0, 4.0, 0.8, 0.0, 1.3, 0.0, 0.0),
}

_SHAPES: dict[str, list[Part]] = {
    "car": [("car", BOX, 0, 0, 0.25, 4.3, 1.8, 0.65), ("car", BOX, -0.3, 0, 0.9, 2.3, 1.6, 0.55)],
    "truck": [("truck", BOX, -1, 0, 0.5, 7, 2.5, 3.0), ("truck", BOX, 3.7, 0, 0.4, 2, 2.3, 2.3)],
    "person": [
        ("person", CYLINDER, 0, 0, 0, 0.32, 0.5, 1.5),
        ("person", CYLINDER, 0, 0, 1.5, 0.2, 0.2, 0.25),
    ],
    "bicyclist": [
        ("bicyclist", BOX, 0, 0, 0, 1.7, 0.12, 0.9),
        ("bicyclist", CYLINDER, 0, 0, 0.8, 0.5, 0.5, 0.95),
    ],
    "bicycle": [("bicycle", BOX, 0, 0, 0.05, 1.7, 0.15, 0.95)],
    "lamp": [("pole", CYLINDER, 0, 0, 0, 0.2, 0.2, 6)],
    "sign": [
        ("pole", CYLINDER, 0, 0, 0, 0.1, 0.1, 1.9),
        ("traffic-sign", BOX, 0, 0, 1.9, 0.05, 0.7, 0.7),
    ],
    "tree": [
        ("trunk", CYLINDER, 0, 0, 0, 0.4, 0.4, 2.6),
        ("vegetation", FOLIAGE, 0, 0, 1.9, 4.5, 4.5, 4.5),
    ],
    "bush": [("vegetation", FOLIAGE, 0, 0, -0.6, 3.5, 2.5, 2.2)],
}
_REFLECTANCE = {"traffic-sign": 0.85, "vegetation": 0.38, "car": 0.15, "building": 0.28}


@lru_cache(1)
def raw_ids() -> dict[str, int]:
    return {name: raw_id for raw_id, name in load_label_set(LABEL_SET).id_names.items()}


class Street:
    """Solids are rows of (shape, x, y, z, three half-sizes, yaw, raw id, instance, reflectance)."""

    def __init__(self, kind: StreetKind, seed: tuple[int, ...]) -> None:
        self.kind, self._seed = kind, seed
        self.lane = -min(kind.half_road / 2, 2.0)
        edge = kind.half_road
        #: What moves: (shape, count on a stretch, distance from the centre line, speed).
        self._flows = [
            ("vehicle", kind.traffic, -self.lane, -kind.speed),
            ("vehicle", kind.traffic if edge > 7 else 0, self.lane - 3.6, kind.speed - 3),
            ("bicyclist", kind.riders, edge - 0.5, -4.0),
            ("bicyclist", kind.riders, 0.5 - edge, 3.0),
            ("person", kind.people / 2, edge + 1.5, 1.3),
            ("person", kind.people / 2, -edge - 1.8, -1.2),
        ]

    def solids(self, x: float, time: float, reach: float) -> Array:
        """Everything within reach of a place on the street, where it is at a time."""
        found = []
        for strip, speed in enumerate([0.0, *(flow[3] for flow in self._flows)]):
            first, last = (int((x - speed * time + side * reach) // STRETCH) for side in (-1, 1))
            for stretch in range(first, last + 1):
                solids = np.array(list(self._stretch(strip, stretch))).reshape(-1, 11)
                solids[:, 1] += stretch * STRETCH + speed * time
                found.append(solids)
        return np.concatenate(found)

    def _stretch(self, strip: int, stretch: int) -> Iterator[tuple[float, ...]]:
        random = np.random.default_rng([*self._seed, strip, stretch % 2**32])
        objects = self._moving(random, strip - 1) if strip else self._standing(random)
        ids, dynamic = raw_ids(), ("car", "truck", "person", "bicyclist", "bicycle")
        for number, (parts, x, y, yaw, scale) in enumerate(objects):
            instance = (stretch * 7 + strip) % 511 * 128 + number % 128 + 1
            tone = random.uniform(0.7, 1.3)
            for name, shape, ahead, left, base, *size in parts:
                length, width, height = np.multiply(size, scale / 2)
                centre = (
                    x + scale * (ahead * np.cos(yaw) - left * np.sin(yaw)),
                    y + scale * (ahead * np.sin(yaw) + left * np.cos(yaw)),
                    scale * base + height,
                )
                raw_id = ids[f"moving-{name}" if strip else name]
                looks = (
                    raw_id,
                    instance if name in dynamic else 0,
                    _REFLECTANCE.get(name, 0.3) * tone,
                )
                yield shape, *centre, length, width, height, yaw, *looks

    def _moving(self, random: np.random.Generator, flow: int) -> Iterator["_Placed"]:
        name, count, y, speed = self._flows[flow]
        for x in _spaced(random, count, 12 if name == "vehicle" else 2.5):
            shape = name.replace("vehicle", "truck" if random.random() < 0.2 else "car")
            sway = random.uniform(-0.6, 0.6) if name == "person" else 0
            yield (
                _SHAPES[shape],
                x,
                y + sway,
                np.pi if speed < 0 else 0.0,
                random.uniform(0.92, 1.08),
            )

    def _standing(self, random: np.random.Generator) -> Iterator["_Placed"]:
        kind, uniform = self.kind, random.uniform
        verge = kind.half_road + kind.pavement
        scattered = [
            ("tree", kind.trees, verge + 0.5, verge + 1 + kind.setback, 1.5),
            ("bush", kind.bushes, verge + 2.2, verge + 3 + kind.setback, 1.6),
            ("lamp", kind.poles / 2, kind.half_road + 0.4, kind.half_road + 0.8, 1.2),
            ("sign", kind.poles / 2, kind.half_road + 0.4, kind.half_road + 0.8, 1.1),
            ("person", kind.people / 3, kind.half_road + 0.8, verge + 1, 1.08),
            ("bicycle", kind.riders, verge - 0.5, verge + 0.5, 1.05),
        ]
        for side in (-1, 1):
            if kind.pavement:
                slab: Part = ("sidewalk", BOX, 0, 0, 0, STRETCH, kind.pavement, KERB)
                yield [slab], STRETCH / 2, side * (verge - kind.pavement / 2), 0, 1
            for x in _spaced(random, kind.buildings, STRETCH / 3):
                size = uniform(9, 13), uniform(8, 14), 3.2 * random.integers(1, kind.storeys + 1)
                y = verge + kind.setback * uniform(1, 1.6) + size[1] / 2
                yield [("building", BOX, 0, 0, 0, *size)], x, side * y, uniform(-0.04, 0.04), 1
            for x in _spaced(random, kind.fences, STRETCH / 3):
                fence: Part = ("fence", BOX, 0, 0, 0.2, STRETCH / 3, 0.08, uniform(0.7, 1.3))
                yield [fence], x, side * (verge + 1), 0, 1
            for x in _spaced(random, kind.parked, 5.7):
                y = kind.half_road - 1.9 if kind.half_road > 5 else verge + 1.5
                yield _SHAPES["car"], x, side * y, uniform(-0.05, 0.05), uniform(0.9, 1.1)
            for name, count, near, far, largest in scattered:
                for _ in range(random.poisson(count)):
                    place = uniform(0, STRETCH), side * uniform(near, far), uniform(-0.4, 0.4)
                    yield _SHAPES[name], *place, uniform(0.9, largest)


#: An object's parts, x, y, yaw and scale.
_Placed = tuple[list[Part], float, float, float, float]


def _spaced(random: np.random.Generator, count: float, gap: float) -> Array:
    """About `count` places along a stretch, at least `gap` apart."""
    slots = int(STRETCH // gap + 1e-9)
    return (np.flatnonzero(random.random(slots) < count / slots) + 0.5) * STRETCH / slots
