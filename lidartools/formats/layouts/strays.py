"""Files that end as clouds do and are something else: notes, poses, labels, colours or normals."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from lidartools.core.content import length
from lidartools.formats import bare_values
from lidartools.formats.clouds.cloud import CloudFile
from lidartools.formats.clouds.fields import names_axes

_NOTES = re.compile(r"((readme|licen[cs]e).*|poses|calib|times)\.txt", re.IGNORECASE)
_NAMED_OTHERWISE = re.compile(
    r"(?:^|[-_. ])(colou?rs?|rgb|normals?|labels?|segment\d*|masks?)$", re.IGNORECASE
)
_BARE = (".npy", ".txt", ".csv", ".tsv", ".asc")
#: Fewer rows than this may be typed by hand, and show nothing unless their file's name does.
_FEW = 32


def is_note(name: str) -> bool:
    """Text that recordings come with, whose lines of numbers are no points."""
    return bool(_NOTES.fullmatch(name.rpartition("/")[2]))


def is_prose(path: Path) -> bool:
    """Whether a file that gave no points is a text to read, and so not data that is lost."""
    if path.suffix.lower() != ".txt":
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        words = re.findall(r"[^\W\d_]+", file.read(4096))
    return any(len(word) > 3 for word in words) and not names_axes(words)


def find_strays(clouds: dict[str, CloudFile]) -> dict[str, str]:
    """Why some of a listing's files of unnamed columns are no clouds.

    A sphere's points have length 1 too, so the values count only if the file's name agrees, or
    if a cloud of as many points lies beside it.
    """
    bare = {name: cloud for name, cloud in clouds.items() if _is_bare(cloud)}
    folders = Counter(cloud.path.parent for cloud in clouds.values())
    suspects = {
        name: why
        for name, cloud in bare.items()
        if (_is_named_otherwise(cloud) or folders[cloud.path.parent] > 1)
        and (why := _why_not_points(cloud))
    }
    places = {bare[name].path.parent for name in suspects if not _is_named_otherwise(bare[name])}
    sizes = {
        (cloud.path.parent, _count(cloud))
        for name, cloud in clouds.items()
        if name not in suspects and cloud.path.parent in places
    }
    return {
        name: f"{bare[name].path} holds {why}. If it does hold points, give --columns x,y,z."
        for name, why in suspects.items()
        if _is_named_otherwise(bare[name]) or (bare[name].path.parent, _count(bare[name])) in sizes
    }


def _is_bare(cloud: CloudFile) -> bool:
    unnamed = list(cloud.fields) == ["x", "y", "z"] and not cloud.names_own_fields
    return unnamed and cloud.path.suffix.lower() in _BARE


def _is_named_otherwise(cloud: CloudFile) -> bool:
    return any(map(_NAMED_OTHERWISE.search, (cloud.path.stem, cloud.path.parent.name)))


def _why_not_points(cloud: CloudFile) -> str:
    axes = list(cloud.fields)
    if cloud.sample is None or any(dtype.kind not in "iuf" for dtype in cloud.fields.values()):
        return ""
    rows = np.column_stack(list(cloud.sample(axes).values())).astype(np.float64)
    if len(rows) < _FEW and not _NAMED_OTHERWISE.search(cloud.path.stem):
        return ""
    if re.search("colou?rs?$", cloud.path.stem) and ((rows >= 0) & (rows <= 1)).all():
        return "numbers from 0 to 1, as colours are"
    return bare_values.why_not_points(rows)


def _count(cloud: CloudFile) -> int:
    """Text knows only how many rows it has room for."""
    if cloud.path.suffix.lower() not in (*_BARE[1:], ".xyz", ".pts"):
        return cloud.bound
    return sum(map(length, cloud.read({next(iter(cloud.fields)): "anything"})))
