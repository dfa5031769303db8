"""SqueezeSegV2 on sectors of a range image, and back to the points by a vote of neighbours."""

import itertools
import math
from functools import cache, partial

import numpy as np

from lidartools.core.content import Array, InMemory, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.scene import Provenance, Scene
from lidartools.learn.model import ModelInput, Segmented, Segmenter, Training, Weights
from lidartools.learn.networks import loop, runtime
from lidartools.learn.networks.fire import CHANNELS, SqueezeSegV2
from lidartools.learn.networks.recipe import Change, Recipe, stacked
from lidartools.ops.project_range import View, range_image
from lidartools.ops.unproject import Voting, from_range_image

OPTIONS = (*loop.OPTIONS, "crf")
COLUMNS = ("xyz", "intensity")
CELL = None
NEEDS_SENSOR = True
#: The columns of a sector, and about how many make a full turn once a wide image is thinned.
_SECTOR, _TURN = 96, 1024
#: Points of one pixel that are within this many metres are taken to be of one thing.
_SAME_THING = 0.3
_SCENE = Scene("cloud", Provenance("cloud", "arrays", NO_LABELS, {}), scan=True)
_FRAME = Frame(_SCENE, "scan", frozenset({"xyz", "intensity"}), partial(InMemory, {}))


def reach(spacing: float | None) -> float:
    """A range image is of a whole scan's points, so even a large scan is one tile."""
    return math.inf


def _project(cloud: ModelInput) -> Layer:
    if not cloud.scan or cloud.sensor is None:
        raise DataError(
            "squeezesegv2 needs scans from a known sensor, to make range images. "
            "Name it with --sensor (and for a cloud file, its position with --origin), or use "
            "pointnet2 or spg."
        )
    block = {"xyz": cloud.xyz, "intensity": cloud.intensity}
    image, pixels = range_image(View.of(cloud.sensor), _FRAME, block)
    channels = np.dstack([image["xyz"], image["intensity"], image["range"]])
    channels[image["index"] < 0] = 0, 0, 0, 0, -1
    return {"image": channels, "point": image["index"].ravel(), **pixels}


def _prepare(cloud: ModelInput) -> Layer:
    """With sparse labels, one whose point lost its pixel to a point close by still counts there."""
    scan = _project(cloud)
    if cloud.sparse:
        labelled = np.flatnonzero((cloud.label > 0) & (scan["row"] >= 0))
        pixel = scan["row"][labelled] * scan["image"].shape[1] + scan["column"][labelled]
        shown = scan["point"][pixel]
        close = np.linalg.norm(cloud.xyz[labelled] - cloud.xyz[shown], axis=1) < _SAME_THING
        stands_in = close & (cloud.label[shown] == 0)
        scan["point"][pixel[stands_in]] = labelled[stands_in]
    return scan


def _stride(image: Array) -> int:
    return max(round(image.shape[1] / _TURN), 1)


def _sector(image: Array, middle: int, change: Change) -> tuple[Array, Array]:
    """The scan turned so that column `middle` faces forwards, and the columns that are taken."""
    width = image.shape[1]
    columns = (middle + _stride(image) * np.arange(-_SECTOR // 2, _SECTOR // 2)) % width
    columns = columns[::-1] if change.flip else columns
    azimuth = np.pi * (1 - 2 * (middle + 0.5) / width)
    matrix = np.diag(np.array([1, 1, 1, change.gain, change.scale], np.float32))
    matrix[:3, :3] = Change(-azimuth, change.flip, change.scale).matrix
    return image.take(columns, axis=1) @ matrix, columns


def _crop(
    scan: Layer, centre: int, change: Change, random: np.random.Generator
) -> tuple[Layer, Array]:
    height, width = scan["image"].shape[:2]
    # The angle moves the centre about within the sector, which is the rotation of a range image.
    shift = round(change.angle / np.pi * (_SECTOR // 2 - 1)) * _stride(scan["image"])
    sector, columns = _sector(scan["image"], (centre + shift) % width, change)
    return {"images": sector[None]}, (np.arange(height)[:, None] * width + columns).ravel()


def _join(crops: list[Layer]) -> Layer:
    if len({crop["images"].shape for crop in crops}) > 1:
        raise DataError(
            "squeezesegv2 cannot train on sensors with different numbers of beams at once. "
            "Train on one sensor's frames, or use pointnet2 or spg."
        )
    return stacked(crops, {})


def train(training: Training, resume: Weights | None) -> Weights:
    earlier = resume or (training.start and training.start.weights)
    crf = bool(earlier.settings.get("crf") if earlier else training.options.get("crf"))
    if training.options.get("crf") and not crf:
        what, option = ("checkpoint", "--resume") if resume else ("first model", "--init")
        raise UsageError(f"the {what} has no CRF. Leave out --crf, or leave out {option}.")
    recipe = Recipe(partial(SqueezeSegV2, crf=crf), _prepare, _crop, _join, 64 * _SECTOR, 4e-3)
    return loop.fit(recipe, training, resume, crf=crf)


def load(weights: Weights, classes: int, device: str | None) -> Segmenter:
    network = SqueezeSegV2(classes, bool(weights.settings.get("crf")))
    runtime.restore(network, weights, device)
    # A sector sees least at its sides, so its votes count least there.
    trust = np.bartlett(_SECTOR + 2)[1:-1, None].astype(np.float32)

    def segment(cloud: ModelInput) -> Segmented:
        scan = _project(cloud)
        image, stride = scan["image"], _stride(scan["image"])
        votes = np.zeros((*image.shape[:2], classes), np.float32)
        for start in range(0, image.shape[1], stride * _SECTOR // 2):
            for middle in range(start, start + stride):
                sector, columns = _sector(image, middle, Change())
                found = runtime.probabilities(network, {"images": sector[None]})
                votes[:, columns] += found.reshape(len(image), _SECTOR, classes) * trust
        ranges, found = image[..., CHANNELS - 1], runtime.best(votes)
        back = from_range_image(_FRAME, ranges, found, Voting("knn"))
        voted = back.add(scan | {"xyz": cloud.xyz})["prediction"]
        voted = np.where(voted > 0, voted, found[scan["row"], scan["column"]])
        pixels = cache(partial(_deciding_pixels, cloud, scan, found, voted))
        return Segmented(voted, lambda rows: votes[tuple(pixels()[:, rows])])

    return segment


def _deciding_pixels(cloud: ModelInput, scan: Layer, found: Array, voted: Array) -> Array:
    """The row and column [2, N] whose probabilities each point takes.

    That is its own pixel, unless its neighbours outvoted that. Then it is the pixel of the winning
    class in its window that is nearest to it in range.
    """
    row, column = scan["row"].copy(), scan["column"].copy()
    outvoted = np.flatnonzero(found[row, column] != voted)
    ranges, depth = scan["image"][..., CHANNELS - 1], np.linalg.norm(cloud.xyz[outvoted], axis=1)
    least, half = np.full(len(outvoted), np.inf), Voting.window // 2
    for down, across in itertools.product(range(-half, half + 1), repeat=2):
        rows = np.clip(scan["row"][outvoted] + down, 0, found.shape[0] - 1)
        columns = np.clip(scan["column"][outvoted] + across, 0, found.shape[1] - 1)
        gap = np.abs(ranges[rows, columns] - depth)
        nearer = (found[rows, columns] == voted[outvoted]) & (gap < least)
        least[nearer] = gap[nearer]
        row[outvoted[nearer]], column[outvoted[nearer]] = rows[nearer], columns[nearer]
    return np.array([row, column])
