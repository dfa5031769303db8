"""Which export a request means, and whether it is a file or a folder."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lidartools.core.errors import UsageError
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.formats.export import clouds, kitti, las, submissions
from lidartools.formats.export.common import Ids, mention_lost, safe_path
from lidartools.formats.export.fields import CARRIED, read_fields

CLOUDS = ("las", "laz", "ply", "pcd", "npz", "csv")
SUBMISSIONS = {
    "semantickitti-submission": submissions.semantickitti,
    "nuscenes-submission": submissions.nuscenes,
}
FORMATS = ("semantickitti", *CLOUDS, *SUBMISSIONS)

Writer = Callable[[Source, Path], None]


def choose_writer(
    format: str, target: Path, source: Source, color: str | None
) -> tuple[Writer, bool]:
    """The writer, and whether it fills a folder."""
    suffix = target.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise UsageError(f"--to is one of {', '.join(FORMATS)}")
    if suffix in (*CLOUDS, "h5") and suffix != format:
        raise UsageError(f"{target} does not end as --to {format} does. Choose another name.")
    if format in SUBMISSIONS:
        save = submissions.write_zip if suffix == "zip" else submissions.write_folder
        return lambda frames, path: save(SUBMISSIONS[format](frames), path), suffix != "zip"
    if format == "semantickitti":
        return kitti.write, True
    if suffix == format and len(source.frames) > 1:
        raise UsageError(
            f"{target} can hold one frame, and there are {len(source.frames):,}. Select one, "
            f"or write a folder with --to {format} -o FOLDER."
        )
    return partial(_write_clouds, format, color, suffix != format), suffix != format


def _write_clouds(
    format: str, color: str | None, folder: bool, source: Source, target: Path
) -> None:
    ids = Ids(source)
    posed = any(frame.place().pose is not None for frame in source.frames)
    scenes, is_las = source.scenes.values(), format in ("las", "laz")
    lost = ["poses"] * posed + ["the CRS"] * any(scene.crs and not is_las for scene in scenes)
    if any(
        s.units != (1, 1, 1) and not (is_las and s.extras.get("las_projection")) for s in scenes
    ):
        lost.append("the unit of the coordinates, which is not the metre")
    mention_lost(source, CARRIED, format.upper(), lost)
    sizes = Counter(frame.scene.name for frame in source.frames)
    for frame in source.frames:
        name = frame.scene.name if sizes[frame.scene.name] == 1 and frame.name == "0" else frame.key
        _write_cloud(
            frame, safe_path(target, name, f".{format}") if folder else target, format, ids, color
        )


def _write_cloud(frame: Frame, path: Path, format: str, ids: Ids, color: str | None) -> None:
    if format in ("las", "laz"):
        las.write(
            read_fields(frame, ids, color, deep=True),
            path,
            frame.scene,
            ids.label_set,
            format == "laz",
        )
    else:
        getattr(clouds, f"write_{format}")(read_fields(frame, ids, color), path)
