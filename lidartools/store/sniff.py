"""Telling our own files from datasets, without loading HDF5."""

from pathlib import Path

SIGNATURE = b"\x89HDF\r\n\x1a\n"


def is_ours(path: Path) -> bool:
    """Whether a path is a pipe, HDF5 or JSON, as against a dataset or a point cloud."""
    if not path.is_file():
        return not path.is_dir()
    with path.open("rb") as file:
        start = file.read(64)
    return (
        start.startswith(SIGNATURE)
        or path.suffix.lower() in (".h5", ".hdf5", ".json")
        or start.lstrip().startswith(b'{\n  "kind"')
    )
