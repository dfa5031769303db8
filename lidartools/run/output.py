"""Where frames go: a file, a folder of another format, or standard output."""

import os
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from lidartools.core.errors import UsageError, listed, log
from lidartools.core.source import Source
from lidartools.formats import clouds
from lidartools.formats.folders import walk
from lidartools.run.threads import loading
from lidartools.sources.spooling import with_random_access
from lidartools.store import atomic

#: Lists what an exported folder holds, so that replacing it can never remove anything else.
MANIFEST = ".lidartools-export"

Totals = Counter[tuple[str, str]]


@dataclass(frozen=True)
class Destination:
    """`path` None is standard output."""

    path: Path | None = None
    to: str | None = None
    compress: bool = False
    color: str | None = None

    @property
    def format(self) -> str | None:
        """The foreign format, or None for our HDF5."""
        from lidartools.formats.export.choose import CLOUDS

        suffix = self.path.suffix.lower() if self.path else ""
        if (
            self.to is None
            and suffix[1:] not in CLOUDS
            and suffix in (*clouds.SUFFIXES, *_NOT_FRAMES)
        ):
            raise UsageError(f"frames cannot be written as {suffix}. Use .h5, or `convert --to`.")
        format = self.to or (suffix[1:] if suffix[1:] in CLOUDS else None)
        if format and self.path is None:
            raise UsageError(f"--to {format} needs -o PATH")
        return format

    def check(self, inputs: list[Path]) -> None:
        """Refuse what can be refused before anything is read."""
        if self.format is None and self.path is not None:
            atomic.check_target(self.path, inputs)
        elif self.path is None and sys.stdout.isatty():
            raise UsageError("frames are HDF5, not text. Give -o FILE, or pipe them on.")


_NOT_FRAMES = (".label", ".labels", ".zip", ".json", ".png", ".html")


def write(
    source: Source, destination: Destination, threads: int | None, inputs: list[Path]
) -> Totals:
    from lidartools.store.frames import write_frames
    from lidartools.store.stream import write_stream

    totals: Totals = Counter()
    path, format = destination.path, destination.format
    if path is not None and format is None:
        atomic.check_target(path, source.header.inputs)
    source = source.each(_mention_dropped)
    if path is not None and format:
        _export(with_random_access(source), destination, format, path, threads, inputs)
    elif path is None and not atomic.stdout_is_file():
        # The last stage of a pipeline shows the progress of them all.
        with loading(source, threads, totals, shown=False) as loaded:
            write_stream(loaded, sys.stdout.fileno())
    elif path is not None and atomic.is_special(path):
        with loading(source, threads, totals) as loaded, path.open("wb") as file:
            write_stream(loaded, file.fileno())
    else:
        with (
            atomic.replacing(path) if path else atomic.redirected_stdout() as temporary,
            loading(source, threads, totals) as loaded,
        ):
            write_frames(loaded, temporary, destination.compress)
    return totals


def _mention_dropped(source: Source) -> Source:
    """Name, once, the fields of the original files that no column holds."""
    scenes = source.scenes
    dropped = dict.fromkeys(
        name for scene in scenes.values() for name in scene.extras.get("dropped", ())
    )
    if not dropped:
        return source
    log.warning("fields that are not carried: %s", listed(dropped, 40))
    for name, scene in scenes.items():
        scenes[name] = replace(
            scene, extras={k: v for k, v in scene.extras.items() if k != "dropped"}
        )
    return replace(source, frames=[replace(f, scene=scenes[f.scene.name]) for f in source.frames])


def _export(
    source: Source,
    destination: Destination,
    format: str,
    path: Path,
    threads: int | None,
    inputs: list[Path],
) -> None:
    from lidartools.formats.export.choose import choose_writer

    if not source.frames:
        raise UsageError("this shard is empty, and only HDF5 can hold no frames")
    writer, folder = choose_writer(format, path, source, destination.color)
    atomic.check_target(path, [*inputs, *source.header.inputs], folder)
    if folder and path.is_dir():
        _check_replaceable(path)
    with atomic.replacing(path) as temporary, loading(source, threads, Counter()) as loaded:
        if folder:
            temporary.mkdir()
        writer(loaded, temporary)
        if folder:
            (temporary / MANIFEST).write_bytes(b"\0".join(map(os.fsencode, walk(temporary))))


def _check_replaceable(folder: Path) -> None:
    manifest = folder / MANIFEST
    ours = (
        set(map(os.fsdecode, manifest.read_bytes().split(b"\0"))) if manifest.is_file() else set()
    )
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if (
            (path.is_symlink() or not path.is_dir())
            and name not in ours
            and path.name not in (MANIFEST, ".DS_Store")
        ):
            raise UsageError(
                f"{folder} holds {name}, which no export wrote, and would be replaced whole. "
                "Choose a new or empty folder."
            )
