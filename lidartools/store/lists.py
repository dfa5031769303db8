"""Lists of frames, in the form that --frames-from reads."""

from pathlib import Path

from lidartools.core.errors import DataError, UsageError, printable
from lidartools.store import atomic

#: Starts each list of a split, so that replacing their folder can never remove anything else.
_MARK = b"# made by lidartools split\n"


def as_lines(keys: list[str] | dict[str, str]) -> bytes:
    """A dict has a remark on each frame, which becomes a comment on the line below it."""
    for key in keys:
        if key.startswith("#") or [key.strip()] != key.splitlines():
            raise DataError(f"a list of frames cannot hold the name {key!r}. Rename the scene.")
    if isinstance(keys, dict):
        keys = [line for key, remark in keys.items() for line in (key, f"# {printable(remark)}")]
    return "".join(f"{line}\n" for line in keys).encode(errors="surrogateescape")


def write_list(path: Path, keys: list[str] | dict[str, str]) -> None:
    with atomic.replacing(path) as temporary:
        temporary.write_bytes(as_lines(keys))


def check_folder(folder: Path, inputs: list[Path]) -> None:
    atomic.check_target(folder, inputs, folder=True)
    for path in folder.iterdir() if folder.is_dir() else ():
        if not (path.name == ".DS_Store" or _is_list(path)):
            raise UsageError(
                f"{folder} holds {path.name}, which no split wrote, and would be replaced whole. "
                "Choose a new or empty folder."
            )


def write_lists(folder: Path, lists: dict[str, list[str]]) -> None:
    with atomic.replacing(folder) as temporary:
        temporary.mkdir()
        for name, keys in lists.items():
            (temporary / f"{name}.txt").write_bytes(_MARK + as_lines(keys))


def _is_list(path: Path) -> bool:
    if path.suffix != ".txt" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK
