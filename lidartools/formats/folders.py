"""Listing folders that hold other things too."""

import os
import re
from pathlib import Path


def is_clutter(name: str) -> bool:
    """Hidden files, and what macOS leaves in archives."""
    return name.startswith(".") or name == "__MACOSX"


def stems(folder: Path, suffix: str) -> set[str]:
    """The names, less `suffix`, of a folder's files that end in it."""
    if not folder.is_dir():
        return set()
    names = os.listdir(folder)  # noqa: PTH208 (a Path for every frame is slow)
    return {name[: -len(suffix)] for name in names if name.endswith(suffix) and name[0] != "."}


def holds(folder: Path, suffix: str) -> bool:
    if not folder.is_dir():
        return False
    with os.scandir(folder) as entries:
        return any(entry.name.endswith(suffix) and entry.name[0] != "." for entry in entries)


def subfolders(folder: Path) -> list[Path]:
    found = [path for path in folder.iterdir() if not is_clutter(path.name) and path.is_dir()]
    return sorted(found, key=lambda path: natural(path.name))


def walk(root: Path, ordered: bool = True) -> list[str]:
    """Every file below a folder, as a relative path, in natural order."""

    def fail(error: OSError) -> None:
        raise error

    found = []
    above: dict[str, tuple[str, ...]] = {str(root): ()}
    for folder, folders, names in os.walk(root, onerror=fail, followlinks=True):
        chain = (*above.pop(folder), os.path.realpath(folder))
        looping = chain[-1] in chain[:-1]
        folders[:] = [] if looping else [name for name in folders if not is_clutter(name)]
        above.update({os.path.join(folder, name): chain for name in folders})  # noqa: PTH118
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        found += [] if looping else [prefix + name for name in names if not is_clutter(name)]
    return sorted(found, key=natural) if ordered else found


_DIGITS = re.compile(r"[0-9]+")


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts frame 9 before frame 10."""
    if name.isdecimal():
        return name.zfill(24), name
    return _DIGITS.sub(lambda digits: digits[0].zfill(24), name), name
