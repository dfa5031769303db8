"""Each kernel on one core, through the operation that calls it, beside its peers.

Peers get their input already in their own types. Each pair must agree before it is timed.
"""

import importlib.util
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

import lidartools
from benchmarks import peers, predict
from benchmarks.data import Inputs
from benchmarks.measure import agree, duration, heading, race, row
from lidartools.core.content import Block
from lidartools.core.frame import Frame
from lidartools.kernels import labels
from lidartools.ops.grids import Cartesian
from lidartools.ops.project_range import View, range_image
from lidartools.ops.tree import farthest_points
from lidartools.ops.unproject import Voting, from_range_image
from lidartools.ops.voxelize import VoxelPass
from lidartools.run.threads import keep_freed_memory
from lidartools.sources.ids import label_table

VIEW = View(64, 2048, 3, -25)
SAMPLES = 4096
#: Some work, and what it is timed on.
Entry = tuple[Callable[[Any], Any], list[Any]]


def run(inputs: Inputs) -> None:
    keep_freed_memory()
    frames = lidartools.open(inputs.scans).source().frames
    scans = [frame.open().whole({"xyz", "intensity", "label"}) for frame in frames]
    heading("work, for one scan", "ours", "beside", "theirs", "ratio", "over a copy")
    for size in (0.5, 0.05):
        _voxels(frames[0], scans, size)
    _range_image(frames[0], scans, inputs)
    _confusion(inputs)
    _knn(frames[0], scans[::6])
    _farthest(scans[::6])
    one, two = predict.times_per_frame(inputs.scans, inputs.scratch)
    row("`predict` with the forest", duration(one), *[""] * 4)
    row("the same, over many scans on two cores", duration(two), *[""] * 4)


def _copying(scans: list[Block], read: tuple[str, ...], results: Iterable[Any]) -> Entry:
    """The work of copying each scan's columns, and as many bytes as its result has."""
    sizes = list(map(_bytes, results))
    # Results are written to memory that is reused, so these bytes come from one buffer.
    buffer = np.ones(max(sizes), np.uint8)
    cases = [
        [*(np.ascontiguousarray(scan[name]) for name in read), buffer[:size]]
        for scan, size in zip(scans, sizes, strict=True)
    ]
    return lambda arrays: [array.copy() for array in arrays], cases


def _bytes(result: Any) -> int:
    if isinstance(result, np.ndarray | np.generic):
        return result.nbytes
    return sum(map(_bytes, result.values() if isinstance(result, dict) else result))


def _beside(work: str, ours: float, peer: str, theirs: float, copy: float | None = None) -> None:
    over_copy = f"{ours / copy:.1f}x" if copy else ""
    row(work, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}x", over_copy)


def _voxels(frame: Frame, scans: list[Block], size: float) -> None:
    import open3d
    import small_gicp

    def ours(scan: Block) -> Any:
        work = VoxelPass(Cartesian.of(size), frame)
        return work.add(scan), work.finish()

    doubles = [scan["xyz"].astype(np.float64) for scan in scans]
    rivals: dict[str, Entry] = {
        "small_gicp": (
            lambda cloud: small_gicp.voxelgrid_sampling(cloud, size, num_threads=1),
            list(map(small_gicp.PointCloud, doubles)),
        ),
        "Open3D": (
            lambda cloud: cloud.voxel_down_sample(size),
            [open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz)) for xyz in doubles],
        ),
    }
    # Open3D's grid starts at the cloud's corner, so only small_gicp has our cells.
    work, clouds = rivals["small_gicp"]
    found, theirs = ours(scans[0])[1]["voxels"]["xyz"], work(clouds[0]).points()[:, :3]
    agree(abs(len(found) - len(theirs)) <= 1e-3 * len(found), "the number of voxels")
    agree(np.allclose(found.mean(axis=0, dtype=float), theirs.mean(axis=0), atol=0.01), "centroids")
    copying = _copying(scans, ("xyz", "label"), map(ours, scans))
    seconds, copy, *others = race((ours, scans), copying, *rivals.values())
    fastest, name = min(zip(others, rivals, strict=True))
    _beside(f"voxelize with class counts, {size} m", seconds, name, fastest, copy)


def _range_image(frame: Frame, scans: list[Block], inputs: Inputs) -> None:
    def theirs(scan: Block) -> Any:
        return peers.range_image(scan["xyz"], scan["intensity"], scan["label"])["index"]

    def devkit(scan: Block) -> Any:
        laser.set_points(scan["xyz"], scan["intensity"])
        label = np.zeros((64, 2048), np.int32)
        filled = laser.proj_idx >= 0
        label[filled] = scan["label"][laser.proj_idx[filled]]
        return laser.proj_idx

    if inputs.devkit:
        sys.path.append(str(inputs.devkit))
        laser = importlib.import_module("auxiliary.laserscan").LaserScan(True, 64, 2048)
    peer, ours = devkit if inputs.devkit else theirs, partial(range_image, VIEW, frame)
    agree((ours(scans[0])[0]["index"] != peer(scans[0])).mean() < 1e-3, "the points in the pixels")
    name = "the devkit" if inputs.devkit else "its method in NumPy"
    copying = _copying(scans, ("xyz", "intensity", "label"), map(ours, scans))
    seconds, copy, rival = race((ours, scans), copying, (peer, scans))
    _beside("range image 64 x 2048, all channels", seconds, name, rival, copy)


def _confusion(inputs: Inputs) -> None:
    source = lidartools.open(inputs.predicted).source()
    table = label_table(source.frames[0].scene.source, source.header.label_set)
    pairs = [
        [
            np.fromfile(path.parent.with_name(kind) / path.name, np.uint32)
            for kind in ("labels", "predictions")
        ]
        for path in inputs.predicted.glob("sequences/*/labels/*.label")
    ]

    def ours(pair: list[Any]) -> Any:
        matrix, classes = np.zeros(peers.CLASSES**2, np.int64), table.of_16_bits
        labels.count_packed(
            pair[0], classes, pair[1], classes, np.zeros(0, np.uint8), peers.CLASSES, matrix
        )
        return matrix.reshape(peers.CLASSES, -1)

    agree(np.array_equal(ours(pairs[0]), peers.confusion(*pairs[0])), "the confusion matrix")
    seconds, theirs = race((ours, pairs), (lambda pair: peers.confusion(*pair), pairs), rounds=200)
    _beside("lookup and confusion matrix", seconds, "NumPy `bincount`", theirs)


def _knn(frame: Frame, scans: list[Block]) -> None:
    if not importlib.util.find_spec("torch"):
        row("kNN back from a range image", "", "PyTorch is not installed", "", "", "")
        return
    import torch

    torch.set_num_threads(1)
    cases = [
        (image, {**scan, **pixels})
        for scan in scans
        for image, pixels in [range_image(VIEW, frame, scan)]
    ]
    tensors = [
        [
            torch.from_numpy(values.astype(np.float32 if values.dtype.kind == "f" else np.int64))
            for values in (
                image["range"],
                image["label"],
                np.linalg.norm(p["xyz"], axis=1),
                p["row"],
                p["column"],
            )
        ]
        for image, p in cases
    ]

    def ours(case: tuple[Block, Block]) -> Any:
        image, points = case
        return from_range_image(frame, image["range"], image["label"], Voting("knn")).add(points)

    agree((ours(cases[0])["prediction"] != peers.knn(*tensors[0]).numpy()).mean() < 1e-3, "kNN")
    seconds, theirs = race((ours, cases), (lambda given: peers.knn(*given), tensors), rounds=3)
    _beside("kNN back from a range image", seconds, "PyTorch `unfold`, `topk`", theirs)


def _farthest(scans: list[Block]) -> None:
    import fpsample

    def ours(xyz: Any) -> Any:
        return farthest_points(xyz, SAMPLES, 0)

    clouds = [np.ascontiguousarray(scan["xyz"]) for scan in scans]
    plain = partial(fpsample.fps_sampling, n_samples=SAMPLES, start_idx=0)
    agree(np.array_equal(ours(clouds[0])[:256], plain(clouds[0])[:256]), "the farthest points")
    bucketed = [
        partial(fpsample.bucket_fps_kdline_sampling, n_samples=SAMPLES, h=h, start_idx=0)
        for h in (5, 7, 9)
    ]
    seconds, *others = race(*((work, clouds) for work in (ours, *bucketed)), rounds=3)
    work = f"farthest-point sampling, {SAMPLES:,} points"
    _beside(work, seconds, "fpsample, its fastest buckets", min(others))
