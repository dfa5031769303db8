"""Telling which dataset a folder or file is, and listing its frames."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lidartools.core.columns import Column
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.frame import Frame
from lidartools.core.source import Header, Source
from lidartools.formats import clouds
from lidartools.formats.clouds.text import bare_width
from lidartools.formats.dataset import OWN_DEFINITION, Dataset, built_in_datasets, load_dataset
from lidartools.formats.folders import stems, walk
from lidartools.formats.layouts import files, nuscenes, rooms, sequences
from lidartools.formats.reading import Reading

_DEFAULT_SEQUENCES = "semantickitti"
_SAMPLED_SEQUENCES = 24


def open_foreign(path: Path, reading: Reading) -> Source:
    """List a dataset folder, a point-cloud file or a folder of them. Labels stay raw."""
    stated = _stated_dataset(path, reading)
    candidates = [stated] if stated else [] if reading.take("format") else built_in_datasets()
    frames = _list_structured(path, candidates, reading)
    double = bool(frames) and frames[0].scene.source.dataset in _named(candidates, "rooms")
    columns: dict[str, Column] = {}
    if not frames and (stated is None or stated.layout == "files" or path.is_file()):
        frames, double, columns = _list_files(path, stated, candidates, reading)
    if not frames:
        raise DataError(
            f"{path}: found no {stated.title + ' ' if stated else ''}frames. Looked for "
            "sequences/*/velodyne/*.bin and labels/*.label, nuScenes tables, S3DIS rooms and "
            f"files that end in {' '.join(clouds.SUFFIXES)}."
        )
    paths = tuple(str(Path(frame.file).absolute()) for frame in frames if frame.file)
    return Source(
        Header(frames[0].scene.source.label_set, double, columns=columns, inputs=paths), frames
    )


def _named(candidates: list[Dataset], layout: str) -> dict[str, Dataset]:
    return {dataset.name: dataset for dataset in candidates if dataset.layout == layout}


def _stated_dataset(path: Path, reading: Reading) -> Dataset | None:
    if reading.take("format") in clouds.FORMATS:
        return None
    if reading.take("format"):
        try:
            return load_dataset(reading.take("format"))
        except UsageError as error:
            raise UsageError(f"{error}; the file formats are {', '.join(clouds.FORMATS)}") from None
    here = path.resolve()
    # Above a sequence too, so that one sequence of an export reads like the whole.
    folders = [here, *(p.parent for p in [here, *here.parents[:3]] if p.name == "sequences")]
    own = [folder / OWN_DEFINITION for folder in folders if (folder / OWN_DEFINITION).is_file()]
    return load_dataset(own[0]) if own else None


def _list_structured(path: Path, candidates: list[Dataset], reading: Reading) -> list[Frame]:
    if path.is_file():
        if path.suffix not in (".bin", ".label") or reading.stated.get("columns"):
            return []
        folder = path.absolute().parent
        kinds = {d.folders[kind] for d in candidates for kind in ("scans", "labels")}
        frames = _list_sequences(folder, candidates, reading) if folder.name in kinds else []
        return [frame for frame in frames if frame.name == path.stem]
    if frames := _list_sequences(path, candidates, reading):
        return frames
    for dataset in candidates:
        if dataset.layout == "nuscenes" and (versions := nuscenes.find_versions(path)):
            return nuscenes.list_frames(versions, dataset, dataset.provenance(reading.label_set))
        if dataset.layout == "rooms" and (found := rooms.find_rooms(path)):
            return rooms.list_frames(found, dataset, dataset.provenance(reading.label_set))
    return []


def _list_sequences(path: Path, candidates: list[Dataset], reading: Reading) -> list[Frame]:
    fitting = [
        (dataset, found)
        for dataset in _named(candidates, "sequences").values()
        if (found := sequences.find_sequences(path, dataset))
    ]
    if not fitting:
        return []
    folders = fitting[0][1]
    rivals = [dataset for dataset, found in fitting if found == folders]
    dataset, assumed = (
        (rivals[0], "") if len(rivals) == 1 else _tell_apart(rivals, folders, reading)
    )
    if reading.label_set is not None and reading.label_set.splits:
        dataset = replace(dataset, splits=reading.label_set.splits)
    return sequences.list_frames(folders, dataset, dataset.provenance(reading.label_set, assumed))


def _tell_apart(
    rivals: list[Dataset], folders: list[Path], reading: Reading
) -> tuple[Dataset, str]:
    """Choose between datasets of one layout. Returns the choice and what it rests on."""
    for dataset in rivals:
        if (tags := dataset.folders.get("tags")) and any((f / tags).is_dir() for f in folders):
            return dataset, f"{dataset.title}, from its {tags}/ folders"
    default = next((d for d in rivals if d.name == _DEFAULT_SEQUENCES), rivals[0])
    if reading.label_set is not None:
        named = next((d for d in rivals if d.label_set.family == reading.label_set.family), default)
        return named, f"{named.title}'s sensor and layout, with the label set given"

    ids = _first_ids(folders, default)
    if ids <= default.label_set.ids.keys():
        evidence = "its layout and label ids" if ids else "its layout"
        return default, f"{default.title}, from {evidence}"
    fitting = [dataset for dataset in rivals if ids <= dataset.label_set.ids.keys()]
    if len(fitting) > 1:
        brightest = _first_intensity(folders, default)
        fitting = [d for d in fitting if brightest <= (d.intensity_scale or np.inf)] or fitting
    if len(fitting) > 1:
        usual = [
            dataset
            for dataset in fitting
            if dataset.parent == folders[0].parent.name
            and all(map(dataset.label_set.names_of, ids))
        ]
        fitting = usual or fitting
    if len(fitting) > 1:
        raise DataError(
            f"{folders[0].parent}: its label ids ({listed(sorted(ids), 12)}) fit "
            f"{' and '.join(d.title for d in fitting)}. Say which, with --from "
            f"{' or --from '.join(d.name for d in fitting)}, or give --label-set."
        )
    chosen = fitting[0] if fitting else default
    return chosen, f"{chosen.title}, from its layout{' and label ids' * len(fitting)}"


def _first_file(folder: Path, suffix: str) -> Path | None:
    names = stems(folder, suffix)
    return folder / (min(names) + suffix) if names else None


def _first_ids(folders: list[Path], dataset: Dataset) -> set[int]:
    ids: set[int] = set()
    for folder in folders[:_SAMPLED_SEQUENCES]:
        # A file that is no whole number of labels gets its own error when it is read.
        path = _first_file(folder / dataset.folders["labels"], ".label")
        if path and path.is_file() and path.stat().st_size % 4 == 0:
            ids.update(np.flatnonzero(np.bincount(np.fromfile(path, "<u2", 2**21)[::2])).tolist())
    return ids


def _first_intensity(folders: list[Path], dataset: Dataset) -> float:
    path = _first_file(folders[0] / dataset.folders["scans"], ".bin")
    return float(np.fromfile(path, "<f4", 2**20)[3::4].max(initial=0)) if path else 0.0


def _list_files(
    path: Path, stated: Dataset | None, candidates: list[Dataset], reading: Reading
) -> tuple[list[Frame], bool, dict[str, Column]]:
    alone = not path.is_dir()
    root = path.parent if alone else path
    present = [p.name for p in root.iterdir() if p.suffix[1:6] == "label"] if alone else []
    present = [path.name, *present] if alone else walk(root)
    dataset = stated or _recognise(root, present, alone, candidates)
    if dataset is None:
        dataset = Dataset(name=path.resolve().name.split(".")[0] or "files", title="files")
    if alone:
        names = [] if path.suffix == dataset.labels_beside != "" else [path.name]
        present = present if names else [path.name]
    elif dataset.files:
        names = files.matching(present, root, dataset.files)
    else:
        names = [name for name in present if clouds.reads(name, reading.take("format"))]

    assumed = f"{dataset.title}, from its file names" if dataset.files and not stated else ""
    return files.list_frames(root, names, present, dataset, reading, assumed)


def _recognise(
    root: Path, present: list[str], alone: bool, candidates: list[Dataset]
) -> Dataset | None:
    """The dataset whose file names are here, if there is just one."""
    found = []
    for dataset in _named(candidates, "files").values():
        names = present[:1] if alone else present
        points = files.matching(names, root, dataset.files)
        if files.matching(names, root, dataset.recognise) or _is_labelled_text(
            root, points, present, dataset
        ):
            found.append(dataset)
    if len(found) > 1:
        raise DataError(
            f"{root} holds files of {' and '.join(d.title for d in found)}. "
            "Give their folders as separate sources, or choose one with --from."
        )
    return found[0] if found else None


def _is_labelled_text(root: Path, points: list[str], present: list[str], dataset: Dataset) -> bool:
    """Whether there are bare columns, as many as the dataset's, with its label files beside."""
    labelled = [
        name
        for name in points
        if dataset.labels_beside and str(Path(name).with_suffix(dataset.labels_beside)) in present
    ]
    return bool(labelled) and bare_width(root / labelled[0]) == len(dataset.columns)
