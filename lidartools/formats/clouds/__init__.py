"""Point-cloud files. Each module opens one format as named fields, read in pieces."""

import importlib
from pathlib import Path

from lidartools.core.errors import DataError
from lidartools.formats.binary import checked_size
from lidartools.formats.clouds.cloud import CloudFile

#: The module for each ending.
SUFFIXES = {
    ".las": "las", ".laz": "las", ".ply": "ply", ".pcd": "pcd", ".e57": "e57",
    ".txt": "text", ".csv": "text", ".tsv": "text", ".xyz": "text", ".pts": "text", ".asc": "text",
    ".xyz_label_conf": "text", ".npy": "arrays", ".npz": "arrays", ".bin": "raw",
}  # fmt: skip
#: The module for each name that --from takes.
FORMATS = {name: SUFFIXES[f".{name}"] for name in "las laz ply pcd e57 csv npy npz bin".split()}  # noqa: SIM905
FORMATS["text"] = "text"


def reads(name: str, format: str | None) -> bool:
    module = SUFFIXES.get(Path(name).suffix.lower())
    return module is not None and module == FORMATS.get(format or "", module)


def open_clouds(path: Path, columns: tuple[str, ...], format: str | None) -> list[CloudFile]:
    module = FORMATS.get(format or "") or SUFFIXES.get(path.suffix.lower())
    if module is None:
        raise DataError(
            f"{path}: cannot tell the format from its ending. "
            f"Say it with --from: {', '.join(FORMATS)}."
        )
    checked_size(path)
    return importlib.import_module(f"{__name__}.{module}").open_clouds(path, columns)
