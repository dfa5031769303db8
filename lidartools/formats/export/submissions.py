"""What the SemanticKITTI and nuScenes benchmark servers accept."""

import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from lidartools.core.errors import DataError, listed, log
from lidartools.core.source import Source
from lidartools.formats.export.common import benchmark_ids
from lidartools.formats.export.kitti import pack_labels

#: The scans of each SemanticKITTI test sequence.
_KITTI_TEST = dict(
    zip(
        map(str, range(11, 22)),
        (921, 1061, 3281, 631, 1901, 1731, 491, 1801, 4981, 831, 2721),
        strict=True,
    )
)
_NUSCENES_SPLITS = {"valid": "val"}
_NUSCENES_META = ("use_camera", "use_lidar", "use_radar", "use_map", "use_external")

Files = Iterator[tuple[str, bytes]]


def semantickitti(source: Source) -> Files:
    _check(source, "semantickitti")
    names = [(frame.scene.name.rpartition("/")[2], frame.name) for frame in source.frames]
    if odd := [f"{s}/{n}" for s, n in names if not (s + n).isdecimal() or not (s + n).isascii()]:
        raise DataError(f"{listed(odd, 3)} is not a numbered SemanticKITTI scan")
    counts = Counter(scene for scene, _ in names)
    if gaps := sorted({s for s, name in names if s in _KITTI_TEST and int(name) >= counts[s]}):
        raise DataError(f"the predictions are incomplete: sequence {listed(gaps)} lacks frames")
    if any(counts[scene] != scans for scene, scans in _KITTI_TEST.items()):
        log.warning("the benchmark's server takes only all 20,351 scans of sequences 11 to 21")
    ids = np.array(benchmark_ids(source.frames[0], source.header.label_set))
    for frame, (scene, name) in zip(source.frames, names, strict=True):
        points = frame.open().whole(
            frame.columns & {"prediction", "predicted_instance"} | _column_of_scan(frame.columns)
        )
        packed = pack_labels(ids[points["prediction"]], points.get("predicted_instance"), frame.key)
        yield f"sequences/{scene}/predictions/{name}.label", packed.tobytes()


def nuscenes(source: Source) -> Files:
    _check(source, "nuscenes")
    first = source.frames[0]
    native = first.scene.source.label_set
    classes = np.array(
        [native.ids[i] for i in benchmark_ids(first, source.header.label_set)], np.uint8
    )
    splits = {frame.scene.split or "test" for frame in source.frames}
    if len(splits) > 1 or not all(frame.token.isalnum() for frame in source.frames):
        raise DataError("a nuScenes submission is one split of a download: choose it with --split")
    split = _NUSCENES_SPLITS.get(name := splits.pop(), name)
    if not split.replace("_", "").isalnum():
        raise DataError(f"{split} is not a nuScenes split")
    for frame in source.frames:
        predicted = classes[
            frame.open().whole({"prediction"} | _column_of_scan(frame.columns))["prediction"]
        ]
        if not predicted.all():
            raise DataError(
                f"the predictions are incomplete: {np.count_nonzero(predicted == 0):,} points of "
                f"{frame.key} have no class, which nuScenes refuses"
            )
        yield f"lidarseg/{split}/{frame.token}_lidarseg.bin", predicted.tobytes()
    meta = {name: name == "use_lidar" for name in _NUSCENES_META}
    yield f"{split}/submission.json", json.dumps({"meta": meta}).encode()


def _column_of_scan(columns: frozenset[str]) -> frozenset[str]:
    """A column of the scan itself. Reading it checks that there is a prediction for each point."""
    return columns & {"intensity" if "intensity" in columns else "raw_label"}


def _check(source: Source, family: str) -> None:
    for frame in source.frames:
        if frame.scene.source.label_set.family != family:
            raise DataError(f"{frame.key} is not from {family}, so it cannot be submitted there")
    if lacking := [frame.key for frame in source.frames if "prediction" not in frame.columns]:
        raise DataError(
            f"the predictions are incomplete: {listed(lacking, 4)} has none. "
            "Give them with --predictions, or select the frames with --split."
        )


def write_zip(files: Iterable[tuple[str, bytes]], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        folders: set[Path] = set()
        for name, content in files:
            # SemanticKITTI's validator needs an entry for every folder.
            for folder in reversed(Path(name).parents[:-1]):
                if folder not in folders:
                    folders.add(folder)
                    archive.mkdir(str(folder), 0o755)
            archive.writestr(name, content)


def write_folder(files: Iterable[tuple[str, bytes]], root: Path) -> None:
    for name, content in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
