"""Choosing the reader for a folder or file."""

import importlib
from dataclasses import replace
from pathlib import Path

from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.source import Source
from lidartools.formats import clouds
from lidartools.formats.dataset import OWN_DEFINITION, Dataset, built_in_datasets, load_dataset
from lidartools.formats.reader import Reader
from lidartools.formats.reading import Reading

#: Each reader's class, by its name, which is that of its module in `layouts`. They load one by one,
#: and the first that recognises a path reads it. `Files` recognises all but bags.
READERS = {
    "sequences": "Sequences",
    "nuscenes": "NuScenes",
    "rooms": "Rooms",
    "pointcept": "Pointcept",
    "files": "Files",
    "bags": "Bags",
}


def open_foreign(path: Path, reading: Reading) -> Source:
    """List a dataset folder, a point-cloud file or a folder of them. Labels stay raw."""
    named = reading.take("format")
    stated = _named_dataset(named, path) if named else _own_dataset(path)
    readers = _candidates(path, stated, named in clouds.FORMATS)
    for kind in map(_load, readers):
        reader = kind(path, reading, _laid_out(stated, kind))
        if reader.recognises() and (source := reader.list_frames()).frames:
            if poses := reading.take("poses"):
                from lidartools.formats.pose_files import with_poses

                source = with_poses(source, path, Path(poses))
            return _also_reading(source, stated.inputs if stated else ())
    raise DataError(
        f"{path}: found no {stated.title + ' ' if stated else ''}frames. "
        f"Looked for {'; '.join(_load(name).looks_for for name in readers)}."
    )


def _load(name: str) -> type[Reader]:
    return getattr(importlib.import_module(f"lidartools.formats.layouts.{name}"), READERS[name])


def _laid_out(stated: Dataset | None, reader: type[Reader]) -> Dataset | None:
    return replace(stated, layout=reader.name) if stated and not stated.layout else stated


def _also_reading(source: Source, paths: tuple[str, ...]) -> Source:
    return source.each(lambda part: part.with_header(inputs=(*part.header.inputs, *paths)))


def _candidates(path: Path, stated: Dataset | None, file_format: bool) -> list[str]:
    if stated is None or not stated.layout:
        return ["files"] if file_format else list(READERS)
    if stated.layout not in READERS:
        raise DataError(
            f"{stated.inputs[0]}: layout: {stated.layout!r} is not one of {listed(READERS)}"
        )
    # One file may have been taken out of its dataset's folders.
    return (
        [stated.layout, "files"] if path.is_file() and stated.layout != "files" else [stated.layout]
    )


def _named_dataset(name: str, path: Path) -> Dataset | None:
    """What --from names: a file format, a dataset, or a layout that holds no known dataset."""
    if name in clouds.FORMATS:
        return None
    layouts = READERS.keys() - {d.name for d in built_in_datasets()}
    if name in layouts:
        return Dataset.unknown(path, layout=name)
    try:
        return load_dataset(name)
    except UsageError as error:
        raise UsageError(
            f"{error}; the layouts are {', '.join(sorted(layouts))}; "
            f"the file formats are {', '.join(clouds.FORMATS)}"
        ) from None


def _own_dataset(path: Path) -> Dataset | None:
    here = path.resolve()
    # Above a sequence too, so that one sequence of an export reads like the whole.
    folders = [here, *(p.parent for p in [here, *here.parents[:3]] if p.name == "sequences")]
    own = [folder / OWN_DEFINITION for folder in folders if (folder / OWN_DEFINITION).is_file()]
    return load_dataset(own[0]) if own else None
