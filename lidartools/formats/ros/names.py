"""Telling bags by their names, which needs none of the libraries that read them."""

import re
from pathlib import PurePosixPath

#: The file that lists the parts of a ROS 2 bag, in their folder.
METADATA = "metadata.yaml"
_ENDINGS = (".bag", ".bag.active", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_PART = re.compile(r"(.*)_\d+\.(mcap|db3)(\.zstd)?")


def is_bag(name: str) -> bool:
    return name.lower().endswith(_ENDINGS)


def stem(name: str) -> str:
    return next((name[: -len(end)] for end in _ENDINGS if name.lower().endswith(end)), name)


def find_bags(names: list[str], root: str) -> dict[str, list[str]]:
    """The files of each bag, by its file or folder. `names` are all below the folder `root`."""
    present = set(names)
    bags: dict[str, list[str]] = {}
    for name in filter(is_bag, names):
        path = PurePosixPath(name)
        # A recorder that was killed wrote no metadata, but named the parts after their folder.
        part = _PART.fullmatch(path.name)
        named_so = part is not None and part[1] == (path.parent.name or root)
        listed = str(path.parent / METADATA) in present and ".bag" not in path.suffixes
        bags.setdefault(str(path.parent) if named_so or listed else name, []).append(name)
    return bags
