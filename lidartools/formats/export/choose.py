"""Which export a request means, and whether it is a file or a folder."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lidartools.core.errors import UsageError, require
from lidartools.core.source import Source
from lidartools.formats.clouds import SUFFIXES
from lidartools.formats.gis import geotiff

CLOUDS = ("las", "laz", "ply", "pcd", "npz", "csv")
SUBMISSIONS = ("semantickitti-submission", "nuscenes-submission")
LAYOUTS = ("semantickitti", "pointcept")
FORMATS = (*LAYOUTS, *CLOUDS, *SUBMISSIONS)

_HDF5 = (".h5", ".hdf5", ".hdf", ".he5")
#: No ending at all, or the tail of a number, as in `voxels-0.5` or `voxels-0.5m`.
_NO_ENDING = re.compile(r"(\.[0-9]+(m|cm|mm)?)?")
#: A folder may be called `run.v2`, but not what would pass for a file.
_OF_FILES = (
    *SUFFIXES, *_HDF5, ".zip", ".tar", ".gz", ".tgz", ".json", ".yaml", ".html", ".pdf", ".svg",
    ".png", ".jpg", ".tif", ".tiff", ".obj", ".label", ".labels", ".parquet",
)  # fmt: skip

Writer = Callable[[Source, Path], None]


@dataclass(frozen=True)
class Export:
    format: str
    folder: bool
    color: str | None = None
    compress: bool = False

    def writer(self) -> Writer:
        """It gets frames that open once each, in order."""
        from lidartools.formats.export import kitti, pointcept, submissions

        if self.format == "semantickitti":
            return kitti.write
        if self.format == "pointcept":
            return pointcept.write
        if self.format in CLOUDS:
            return partial(_write_clouds, self)
        is_nuscenes = self.format == "nuscenes-submission"
        files = submissions.nuscenes if is_nuscenes else submissions.semantickitti
        save = submissions.write_folder if self.folder else submissions.write_zip
        return lambda source, path: save(files(source), path)


def choose_export(path: Path, to: str | None, color: str | None, compress: bool) -> Export | None:
    """What `to`, or else the path's ending, asks for. None stands for our HDF5."""
    ending = path.suffix.lower()
    if to is None and (ending in _HDF5 or _NO_ENDING.fullmatch(ending)):
        return None
    if to is None and ending in geotiff.ENDINGS:
        raise UsageError(f"{path}: a GeoTIFF of frames is made by `lidartools project-bev`")
    if to is None and ending[1:] not in CLOUDS:
        raise UsageError(
            f"frames cannot be written as {ending}. End the name in .h5, or in one of "
            f".{', .'.join(CLOUDS)}, or see `convert --to`."
        )
    format = to or ending[1:]
    if format not in FORMATS:
        raise UsageError(f"--to is one of {', '.join(FORMATS)}")
    own = ".zip" if format in SUBMISSIONS else f".{format}"
    is_file = ending == own and format not in LAYOUTS
    if not is_file and ending in _OF_FILES:
        raise UsageError(f"{path} does not end as --to {format} does. Choose another name.")
    if path.name.lower().endswith((".copc.laz", ".copc.las")):
        raise UsageError(f"{path} would have no COPC index. Leave `.copc` out of its name.")
    if color and format not in CLOUDS:
        raise UsageError(f"--to {format} holds no colours, so leave out --color")
    if compress and format not in ("laz", "npz") and ending != ".zip":
        raise UsageError(
            f"--compress is for .h5 and .npz, not {format}. Leave it out, or use .laz."
        )
    return Export(format, not is_file, color, compress or format == "laz")


def _write_clouds(export: Export, source: Source, target: Path) -> None:
    from lidartools.formats.export.common import Ids, layers_of, mention_lost, safe_path
    from lidartools.formats.export.fields import FrameFields, Target

    write, ids, lost = _cloud_writer(export.format), Ids(source), layers_of(source)
    sizes = Counter(frame.scene.name for frame in source.frames)
    for frame in source.frames:
        alone = sizes[frame.scene.name] == 1 and frame.name == "0"
        name = frame.scene.name if alone else frame.key
        path = safe_path(target, name, f".{export.format}") if export.folder else target
        settings = Target(frame.scene, ids, lost, export.color, export.compress)
        write(FrameFields(frame, source.header, settings), path, settings)
    mention_lost(export.format.upper(), lost)


def _cloud_writer(format: str) -> Callable[..., None]:
    if format in ("las", "laz"):
        for module in ("laspy", "lazrs", "pyproj"):
            require(module, "formats", "writing LAS")
        from lidartools.formats.export import las

        return las.write
    from lidartools.formats.export import clouds

    writers = {"ply": clouds.write_ply, "pcd": clouds.write_pcd, "npz": clouds.write_npz}
    return writers.get(format, clouds.write_csv)
