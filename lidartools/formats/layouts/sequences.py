"""The SemanticKITTI layout: a folder per sequence, a .bin and a .label file per frame."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.content import Array, Content
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.origins import LABEL_ORIGIN
from lidartools.core.scene import Provenance
from lidartools.core.source import Header, Source
from lidartools.formats.clouds import raw
from lidartools.formats.dataset import Dataset
from lidartools.formats.folders import holds, subfolders
from lidartools.formats.layouts import rivals
from lidartools.formats.layouts.equipment import borne_out
from lidartools.formats.layouts.odometry import Odometry
from lidartools.formats.layouts.scans import Scans
from lidartools.formats.layouts.sequence_files import (
    COLUMNS,
    ORIGIN_ENDING,
    ORIGINS,
    Sequence,
    SequenceFrames,
)
from lidartools.formats.reader import Reader
from lidartools.formats.reading import Reading
from lidartools.formats.sidecars import Computed, Opener, WithMissing

_SAMPLED_SEQUENCES = 24


class Sequences(Reader):
    name = "sequences"
    looks_for = "sequences/*/velodyne/*.bin and labels/*.label"

    def recognises(self) -> bool:
        return bool(self._fitting)

    @cached_property
    def _fitting(self) -> list[tuple[Dataset, list[Path]]]:
        """Each dataset whose folders are here, with its sequences."""
        # Several datasets look in the same folders.
        is_sequence = cache(_is_sequence)
        found = [(d, _find_sequences(self.path, d, is_sequence)) for d in self.datasets]
        return [(dataset, folders) for dataset, folders in found if folders]

    def list_frames(self) -> Source:
        dataset, folders = self._fitting[0]
        candidates = [d for d, found in self._fitting if found == folders]
        assumed = ""
        if len(candidates) > 1 and (tagged := rivals.by_tags(candidates, folders)):
            candidates, (dataset, assumed) = [], tagged
        sequences = self._open_sequences(folders, dataset)
        if len(candidates) > 1:
            dataset, assumed = self._tell_apart(candidates, sequences)
        label_set, scans = self.reading.label_set, sequences[0].scans
        if label_set is not None and label_set.splits:
            dataset = replace(dataset, splits=label_set.splits)
        source = dataset.provenance(label_set, "; ".join(filter(None, [assumed, scans.assumed])))

        # A sequence is a drive already.
        self.reading.take("drive")
        frames = [
            frame
            for each in sequences
            for frame in _list_sequence(each, dataset, source, self.reading)
        ]
        lists = dataset.find_split_lists([folders[0].parent])
        if splits := dataset.listed_splits(lists):
            frames = [replace(f, split=splits.get(f.key, splits.get(f.scene.name))) for f in frames]
        inputs = [name for each in sequences for name in _inputs(each.sequence)]
        inputs += [str(path.absolute()) for path in lists.values()]
        declared = dict(scans.declared)
        if dataset.exported and any((folder / ORIGINS).is_dir() for folder in folders):
            declared[LABEL_ORIGIN.name] = LABEL_ORIGIN
        header = Header(source.label_set, scans.double, columns=declared, inputs=(*inputs,))
        return borne_out(Source(header, frames), dataset, self.reading)

    def _open_sequences(self, folders: list[Path], dataset: Dataset) -> list[SequenceFrames]:
        only = self.path.stem if self.path.is_file() else None
        sequences = [Sequence(folder, dataset, only) for folder in folders]
        first = chain.from_iterable(sequence.witnesses() for sequence in sequences)
        scans = Scans(first, raw.KITTI, dataset, self.reading)
        if scans.unusual:
            # Labels in files of their own come before a column that is called so.
            labelled = any("labels" in sequence.names for sequence in sequences)
            own = {"label": "none", "instance": "none"} if labelled else self.reading.take_fields()
            scans.assign_roles({**dataset.fields, **own})
        label_type = self.reading.stated.get("label_type") or dataset.label_type
        opened = [SequenceFrames(each, scans, label_type, dataset.exported) for each in sequences]
        if "label_type" in self.reading.stated and any(_has_type(s, label_type) for s in opened):
            self.reading.take("label_type")
        return opened

    def _tell_apart(
        self, candidates: list[Dataset], sequences: list[SequenceFrames]
    ) -> tuple[Dataset, str]:
        if self.reading.label_set is not None:
            return rivals.by_label_set(candidates, self.reading.label_set)
        ids: Counter[int] = Counter()
        for labels in _first_values(sequences[:_SAMPLED_SEQUENCES], "labels", "raw_label"):
            counts = np.bincount(labels if labels.min(initial=0) >= 0 else labels[labels >= 0])
            ids.update({int(i): int(counts[i]) for i in np.flatnonzero(counts)})

        if sequences[0].scans.unusual and not any("labels" in s.sequence.names for s in sequences):
            return Dataset.unknown(self.path, self.name), ""

        def intensity() -> Array:
            known = "intensity" in sequences[0].scans.columns and not self.reading.intensity_scale
            first = islice(_first_values(sequences, "scans", "intensity"), 1 if known else 0)
            return next(first, np.zeros(0))

        return rivals.by_ids(candidates, sequences[0].sequence.folder.parent, ids, intensity)


def _is_sequence(folder: Path, scans: str, labels: str) -> bool:
    return holds(folder / scans, ".bin") or holds(folder / labels, ".label")


def _find_sequences(
    path: Path, dataset: Dataset, is_sequence: Callable[[Path, str, str], bool]
) -> list[Path]:
    """The sequences at or below a folder, as downloads unpack, or the one that holds a file."""
    kinds = (dataset.folders["scans"], dataset.folders["labels"])
    named = path.absolute() if path.name not in ("", "..") else path.resolve()
    if path.is_file():
        inside = (named.parent.name, named.suffix) in zip(kinds, (".bin", ".label"), strict=True)
        return [named.parent.parent] if inside else []
    if named.name in kinds and is_sequence(named.parent, *kinds):
        return [named.parent]
    if is_sequence(path, *kinds):
        return [named]
    for root in ("sequences", "dataset/sequences", dataset.parent, "."):
        if root and (path / root).is_dir():
            found = [folder for folder in subfolders(path / root) if is_sequence(folder, *kinds)]
            if found:
                return found
    return []


def _first_values(sequences: list[SequenceFrames], kind: str, column: str) -> Iterator[Array]:
    """One column of each sequence's first frame. A damaged one gets its error when it is read."""
    for each in sequences:
        names = each.sequence.names
        if first := next((n for n in each.sequence.frames if n in names.get(kind, ())), None):
            kinds = tuple(k for k in ("scans", "labels") if first in names.get(k, ()))
            with suppress(DataError, OSError):
                yield next(each.open(kinds, first).blocks({column}))[column]


def _has_type(opened: SequenceFrames, label_type: str) -> bool:
    """Whether any of a sequence's labels or predictions are read as that type."""
    sequence = opened.sequence
    for kind in ("labels", "predictions"):
        for name in sorted(sequence.names.get(kind, set()).intersection(sequence.frames)):
            try:
                if opened.open((*sequence.needed, kind), name).type_of(kind) == label_type:
                    return True
            except (DataError, OSError):
                # Reading the frame will say what does not fit.
                return True
    return False


def _list_sequence(
    opened: SequenceFrames, dataset: Dataset, source: Provenance, reading: Reading
) -> Iterator[Frame]:
    sequence, scans, posed = opened.sequence, opened.scans, "poses" in reading.stated
    odometry = Odometry(sequence.folder, partial(_frames_spanned, sequence.folder, dataset), posed)
    extras: dict[str, Any] = {**odometry.extras(), "fields": dict(scans.fields)}
    for kind in sequence.names.keys() & {"labels", "predictions"}:
        extras["fields"][COLUMNS[kind][0]] = f"{dataset.folders[kind]}/"
    extras["fields"] = dict(sorted(extras["fields"].items()))
    scene = dataset.make_scene(sequence.folder.name, source, extras=extras)
    if not scans.record.scan and dataset.presumed:
        scene = replace(scene, scan=False, sensor=None)

    @cache
    def contents(labelled: bool, predicted: bool) -> tuple[tuple[str, ...], frozenset[str]]:
        """The kinds of file that a frame has, and their columns."""
        kinds = tuple(kind for kind in sequence.needed if labelled or kind != "labels")
        kinds += ("predictions",) if predicted else ()
        return kinds, frozenset(name for k in kinds for name in COLUMNS.get(k, scans.columns))

    unlabelled: set[str] = set()
    if reading.partly_labelled:
        unlabelled = sequence.names.get("scans", set()) - sequence.names.get("labels", set())
    predicted = sequence.names.get("predictions", set())
    whole = set.intersection(
        *(sequence.names[k] | (unlabelled if k == "labels" else set()) for k in sequence.needed)
    )
    listings = _exported_files(sequence, dataset, "missing/*.rows")
    origins = _exported_files(sequence, dataset, f"{ORIGINS}/*{ORIGIN_ENDING}")
    for name in sequence.frames:
        kinds, columns = contents(name not in unlabelled, name in predicted)
        opener: Opener = partial(opened.open, kinds, name)
        if name in listings:
            opener = partial(_with_missing, opener, listings[name])
        if name in origins and "labels" in kinds:
            read = partial(np.fromfile, origins[name], np.uint8)
            sidecar = Computed(origins[name], LABEL_ORIGIN.name, read)
            opener = sidecar.joining(opener, sequence.file("labels", name))
            columns |= sidecar.columns
        yield Frame(
            scene,
            name,
            columns,
            opener,
            partial(odometry.place, name),
            fault="" if name in whole else sequence.orphan(name),
            doubts=partial(opened.doubts, name),
        )


def _exported_files(sequence: Sequence, dataset: Dataset, pattern: str) -> dict[str, Path]:
    """Files that only our exports have, by the names of their frames."""
    return {path.stem: path for path in sequence.folder.glob(pattern)} if dataset.exported else {}


def _with_missing(opener: Opener, listing: Path) -> Content:
    return WithMissing(opener(), listing)


def _frames_spanned(folder: Path, dataset: Dataset) -> int:
    """One more than the highest frame number."""
    names = Sequence(folder, dataset).frames
    return max((int(name) + 1 for name in names if name.isdecimal()), default=0)


def _inputs(sequence: Sequence) -> list[str]:
    folder = sequence.folder.absolute()
    kinds = [f"{sequence.places[kind].absolute()}/" for kind in sequence.names]
    return kinds + [str(folder / name) for name in Odometry.FILES if (folder / name).exists()]
