"""Where frames go: a file, a folder of another format, or standard output."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lidartools.core.errors import UsageError, listed, log
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.formats.export.choose import CLOUDS, Export, choose_export
from lidartools.run.threads import loading
from lidartools.sources.spooling import with_random_access
from lidartools.store import atomic
from lidartools.store.shard_files import replacing_with_shard

Totals = Counter[tuple[str, str]]

#: What to do instead of exporting the layer that a command has just made.
_INSTEAD = {
    "voxels": "Give --as-points for a point in each voxel, or write .h5.",
    "range_image": "Write .h5, which `view` draws.",
    "bev": "Write .h5, which `view` draws.",
}


@dataclass(frozen=True)
class Destination:
    """`path` None is standard output."""

    path: Path | None = None
    to: str | None = None
    compress: bool = False
    color: str | None = None
    drop_points: bool = False
    #: The layer that the writing command itself makes, which must not go unwritten.
    layer: str = ""

    @property
    def export(self) -> Export | None:
        """The foreign format, or None for our HDF5."""
        if self.path is None and self.to:
            raise UsageError(f"--to {self.to} needs -o PATH")
        return choose_export(self.path, self.to, self.color, self.compress) if self.path else None

    @property
    def is_stream(self) -> bool:
        return atomic.is_special(self.path) if self.path else not atomic.stdout_is_file()

    def check(self, inputs: list[Path]) -> None:
        """Refuse what can be refused before anything is read."""
        export = self.export
        if export is None:
            if self.color:
                raise UsageError(
                    f"--color is for {', '.join(CLOUDS)}. HDF5 keeps the colours as they are."
                )
            if self.path is None and sys.stdout.isatty():
                raise UsageError("frames are HDF5, not text. Give -o FILE, or pipe them on.")
            if self.compress and self.is_stream:
                raise UsageError("a pipe is never compressed. Give --compress with -o FILE.h5.")
        elif self.layer in _INSTEAD:
            raise UsageError(
                f"{export.format} cannot hold the {self.layer} layer. {_INSTEAD[self.layer]}"
            )
        elif self.drop_points:
            raise UsageError(
                f"{export.format} holds only points. Leave out --drop-points, or write .h5."
            )
        if self.path is not None:
            atomic.check_target(self.path, inputs, folder=bool(export and export.folder))


def write(
    source: Source, destination: Destination, threads: int | None, inputs: list[Path]
) -> Totals:
    from lidartools.store.frames import write_frames
    from lidartools.store.stream import write_stream

    totals: Totals = Counter()
    load = partial(loading, threads=threads, totals=totals)
    path, export = destination.path, destination.export
    if path is not None:
        source = source.each(partial(_spare_inputs, path, inputs, bool(export and export.folder)))
    source = source.each(_mention_dropped)
    if path is not None and export:
        if destination.layer == "sample":
            from lidartools.formats.export.sampled import sampled_points

            source = source.each(sampled_points)
        _export(with_random_access(source), export, path, threads, totals)
    elif path is None and destination.is_stream:
        # The last stage of a pipeline shows the progress of them all.
        write_stream(source, sys.stdout.fileno(), partial(load, shown=False))
    elif path is not None and destination.is_stream:
        with path.open("wb") as file:
            write_stream(source, file.fileno(), load)
    else:
        shard = source.header.shard
        with (
            replacing_with_shard(path, shard) if path else atomic.redirected_stdout() as temporary,
            load(source) as loaded,
        ):
            write_frames(loaded, temporary, destination.compress)
    return totals


def _spare_inputs(path: Path, inputs: list[Path], folder: bool, part: Source) -> Source:
    """Each part of a pipe may have come from other files."""
    atomic.check_target(path, [*inputs, *part.header.inputs], folder)
    return part


def _mention_dropped(source: Source) -> Source:
    """Name, once, what the original files hold and no column can."""
    dropped = [name for scene in source.scenes.values() for name in scene.extras.get("dropped", ())]
    if not dropped:
        return source
    log.warning(
        "not carried, as only numbers for each point are: %s", listed(dict.fromkeys(dropped), 40)
    )

    def mentioned(scene: Scene) -> Scene:
        return replace(scene, extras={k: v for k, v in scene.extras.items() if k != "dropped"})

    return source.with_scenes(mentioned)


def _export(
    source: Source, export: Export, path: Path, threads: int | None, totals: Totals
) -> None:
    from lidartools.formats.clouds.facts import SIDECAR

    def write_at(temporary: Path) -> None:
        with loading(source, threads, totals) as loaded:
            export.writer()(loaded, temporary)

    if export.folder:
        _export_folder(source, export, path, write_at)
        return
    if not source.frames:
        raise UsageError(f"there are no frames for {path}. Only .h5 and folders can hold none.")
    if export.format in CLOUDS and len(source.frames) > 1:
        raise UsageError(
            f"{path} can hold one frame, and there are {len(source.frames):,}. Select one, "
            f"or write a folder with --to {export.format} -o FOLDER."
        )
    if export.format != "csv" or atomic.is_special(path):
        with replacing_with_shard(path, source.header.shard) as temporary:
            write_at(temporary)
        return
    sidecar = path.with_name(path.name + SIDECAR)
    with atomic.preparing(path) as folder:
        folder.mkdir()
        with replacing_with_shard(path, source.header.shard) as temporary:
            write_at(folder / path.name)
            (folder / path.name).replace(temporary)
        if (folder / sidecar.name).exists():
            atomic.put_in_place(folder / sidecar.name, sidecar)
        else:
            sidecar.unlink(missing_ok=True)


def _export_folder(
    source: Source, export: Export, path: Path, write_at: Callable[[Path], None]
) -> None:
    from lidartools.formats.export.folder import FolderExport

    folder, real = FolderExport(path, export, source.header), path.resolve()
    with atomic.locked(real):
        folder.check()
    with atomic.preparing(path) as temporary:
        temporary.mkdir()
        if source.frames:
            write_at(temporary)
        manifest = folder.describe(temporary)
        atomic.flush(temporary)
        # Other shards may have arrived meanwhile, or a person may have saved a file.
        with atomic.locked(real):
            if other_shards := folder.check():
                folder.add(temporary, manifest, other_shards)
            else:
                atomic.put_in_place(temporary, real)
