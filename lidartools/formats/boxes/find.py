"""From the path that the user gives to the boxes below it, whichever tool wrote them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lidartools.core.boxes import Drawing
from lidartools.core.errors import DataError
from lidartools.formats.boxes import kitti, labelcloud, nuscenes, sustech, table
from lidartools.formats.boxes.rows import read_json
from lidartools.formats.folders import walk
from lidartools.formats.layouts.companions import stem_of
from lidartools.formats.layouts.strays import is_note

#: Where the tools keep their boxes, and their clouds.
BOX_FOLDERS = frozenset({"label", "labels", "label_2", "label_02"})
CLOUD_FOLDERS = frozenset({"lidar", "velodyne", "pointclouds"})
_SUFFIXES = (".txt", ".json", ".csv")
_FORMS = "KITTI's .txt, SUSTechPOINTS' or labelCloud's .json, nuScenes' tables or a .csv"


def read_drawings(path: Path, channel: str = "") -> tuple[list[Drawing], list[Path]]:
    """The boxes, and every file that was read for them."""
    if not path.exists():
        raise DataError(f"{path} does not exist")
    if versions := nuscenes.table_folders(path):
        drawings = [d for folder in versions for d in nuscenes.read_drawings(folder, channel)]
        return drawings, [file for folder in versions for file in folder.glob("*.json")]
    root = path if path.is_dir() else path.parent
    folders: dict[Path, list[Path]] = defaultdict(list)
    for name in _box_files(root) if path.is_dir() else [Path(path.name)]:
        folders[name.parent].append(root / name)
    if not folders:
        raise DataError(f"{path} holds no files of boxes, which are {_FORMS}")
    drawings, read = [], []
    for folder, files in folders.items():
        drawings += _read_folder(root / folder, files, folder.parts, path.is_dir())
        texts = [file for file in files if file.suffix.lower() == ".txt"]
        calibrations = map(kitti.calibration_of, texts)
        read += [*files, *filter(None, calibrations), root / folder / labelcloud.SETTINGS]
    return drawings, [file for file in dict.fromkeys(read) if file.is_file()]


def _box_files(root: Path) -> list[Path]:
    """Those in the tools' own folders for boxes, if there are any, and otherwise all."""
    names = [
        name
        for name in map(Path, walk(root))
        if name.suffix.lower() in _SUFFIXES
        and not (name.name == labelcloud.SETTINGS or is_note(name.name) or "calib" in name.parts)
    ]
    return [name for name in names if BOX_FOLDERS.intersection(name.parts)] or names


def _read_folder(
    folder: Path, files: list[Path], above: tuple[str, ...], in_folder: bool
) -> Iterator[Drawing]:
    stated_format = labelcloud.stated_format(folder)
    of_labelcloud: dict[Path, list[Any]] = {}
    for file in files:
        suffix, stem = file.suffix.lower(), stem_of(file.name)
        if suffix == ".csv":
            yield from table.read_drawings(file, above, in_folder or stem.isdecimal())
        elif suffix == ".txt":
            for frame, boxes in kitti.read_boxes(file, stated_format).items():
                if frame is None:
                    yield Drawing(boxes, file, stem, above)
                else:
                    yield Drawing(boxes, file, frame, (*above, stem), named_by_file=False)
        else:
            document = read_json(file) if suffix == ".json" else None
            if (objects := labelcloud.objects_in(document)) is not None:
                of_labelcloud[file] = objects
            elif (objects := sustech.objects_in(document)) is not None:
                yield Drawing(sustech.read_boxes(file, objects), file, stem, above)
            else:
                raise DataError(
                    f"{file} is not a file of boxes, which are {_FORMS}. Give --boxes such a file, "
                    "or a folder of nothing else."
                )
    for file, boxes in labelcloud.read_folder(folder, of_labelcloud).items():
        yield Drawing(boxes, file, stem_of(file.name), above)
