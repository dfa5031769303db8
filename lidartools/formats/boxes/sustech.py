"""SUSTechPOINTS' boxes: a JSON file for each frame."""

from pathlib import Path
from typing import Any

from lidartools.core.boxes import Boxes
from lidartools.formats.boxes.rows import checked_row, gathered, malformed


def objects_in(document: Any) -> list[Any] | None:
    """None for another tool's file. Later versions wrap the list."""
    objects = document.get("objs") if isinstance(document, dict) else document
    return objects if isinstance(objects, list) else None


def read_boxes(path: Path, objects: list[Any]) -> Boxes:
    rows = []
    for number, entry in enumerate(objects, 1):
        where = f"{path}, object {number}"
        try:
            parts = [entry["psr"][part] for part in ("position", "scale", "rotation")]
            values = [[part[axis] for axis in "xyz"] for part in parts]
            rows.append(checked_row(where, entry["obj_type"], entry.get("obj_id"), *values))
        except (KeyError, TypeError, ValueError) as error:
            raise malformed(where, "SUSTechPOINTS", error) from None
    # It turns a box about z first, then y, then x.
    return gathered(rows, "XYZ")
