"""Telling which form a model's output has, and opening it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.core.content import Content
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.formats.detect import open_foreign
from lidartools.formats.reading import Reading
from lidartools.formats.sidecars import IdFile, Joined
from lidartools.sources.opening import is_stored, open_whole
from lidartools.sources.predictions import arrays, files
from lidartools.sources.predictions.files import Key, key_of
from lidartools.sources.predictions.in_arrays import output_of_bare_files, output_of_stacked
from lidartools.sources.predictions.in_frames import (
    export_folder,
    output_of_export,
    output_of_source,
)
from lidartools.sources.predictions.output import Output
from lidartools.sources.request import Request
from lidartools.sources.spooling import with_random_access

NEEDS_COORDINATES = (
    "--match nearest needs predictions with coordinates. For ids in the order of the true points, "
    "leave it out."
)


def open_outputs(target: Any, whole: Source, chosen: Source, request: Request) -> list[Output]:
    """`target` is a path, frames from Python, or None for standard input."""
    if not isinstance(target, Path) or (is_stored(target) and not _is_foreign_hdf5(target)):
        stated = Request(
            ("-" if target is None else target,), prediction_field=request.prediction_field
        )
        source = with_random_access(open_whole(stated, infer=False))
        name = str(target) if isinstance(target, Path) else "the predictions"
        return [_under_true_name(output_of_source(source, name, request), whole)]
    if export := export_folder(target):
        return [output_of_export(export, request)]
    if target.is_file() and target.suffix in arrays.HDF5:
        return [output_of_stacked(target, whole, request)]

    found = files.find_files(
        target, whole.frames, chosen.frames, folder_name=request.prediction_field
    )
    paired = found.files.keys() & map(key_of, whole.frames)
    if not paired and chosen.frames and not chosen.header.shard:
        first = chosen.frames[0]
        raise DataError(
            f"{target}: found no predictions for frames such as {first.key}. "
            + files.wanted_names(first, found)
            + files.other_tiles(chosen.frames, [*found.files.values(), found.stray or ""])
        )
    return list(_of_files(target, found, whole, request))


def open_clouds(target: Any, truth: Source, request: Request) -> Output | None:
    """Every cloud at a path, whatever its name. None for our own files, which list their frames."""
    if not isinstance(target, Path) or is_stored(target) or export_folder(target):
        return None
    folder = target / "predictions" if (target / "predictions").is_dir() else target
    field = request.prediction_field
    try:
        clouds = open_foreign(folder, Reading({"prediction_field": field} if field else {}))
    except DataError as error:
        raise DataError(f"{error} {NEEDS_COORDINATES}") from None
    if faults := [frame.fault for frame in clouds.frames if frame.fault]:
        is_all = len(faults) == len(clouds.frames)
        raise DataError(f"{faults[0].rstrip('.')}. {NEEDS_COORDINATES}" if is_all else faults[0])
    ours, theirs = (set(map(os.path.realpath, side.header.inputs)) for side in (truth, clouds))
    if theirs & ours and theirs - ours:
        raise DataError(
            f"{target} holds the truth's {min(theirs & ours)} among other files, and each would be "
            "taken for predictions. Give a folder that holds the predictions alone."
        )
    output = output_of_source(clouds, str(target), request)
    if unpredicted := [f.file or f.key for f in clouds.frames if key_of(f) not in output.frames]:
        raise DataError(
            f"{listed(unpredicted, 3)} has no predictions, unlike the other files of {target}. "
            "Give a folder that holds the predictions alone."
        )
    files = {key_of(frame): frame.file for frame in clouds.frames}
    frames = {key: replace(f, file=files[key] or f.file) for key, f in output.frames.items()}
    return replace(output, frames=frames)


def _under_true_name(output: Output, truth: Source) -> Output:
    """A lone cloud's scene is called after its file, so only its points can say if it is ours."""
    frames = [*truth.frames, *output.frames.values()]
    if len(truth.frames) == len(output.frames) == 1 and all(
        f.name == "0" and "xyz" in f.columns for f in frames
    ):
        return replace(output, frames={key_of(frames[0]): frames[1]})
    return output


def _is_foreign_hdf5(path: Path) -> bool:
    from lidartools.store.file import was_written_by_us

    return path.is_file() and path.suffix in arrays.HDF5 and not was_written_by_us(path)


def _of_files(root: Path, found: files.Found, truth: Source, request: Request) -> Iterator[Output]:
    """An output for each cloud, and one for all the files that hold ids or scores alone."""
    field = None if found.named else request.prediction_field
    # A file of labels beside a cloud is called by its ending, as in *.labels.
    sidecar_named = bool(field and field.startswith("*."))
    reading = Reading({"prediction_field": field} if field and not sidecar_named else {})
    bare: dict[Key, str] = {}
    for key, path in found.files.items():
        if cloud := _open_cloud(path, reading):
            output = output_of_source(cloud, path, request)
            output = replace(output, insist="") if sidecar_named else output
            yield replace(output, frames=dict.fromkeys([key], next(iter(output.frames.values()))))
        else:
            bare[key] = path
    if bare:
        output = output_of_bare_files(root, bare, truth, field, request.label_type or "")
        if not found.named and not field and _look_like_truth(root, bare, request):
            own = Path(next(iter(bare.values()))).resolve().parent.name
            insist = f" To score it all the same, add --prediction-field {own}."
            output = replace(output, insist=insist)
        yield _with_own_scans(output, truth, request)


def _open_cloud(path: str, reading: Reading) -> Source | None:
    if path.endswith(IdFile.SUFFIXES) or not path.endswith(files.CLOUDS):
        return None
    if path.endswith(".npz") and not arrays.has_points(Path(path)):
        return None
    cloud = open_foreign(Path(path), reading)
    if fault := cloud.frames[0].fault:
        raise DataError(fault)
    return cloud


def _look_like_truth(root: Path, paths: dict[Key, str], request: Request) -> bool:
    """Whether they lie in a folder of labels, or in the truth's own, and were not pointed at."""
    if root.is_file():
        return False
    folders = set(Path(next(iter(paths.values()))).relative_to(root).parts[:-1])
    is_truth = any(path.is_dir() and path.samefile(root) for path in request.paths())
    return "predictions" not in folders and (is_truth or bool(folders & files.TRUTH_FOLDERS))


def _with_own_scans(output: Output, truth: Source, request: Request) -> Output:
    """Predictions that lie beside scans of their own have coordinates, to compare with ours."""
    truths = {os.path.realpath(path) for path in truth.header.inputs if path.endswith("/")}
    scans_of: dict[str, dict[str, Frame]] = {}
    frames = dict(output.frames)
    for key, frame in output.frames.items():
        sequence = frame.file.rsplit("/", 2)[0]
        if sequence not in scans_of:
            folder = Path(sequence) / "velodyne"
            is_other = folder.is_dir() and str(folder.resolve()) not in truths
            scans_of[sequence] = _scans_in(folder, truth, request) if is_other else {}
        if scan := scans_of[sequence].get(key[1]):
            theirs = {name: name for name in frame.columns}
            opener = partial(_with_columns_of, scan, frame, theirs)
            frames[key] = replace(
                scan, columns=frame.columns | {"xyz"}, open=opener, file=frame.file
            )
    return replace(output, frames=frames)


def _scans_in(folder: Path, truth: Source, request: Request) -> dict[str, Frame]:
    reading = replace(request.reading(), label_set=truth.frames[0].scene.source.label_set)
    scans = open_foreign(folder, reading).frames
    return {scan.name: scan for scan in scans if "xyz" in scan.columns and not scan.fault}


def _with_columns_of(scan: Frame, ids: Frame, theirs: dict[str, str]) -> Content:
    return Joined(scan.open(), ids.open(), theirs, (scan.key, ids.file))
