"""--corrupt: five faults of a sensor, at the strengths that Robo3D gives SemanticKITTI."""

import numpy as np

from lidartools.core.columns import PANOPTIC_ID
from lidartools.core.content import Array, Block, length
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.frame import Frame
from lidartools.core.label_maps import names_in
from lidartools.core.labels import LabelSet
from lidartools.core.origins import LABEL_ORIGIN, Origin
from lidartools.core.scene import Provenance, Scene
from lidartools.kernels import augment as kernels
from lidartools.kernels.arrays import records
from lidartools.ops.annotate.raw_ids import RawIds
from lidartools.ops.augment.beams import need_scan, need_sensor
from lidartools.ops.augment.moves import gaussian, shaken
from lidartools.ops.augment.points import copied, keep, rows_of_classes
from lidartools.ops.augment.step import BEAM, Draw, Step
from lidartools.ops.augment.thinning import evenly, on_beams

LEVELS = ("light", "moderate", "heavy")


class Corruption(Step):
    name: str
    #: One for each of `LEVELS`.
    strengths: tuple[float, float, float]
    is_fault = True

    def __init__(self, level: int, beams: int | None, label_set: LabelSet) -> None:
        """`beams` is how many --beams has left, if it is given."""
        self.words = f"--corrupt {self.name}:{LEVELS[level]}"
        self.strength, self._beams, self.label_set = self.strengths[level], beams, label_set

    def check(self, frame: Frame) -> None:
        (need_sensor if BEAM in self.needs else need_scan)(frame, self.words)

    def height(self, draw: Draw) -> int:
        assert draw.frame.scene.sensor
        return self._beams or draw.frame.scene.sensor.height


class MissingBeams(Corruption):
    """The strength is the number of draws for each beam. As in Robo3D, draws may repeat."""

    name, strengths = "missing-beams", (0.25, 0.5, 0.75)
    needs = frozenset({"xyz", BEAM})
    #: The beams that can go missing, as shares of the way down: 4 to 58 of 64.
    _SPAN = (4 / 64, 59 / 64)

    def apply(self, draw: Draw, points: Block) -> Block:
        height = self.height(draw)
        first, end = (round(share * height) for share in self._SPAN)
        numbers = np.arange(height)
        numbers[draw.random(self.name).integers(first, end, round(self.strength * height))] = -1
        return on_beams(points, numbers)


class CrossSensor(Corruption):
    """The strength is the share of beams that go. The others lose every second point."""

    name, strengths = "cross-sensor", (0.25, 0.5, 0.75)
    needs = frozenset({"xyz", BEAM})
    random = False

    def apply(self, draw: Draw, points: Block) -> Block:
        height = self.height(draw)
        kept = evenly(max(round(height * (1 - self.strength)), 1), height)
        return on_beams(points, np.where(kept, np.arange(height), -1), halved=True)


class Crosstalk(Corruption):
    """The strength is the share of points that become false echoes, which have no class."""

    name, strengths = "crosstalk", (0.006, 0.008, 0.01)
    #: The deviation of the noise: in metres, and in full returns for intensity.
    _NOISE = 3.0

    def apply(self, draw: Draw, points: Block) -> Block:
        scene, random, count = draw.frame.scene, draw.random(self.name), length(points)
        rows = random.choice(count, int(self.strength * count), replace=False, shuffle=False)
        noise = self._NOISE * gaussian(random, 4, len(rows))
        values = self._without_class(scene, points)
        changed = copied({n: points[n] for n in ("xyz", "intensity", *values) if n in points})
        xyz, moved = records(changed["xyz"]), np.empty(len(rows), bool)
        offsets = noise[:3] / scene.in_metres(np.ones(3))[:, None]
        kernels.displace(xyz, rows, offsets, scene.scan, moved)
        rows = rows[moved]
        for name in values.keys() & changed.keys():
            changed[name][rows] = values[name]
        if "intensity" in points and (full := scene.intensity_scale):
            noisy = changed["intensity"][rows] + noise[3][moved] * full
            changed["intensity"][rows] = noisy.clip(0, full)
        return points | changed | {"xyz": xyz[:, :3]}

    def _without_class(self, scene: Scene, points: Block) -> dict[str, int]:
        """What each column of the truth holds for a point that has none."""
        values = {"label": 0, "instance": 0, LABEL_ORIGIN.name: Origin.SOURCE}
        # This is the id that nuScenes gives to noise.
        values[PANOPTIC_ID.name] = 0
        if "raw_label" in points:
            values["raw_label"] = RawIds(scene.source, self.label_set).none
        return values


class IncompleteEcho(Corruption):
    """The strength is the share of each class of vehicle that returns nothing."""

    name, strengths = "incomplete-echo", (0.75, 0.85, 0.95)
    needs = frozenset({"xyz", "label"})
    #: Classes of the label set `common`.
    _VEHICLES = frozenset({"vehicle", "bicycle/motorcycle"})
    #: A class with no more points than this in a scan is left alone.
    _FEW = 10

    def __init__(self, level: int, beams: int | None, label_set: LabelSet) -> None:
        super().__init__(level, beams, label_set)
        self._known: dict[str, Array] = {}

    def check(self, frame: Frame) -> None:
        super().check(frame)
        frame.need("label", f"{self.words} finds vehicles by them.")
        if not self._vehicles(frame.scene.source).any():
            raise DataError(
                f"{self.words} takes points from vehicles, and no class of {self.label_set.name} "
                "is known to be one. Name them in the label set's YAML, as in "
                "`maps: {common: {vehicle: [car, van]}}`."
            )

    def apply(self, draw: Draw, points: Block) -> Block:
        rows = rows_of_classes(points["label"], self._vehicles(draw.frame.scene.source))
        classes, random = points["label"][rows], draw.random(self.name)
        kept = np.ones(length(points), bool)
        for number in np.flatnonzero(np.bincount(classes) > self._FEW):
            own = rows[classes == number]
            left = len(own) - int(self.strength * len(own))
            kept[own] = False
            kept[random.choice(own, left, replace=False, shuffle=False)] = True
        return keep(points, kept)

    def _vehicles(self, source: Provenance) -> Array:
        """A flag for classes 0 to K: whether most of the ids that it takes are of vehicles."""
        if source.name not in self._known:
            votes = np.zeros(len(self.label_set) + 1, int)
            for raw_id, number in source.classes.items():
                names = names_in(source, self.label_set, raw_id)
                votes[number] += -1 if self._VEHICLES.isdisjoint(names) else 1
            self._known[source.name] = np.append(False, votes[1:] > 0)
        return self._known[source.name]


class MotionBlur(Corruption):
    """The strength is the deviation, in metres, of a shift of the whole scan."""

    name, strengths = "motion-blur", (0.2, 0.25, 0.3)
    #: The deviation of each point's own noise along each axis, as a share of the strength.
    _JITTER = (0.1, 0.1, 0.05)

    def apply(self, draw: Draw, points: Block) -> Block:
        shift = draw.random(self.name).normal(0, self.strength, 3)
        return shaken(draw, points, self.name, np.multiply(self._JITTER, self.strength), shift)


CORRUPTIONS: dict[str, type[Corruption]] = {
    kind.name: kind for kind in (MissingBeams, CrossSensor, Crosstalk, IncompleteEcho, MotionBlur)
}


def parse_corruption(text: str) -> tuple[type[Corruption], int]:
    """NAME:LEVEL, also as Robo3D's folders spell it. Returns the kind, and a level from 0."""
    name, _, level = text.lower().replace("_", "-").partition(":")
    name = MissingBeams.name if name == "beam-missing" else name
    levels = {word: i for i, own in enumerate(LEVELS) for word in (own, str(i + 1))}
    if name not in CORRUPTIONS or level not in levels:
        raise UsageError(
            f"--corrupt takes NAME:LEVEL, as in crosstalk:heavy, and {text!r} is none. "
            f"The names: {listed(CORRUPTIONS)}. The levels: {listed(LEVELS)}, or 1 to 3."
        )
    return CORRUPTIONS[name], levels[level]
