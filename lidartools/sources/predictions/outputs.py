"""Opening a model's output, whatever its form, as frames that have columns of predictions."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core import document
from lidartools.core.content import BLOCK_POINTS, Array, Block, Content, Wrapped, length
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header, Source
from lidartools.formats.clouds.values import whole_numbers
from lidartools.formats.dataset import OWN_DEFINITION
from lidartools.formats.detect import open_foreign
from lidartools.formats.reading import Reading
from lidartools.formats.sidecars import IdFile, Joined
from lidartools.sources.opening import is_stored, open_whole
from lidartools.sources.predictions import arrays, files
from lidartools.sources.predictions.files import Key, key_of
from lidartools.sources.probabilities import find_scores
from lidartools.sources.request import Request
from lidartools.sources.spooling import with_random_access

_AS_PREDICTED = {
    "prediction": "label",
    "raw_prediction": "raw_label",
    "predicted_instance": "instance",
}


@dataclass(frozen=True)
class Output:
    """What a model gave for some frames, all in one form."""

    #: Each one's `file` is what to call it in a message.
    frames: dict[Key, Frame]
    #: The field or folder, in words.
    place: str
    #: The column of ids, or of scores for each class. Empty if there are only classes.
    ids: str = "raw_prediction"
    #: For scores, how many each point has.
    width: int = 0
    #: Its label set is NO_LABELS unless the frames have `prediction` in that set's classes.
    header: Header = field(default_factory=lambda: Header(NO_LABELS))
    #: How to tell the user to insist, if these are labels that nobody called predictions.
    insist: str = ""
    #: Whether the meaning of the ids is known, and not a guess.
    certain: bool = False


def open_outputs(target: Any, whole: Source, chosen: Source, request: Request) -> list[Output]:
    """`target` is a path, frames from Python, or None for standard input."""
    if not isinstance(target, Path) or (is_stored(target) and not _is_foreign_hdf5(target)):
        stated = Request(
            ("-" if target is None else target,), prediction_field=request.prediction_field
        )
        source = with_random_access(open_whole(stated, infer=False))
        name = str(target) if isinstance(target, Path) else "the predictions"
        return [_under_true_name(_of_source(source, name, request), whole)]
    if export := _export_folder(target):
        return [_of_export(export, request)]
    if target.is_file() and target.suffix in arrays.HDF5:
        return [_of_stacked(target, whole, request)]

    found = files.find_files(
        target, whole.frames, chosen.frames, folder_name=request.prediction_field
    )
    paired = found.files.keys() & map(key_of, whole.frames)
    if not paired and chosen.frames and not chosen.header.shard:
        first = chosen.frames[0]
        raise DataError(
            f"{target}: found no predictions for frames such as {first.key}. "
            + files.wanted_names(first, found)
        )
    return list(_of_files(target, found, whole, request))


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


def _of_source(source: Source, name: str, request: Request) -> Output:
    """Its predictions or, if it has none, its labels."""
    header, first = source.header, next(iter(source.scenes.values()), None)
    extras = first.extras if first else {}
    scores = find_scores(source, request.prediction_field)
    present = set[str]().union(*{frame.columns for frame in source.frames})
    frames, insist, role = source.frames, "", "raw_prediction"
    if not (scores or present & {"prediction", "raw_prediction"}):
        role, insist = "raw_label", _check_labels_may_stand_in(source, name, extras)
        frames = [_labels_as_predictions(frame) for frame in frames]
        present = set[str]().union(*{frame.columns for frame in frames})

    own = extras.get("fields", {}).get(role, role.removeprefix("raw_"))
    place = f"the folder {own}" if own.endswith("/") else f"the field {own}"
    stated = any(choice.startswith("prediction_ids=") for choice in header.choices)
    certain = stated or bool(extras.get("exported"))
    # Any LAS file is taken for ASPRS, so that says nothing of a model's ids.
    nameless = header.label_set.inferred or header.label_set.name == "asprs"
    ids, width = "raw_prediction" if "raw_prediction" in present else "", 0
    if scores and (request.prediction_field or not present & {"prediction", "raw_prediction"}):
        ids, width, place = scores.name, scores.shape[0], f"the field {scores.field or scores.name}"
    if ids and (width or request.prediction_ids or (nameless and not stated)):
        header = replace(header, label_set=NO_LABELS)
    several = len(frames) > 1
    return Output(
        {
            key_of(f): replace(f, file=f"{name} ({f.key})" if several else name)
            for f in frames
            if f.columns & {ids, "prediction"} or f.fault
        },
        place,
        ids, width, header, insist, certain,
    )  # fmt: skip


def _check_labels_may_stand_in(source: Source, name: str, extras: dict[str, Any]) -> str:
    """Returns the option that insists on them."""
    if faults := [frame.fault for frame in source.frames if frame.fault]:
        raise DataError(faults[0])
    others = [column.field or column.name for column in source.header.columns.values()]
    if not any(frame.columns & {"label", "raw_label"} for frame in source.frames):
        raise DataError(
            f"{name} has no predictions. Name their field with --prediction-field"
            + (f": it has {listed(others, 40)}." if others else ".")
        )
    own = extras.get("fields", {}).get("raw_label", "label").removesuffix("/")
    if rivals := [other for other in others if "pred" in other.lower()]:
        raise DataError(
            f"{name}: the predictions could be {' or '.join([*rivals, own])}. Say which, as in "
            f"--prediction-field {rivals[0]}."
        )
    more = f" Its other fields: {listed(others, 40)}." if others else ""
    return f" To score it all the same, add --prediction-field {own}.{more}"


def _labels_as_predictions(frame: Frame) -> Frame:
    names = {new: old for new, old in _AS_PREDICTED.items() if old in frame.columns}
    columns = frame.columns.difference(names.values()).union(names)
    return replace(frame, columns=columns, open=partial(_Renamed, frame, names))


class _Renamed(Wrapped):
    def __init__(self, frame: Frame, names: dict[str, str]) -> None:
        super().__init__(frame.open())
        self._names = names

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        for block in self.inner.blocks({self._names.get(name, name) for name in columns}):
            yield {name: block[self._names.get(name, name)] for name in columns}


def _export_folder(path: Path) -> Path | None:
    """The folder to open, if a path is one of our exports in the SemanticKITTI layout."""
    folder = path.resolve().parent if path.resolve().name == "predictions" else path
    return folder if path.is_dir() and _export_root(folder) else None


def _export_root(folder: Path) -> Path | None:
    here = folder.resolve()
    roots = [here, *(above.parent for above in (here, here.parent) if above.name == "sequences")]
    names = OWN_DEFINITION, "labels.yaml"
    return next((root for root in roots if all((root / n).is_file() for n in names)), None)


def _of_export(folder: Path, request: Request) -> Output:
    """Under the names that its frames had before the export numbered them."""
    named = request.prediction_field
    if named not in (None, "predictions", "label", "labels"):
        raise UsageError(f"{folder} has no folder {named}, only predictions and labels")
    source = open_whole(Request((folder,)), infer=False)
    if named in ("label", "labels"):
        frames = [replace(f, columns=f.columns - set(_AS_PREDICTED)) for f in source.frames]
        source = replace(source, frames=frames)
    output = _of_source(source, str(folder), request)
    output = replace(output, certain=True, insist="" if named else output.insist)
    listing = (_export_root(folder) or folder) / "names.yaml"
    if not listing.is_file():
        return output
    before = {new: old.text().rpartition("/") for new, old in document.read(listing).items()}
    renamed = {before[f.key][::2]: f for f in output.frames.values() if f.key in before}
    return replace(output, frames=renamed)


def _of_stacked(path: Path, whole: Source, request: Request) -> Output:
    stacked = arrays.StackedArrays(path, "points", request.prediction_field)
    read = stacked.by_frame(whole, _count_points)
    width = stacked.shape[-1] if stacked.dtype.kind == "f" and stacked.shape[1:] > (1,) else 0
    frames = {
        key_of(f): _array_frame(f, f"{path} ({f.key})", partial(read, f), width)
        for f in whole.frames
    }
    return Output(frames, f"the dataset {stacked.name} of {path.name}", _column(width), width)


def _count_points(frame: Frame) -> int:
    column = "label" if "label" in frame.columns else "xyz"
    return sum(map(length, frame.open().blocks({column})))


def _of_files(root: Path, found: files.Found, truth: Source, request: Request) -> Iterator[Output]:
    """An output for each cloud, and one for all the files that hold ids or scores alone."""
    field = None if found.named else request.prediction_field
    reading = Reading({"prediction_field": field} if field else {})
    bare: dict[Key, str] = {}
    for key, path in found.files.items():
        if cloud := _open_cloud(path, reading):
            output = _of_source(cloud, path, request)
            yield replace(output, frames=dict.fromkeys([key], next(iter(output.frames.values()))))
        else:
            bare[key] = path
    if bare:
        output = _of_bare_files(root, bare, truth, field, request.label_type or "")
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


def _of_bare_files(
    root: Path, paths: dict[Key, str], truth: Source, field: str | None, label_type: str
) -> Output:
    def is_array(path: str) -> bool:
        return path.endswith(arrays.SUFFIXES) and not path.endswith("_panoptic.npz")

    first = next(iter(paths.values()))
    if field and (not is_array(first) or first.endswith(".npy")):
        raise UsageError(f"{root} has no field or folder {field}. Drop --prediction-field.")
    width = _width_of(arrays.load_array(Path(first), field)) if is_array(first) else 0
    in_bytes = any(scene.extras.get("byte_predictions") for scene in truth.scenes.values())
    frames = {}
    for key, path in paths.items():
        if is_array(path):
            load = partial(arrays.load_array, Path(path), field)
            frames[key] = _array_frame(truth.frames[0], path, load, width)
        else:
            ids = IdFile(path, "raw_prediction", "predicted_instance", in_bytes, label_type)
            if path == first and (own := next((f for f in truth.frames if key_of(f) == key), None)):
                ids.confirm_type(partial(_count_points, own))
            frames[key] = Frame(truth.frames[0].scene, key[1], ids.columns, ids.open, file=path)
    return Output(frames, _place_of(root, paths), _column(width), width)


def _place_of(root: Path, paths: dict[Key, str]) -> str:
    if root.is_file():
        return f"the file {root.name}"
    (scene, _), path = next(iter(paths.items()))
    folders = Path(path).parent.relative_to(root).parts
    general = ["*" if name == scene.rpartition("/")[2] else name for name in folders]
    return f"the folder {'/'.join([root.resolve().name, *general])}/"


def _look_like_truth(root: Path, paths: dict[Key, str], request: Request) -> bool:
    """Whether they lie in a folder of labels, or in the truth's own, and were not pointed at."""
    if root.is_file():
        return False
    folders = set(Path(next(iter(paths.values()))).relative_to(root).parts[:-1])
    is_truth = any(path.is_dir() and path.samefile(root) for path in request.paths())
    return "predictions" not in folders and (is_truth or bool(folders & files.TRUTH_FOLDERS))


def _with_own_scans(output: Output, truth: Source, request: Request) -> Output:
    """Predictions that lie beside scans of their own have coordinates, to compare with ours."""
    scans_of: dict[str, dict[str, Frame]] = {}
    frames = dict(output.frames)
    for key, frame in output.frames.items():
        sequence = frame.file.rsplit("/", 2)[0]
        if sequence not in scans_of:
            scans_of[sequence] = _other_scans(Path(sequence) / "velodyne", truth, request)
        if scan := scans_of[sequence].get(key[1]):
            theirs = {name: name for name in frame.columns}
            opener = partial(_with_columns_of, scan, frame, theirs)
            frames[key] = replace(
                scan, columns=frame.columns | {"xyz"}, open=opener, file=frame.file
            )
    return replace(output, frames=frames)


def _other_scans(folder: Path, truth: Source, request: Request) -> dict[str, Frame]:
    if not folder.is_dir():
        return {}
    truths = {os.path.realpath(path) for path in truth.header.inputs if path.endswith("/")}
    if str(folder.resolve()) in truths:
        return {}
    reading = replace(request.reading(), label_set=truth.frames[0].scene.source.label_set)
    scans = open_foreign(folder, reading).frames
    return {scan.name: scan for scan in scans if "xyz" in scan.columns and not scan.fault}


def _with_columns_of(scan: Frame, ids: Frame, theirs: dict[str, str]) -> Content:
    return Joined(scan.open(), ids.open(), theirs, (scan.key, ids.file))


def _column(width: int) -> str:
    return "scores" if width else "raw_prediction"


def _width_of(array: Array) -> int:
    """How many scores each point has, or 0 for an array of ids."""
    long_axes = [size for size in array.shape if size != 1]
    return array.shape[-1] if array.dtype.kind == "f" and len(long_axes) > 1 else 0


def _array_frame(like: Frame, name: str, load: Callable[[], Array], width: int) -> Frame:
    opener = partial(_ArrayContent, name, load, width)
    return Frame(like.scene, like.name, frozenset({_column(width)}), opener, file=name)


class _ArrayContent(Content):
    def __init__(self, name: str, load: Callable[[], Array], width: int) -> None:
        array = load()
        rows = array.shape[:-1] if width else array.shape
        if sum(size != 1 for size in rows) > 1 or (width and array.shape[-1:] != (width,)):
            wanted = f"{width:,} scores" if width else "one id"
            raise DataError(
                f"{name} has shape {array.shape}, not {wanted} for each point. "
                "For classes per pixel or cell, run `lidartools unproject` first."
            )
        self._name, self._width = name, width
        self._rows = array.reshape(-1, width) if width else array.reshape(-1)
        self.long = len(self._rows) > BLOCK_POINTS

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        for start in range(0, max(len(self._rows), 1), BLOCK_POINTS):
            rows = np.asarray(self._rows[start : start + BLOCK_POINTS])
            values = rows if self._width else whole_numbers(rows, f"{self._name}: its ids")
            yield dict.fromkeys(columns, values)
