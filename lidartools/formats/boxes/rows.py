"""What the readers of boxes share: checking a box's numbers, and gathering boxes into arrays."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from lidartools.core.boxes import Boxes
from lidartools.core.errors import DataError, printable
from lidartools.formats.dataset import read_text


class Row(NamedTuple):
    name: str
    track: str
    centre: Sequence[float]
    size: Sequence[float]
    #: Three angles, or whatever else its format turns a box by.
    rotation: Sequence[float]


def checked_row(
    where: str, name: Any, track: Any, centre: Iterable[Any], size: Iterable[Any],
    rotation: Iterable[Any],
) -> Row:  # fmt: skip
    """Raises TypeError or ValueError for values that are no numbers."""
    if not isinstance(name, str | int) or not str(name).strip():
        raise DataError(f"{where} has no class")
    name = " ".join(unicodedata.normalize("NFC", str(name)).split())
    if printable(name) != name:
        raise DataError(f"{where} has control characters in its class, {printable(name)}")
    (x, y, z), (length, width, height) = map(float, centre), map(float, size)
    turn = tuple(map(float, rotation))
    if not all(map(math.isfinite, (x, y, z, length, width, height, *turn))):
        raise DataError(f"{where} has a number that is not finite")
    if min(length, width, height) <= 0:
        raise DataError(f"{where} measures {length:g} x {width:g} x {height:g}, so it is no box")
    track = "" if track is None else as_whole(str(track).strip())
    return Row(name, track, (x, y, z), (length, width, height), turn)


def as_whole(text: str) -> str:
    """A table library writes a column of whole numbers as 12.0 once it has a gap."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def gathered(rows: Sequence[Row], order: str = "xyz", degrees: bool = False) -> Boxes:
    """The angles are about x, y and z, in SciPy's `order`, or are a `quaternion` w, x, y, z.

    Order xyz is the matrix Rz Ry Rx, and XYZ is Rx Ry Rz.
    """
    turns = np.array([row.rotation for row in rows])
    if not rows:
        axes = np.empty((0, 3, 3))
    elif order == "quaternion":
        axes = Rotation.from_quat(np.roll(turns, -1, axis=1)).as_matrix()
    else:
        axes = Rotation.from_euler(order, turns, degrees).as_matrix()
    return Boxes(
        [row.name for row in rows],
        [row.track for row in rows],
        np.reshape([row.centre for row in rows], (-1, 3)),
        axes,
        np.reshape([row.size for row in rows], (-1, 3)),
    )


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}") from None


def malformed(where: str, tool: str, error: Exception) -> DataError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    return DataError(f"{where} is not a box as {tool} writes them: {cause}")
