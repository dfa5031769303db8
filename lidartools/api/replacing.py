"""Files that a result must not replace, though they are not known to be its inputs."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from lidartools.core.errors import DataError, UsageError
from lidartools.core.source import Header, Shard

HDF5 = (".h5", ".hdf5")
#: As each form of text says which shard it is.
_SHARD = re.compile(rb"[Ss]hard\W{1,4}(\d+)/(\d+)")


def check_not_its_data(path: Path, names: Collection[str], as_csv: Callable[[], str]) -> None:
    """A saved or piped result does not list its inputs, so judge by what the file is.

    `names` are those of its scenes and sources, and `as_csv` gives the result as CSV.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    if path.suffix.lower() in HDF5:
        is_data = _result_header(path) is None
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


def check_not_another_shard(path: Path, shard: Shard) -> None:
    if not path.is_file():
        return
    if path.suffix.lower() in HDF5:
        header = _result_header(path)
        other = header.shard if header else None
        there = (other.index, other.count) if other and other.digest == shard.digest else None
    else:
        found = _SHARD.search(path.read_bytes())
        there = (int(found[1]), int(found[2])) if found else None
    if there and there[1] == shard.count and there[0] != shard.index:
        raise UsageError(
            f"{path} holds shard {there[0]}/{there[1]}, which shard {shard.index} would replace. "
            f"Give each shard its own file, such as {path.stem}-{shard.index}.h5, and merge them."
        )


def _starts_alike(path: Path, table: str) -> bool:
    """Whether a file starts with the first heading of a CSV table."""
    heading = table.partition(",")[0].encode() + b","
    with path.open("rb") as file:
        return file.read(len(heading)) == heading


def _result_header(path: Path) -> Header | None:
    """None if the file is not one of our results."""
    from lidartools.store.file import Stored

    try:
        stored = Stored.open(path, str(path))
    except DataError:
        return None
    with stored.file:
        return None if stored.kind in ("frames", "stream") else stored.header
