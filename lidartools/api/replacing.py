"""Files that a result must not replace, since they may be the inputs of a loaded one."""

from collections.abc import Callable, Collection
from pathlib import Path

from lidartools.core.errors import DataError, UsageError

HDF5 = (".h5", ".hdf5")


def check_not_its_data(path: Path, names: Collection[str], as_csv: Callable[[], str]) -> None:
    """A saved or piped result does not list its inputs, so judge by what the file is.

    `names` are those of its scenes and sources, and `as_csv` gives the result as CSV.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    if path.suffix.lower() in HDF5:
        is_data = not _is_result(path)
    elif path.suffix.lower() == ".csv":
        named = any(name.rpartition("/")[2] in (path.stem, path.resolve().stem) for name in names)
        is_data = named and not _starts_alike(path, as_csv())
    else:
        return
    if is_data:
        raise UsageError(
            f"{path} is not an older result, and may be an input that this one was made from. "
            "Choose another output."
        )


def _starts_alike(path: Path, table: str) -> bool:
    """Whether a file starts with the first heading of a CSV table."""
    heading = table.partition(",")[0].encode() + b","
    with path.open("rb") as file:
        return file.read(len(heading)) == heading


def _is_result(path: Path) -> bool:
    from lidartools.store.file import Stored

    try:
        stored = Stored.open(path, str(path))
    except DataError:
        return False
    with stored.file:
        return stored.kind not in ("frames", "stream")
