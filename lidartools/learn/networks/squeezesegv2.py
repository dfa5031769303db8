"""SqueezeSegV2 on sectors of a range image, and back to the points by a vote of neighbours."""

from functools import partial

import numpy as np

from lidartools.core.content import Array, InMemory, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.scene import Provenance, Scene
from lidartools.learn.model import Cloud, Segmenter, Training, Weights
from lidartools.learn.networks import loop, runtime
from lidartools.learn.networks.fire import CHANNELS, SqueezeSegV2
from lidartools.learn.networks.recipe import Change, Recipe, stacked
from lidartools.ops.project_range import View, range_image
from lidartools.ops.unproject import Voting, from_range_image

OPTIONS = (*loop.OPTIONS, "crf")
#: The columns of a sector, and about how many make a full turn once a wide image is thinned.
_SECTOR, _TURN = 96, 1024
_SCENE = Scene("cloud", Provenance("cloud", "arrays", NO_LABELS, {}), scan=True)
_FRAME = Frame(_SCENE, "scan", frozenset({"xyz", "intensity"}), partial(InMemory, {}))


def _project(cloud: Cloud) -> Layer:
    if not cloud.scan or cloud.sensor is None:
        raise DataError(
            "squeezesegv2 needs scans from a known sensor, to make range images. "
            "Name one as `sensor` in the dataset's YAML, or use pointnet2 or spg."
        )
    block = {"xyz": cloud.xyz, "intensity": cloud.intensity}
    image, pixels = range_image(View.of(cloud.sensor), _FRAME, block)
    channels = np.dstack([image["xyz"], image["intensity"], image["range"]])
    channels[image["index"] < 0] = 0, 0, 0, 0, -1
    return {"image": channels, "point": image["index"].ravel(), **pixels}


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
    crf = bool(resume.settings.get("crf") if resume else training.options.get("crf"))
    if training.options.get("crf") and not crf:
        raise UsageError("the checkpoint has no CRF. Leave out --crf, or leave out --resume.")
    recipe = Recipe(partial(SqueezeSegV2, crf=crf), _project, _crop, _join, 64 * _SECTOR, 4e-3)
    return loop.fit(recipe, training, resume, crf=crf)


def load(weights: Weights, classes: int, device: str | None) -> Segmenter:
    network = SqueezeSegV2(classes, bool(weights.settings.get("crf")))
    runtime.restore(network, weights, device)
    # A sector sees least at its sides, so its votes count least there.
    trust = np.bartlett(_SECTOR + 2)[1:-1, None].astype(np.float32)

    def segment(cloud: Cloud) -> Array:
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
        return np.where(voted > 0, voted, found[scan["row"], scan["column"]])

    return segment
