"""nuScenes' boxes: one table for all frames, in the world's coordinates."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from sys import intern
from typing import Any

import numpy as np

from lidartools.core.boxes import Drawing
from lidartools.formats.boxes.rows import Row, checked_row, gathered, malformed
from lidartools.formats.folders import subfolders
from lidartools.formats.layouts.companions import stem_of
from lidartools.formats.layouts.nuscenes_tables import Tables

TABLE = "sample_annotation.json"


def table_folders(path: Path) -> list[Path]:
    """The versions at or just below a path. The mini set repeats scenes of the full one."""
    if not path.is_dir():
        return [path.parent] if path.name == TABLE else []
    found = [folder for folder in (path, *subfolders(path)) if (folder / TABLE).is_file()]
    full = any(folder.name.endswith("trainval") for folder in found)
    return [folder for folder in found if not (full and folder.name.endswith("mini"))]


def read_drawings(folder: Path, channel: str) -> Iterator[Drawing]:
    """One for each key frame of the LiDAR, in its own coordinates."""
    tables = Tables(folder, channel)
    samples = _rows_by_sample(tables)
    for scene, scans in tables.by_scene().items() if samples else ():
        for scan in scans:
            in_world = gathered(samples[scan["sample_token"]], "quaternion")
            pose = tables.place(scan).pose
            assert pose is not None
            yield Drawing(
                in_world.moved(np.linalg.inv(pose)),
                folder / TABLE,
                stem_of(Path(scan["filename"]).name),
                (scene,),
                scan["token"],
                named_by_file=False,
            )


def _rows_by_sample(tables: Tables) -> dict[str, list[Row]]:
    categories, instances = tables.table("category"), tables.table("instance")
    samples: dict[str, list[Row]] = defaultdict(list)

    def take(entry: dict[str, Any]) -> bool:
        """Keeps a short row in place of the entry, of which the full table has 1.2 million."""
        where = f"{tables.folder / TABLE}, row {entry['token']}"
        try:
            track = intern(entry["instance_token"])
            name = categories[instances[track]["category_token"]]["name"]
            width, length, height = entry["size"]
            size = length, width, height
            row = checked_row(where, name, track, entry["translation"], size, entry["rotation"])
            if len(row.rotation) != 4 or not any(row.rotation):
                raise ValueError("its rotation is no quaternion")
            samples[entry["sample_token"]].append(row)
        except (KeyError, TypeError, ValueError) as error:
            raise malformed(where, "nuScenes", error) from None
        return False

    tables.table("sample_annotation", take)
    return samples
