"""Putting an exported folder in place, without losing anything that was there."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from lidartools.core.errors import UsageError, log
from lidartools.core.source import Header
from lidartools.formats.export import kitti_shards
from lidartools.formats.export.choose import Export
from lidartools.formats.folders import walk

#: Lists what an exported folder holds, so that replacing it can never remove anything else.
MANIFEST = ".lidartools-export"

_ELSEWHERE = "Choose a new or empty folder."
_SHARD_ADVICE = (
    "Give each shard a folder of its own, or write the shards as .h5 and export their `merge`."
)


@dataclass
class Manifest:
    #: The digest of each file as it was written.
    files: dict[str, str] = field(default_factory=dict)
    #: For shards: what their run has in common, and the files of each that has arrived.
    run: str = ""
    shards: dict[str, list[str]] = field(default_factory=dict)
    #: Whether the files would have the same names in an export of the whole run.
    adds_up: bool = True

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self)))


def digest(path: Path) -> str:
    found = xxhash.xxh3_128()
    with path.open("rb") as file:
        while data := file.read(2**22):
            found.update(data)
    return found.hexdigest()


class FolderExport:
    """One export, or one shard of it, into `folder`."""

    def __init__(self, folder: Path, export: Export, header: Header) -> None:
        self._folder, self._export, self._shard = folder, export, header.shard
        self._run = _run_of(export, header)
        #: Files that were found unchanged, as they then stood, so that none is read twice.
        self._unchanged: set[tuple[Any, ...]] = set()

    def check(self) -> Manifest | None:
        """Refuse to lose anything. Gives the manifest if there are other shards to add to."""
        old = self._read_manifest()
        if self._shard and (old.files or old.shards):
            if old.run == self._run and old.shards.keys() - {str(self._shard.index)}:
                return old
            if old.shards.keys() != {str(self._shard.index)}:
                raise UsageError(
                    f"{self._folder} holds another export, which this one shard would replace. "
                    f"{_ELSEWHERE}"
                )
        for path in self._folder.rglob("*"):
            name = path.relative_to(self._folder).as_posix()
            is_folder = path.is_dir() and not path.is_symlink()
            if not (is_folder or name == MANIFEST or path.name == ".DS_Store"):
                self._check_file(name, old)
        return None

    def describe(self, new: Path) -> Manifest:
        """Give the folder that was just written its manifest."""
        manifest = Manifest({name: digest(new / name) for name in walk(new)})
        if self._shard:
            manifest.run, manifest.shards = (
                self._run,
                {str(self._shard.index): list(manifest.files)},
            )
            manifest.adds_up = self._export.format != "semantickitti" or kitti_shards.can_add_up(
                new
            )
        manifest.write(new)
        return manifest

    def add(self, new: Path, mine: Manifest, old: Manifest) -> None:
        """Move a shard's files in beside those of the others. All is checked before any moves."""
        assert self._shard
        if not (mine.adds_up and old.adds_up):
            raise UsageError(
                f"the shards in {self._folder} cannot add up, as each numbers its scenes and "
                f"frames from 0. {_SHARD_ADVICE}"
            )
        others = {
            n for shard, names in old.shards.items() if shard not in mine.shards for n in names
        }
        before = {}
        for name in mine.files:
            if not os.path.lexists(self._folder / name):
                continue
            self._check_file(name, old)
            before[name] = digest(self._folder / name)
            if name in others and before[name] != mine.files[name]:
                if not kitti_shards.join(self._folder / name, new / name):
                    raise UsageError(f"shards differ in {self._folder / name}. {_SHARD_ADVICE}")
                mine.files[name] = digest(new / name)

        # Until the last file has moved, either version counts as ours, so a killed job can rerun.
        files, shards = old.files | mine.files, old.shards | mine.shards
        either = {name: f"{files[name]} {earlier}" for name, earlier in before.items()}
        self._put_manifest(Manifest(files | either, old.run, shards), new)
        for name in mine.files:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).replace(self._folder / name)
        self._put_manifest(Manifest(files, old.run, shards), new)
        log.info("%s now holds %d of %d shards", self._folder, len(shards), self._shard.count)

    def _put_manifest(self, manifest: Manifest, scratch: Path) -> None:
        manifest.write(scratch)
        (scratch / MANIFEST).replace(self._folder / MANIFEST)

    def _read_manifest(self) -> Manifest:
        path = self._folder / MANIFEST
        if not path.is_file():
            return Manifest()
        try:
            return Manifest(**json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            # Release 0.1.0 listed only names.
            raise UsageError(
                f"{self._folder} has no record of what its files held when they were exported, so "
                "any edits would be lost unseen. If there are none, remove it. Or choose another."
            ) from None

    def _check_file(self, name: str, manifest: Manifest) -> None:
        path = self._folder / name
        if name not in manifest.files or path.is_symlink() or not path.is_file():
            raise UsageError(
                f"{self._folder} holds {name}, which no export wrote, and would lose it. "
                + _ELSEWHERE
            )
        status = path.stat()
        state = name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if state not in self._unchanged and digest(path) not in manifest.files[name].split():
            raise UsageError(
                f"{path} has changed since it was exported, and would be lost. "
                "Move it away, or choose a new folder."
            )
        self._unchanged.add(state)


def _run_of(export: Export, header: Header) -> str:
    if header.shard is None:
        return ""
    shared = (
        asdict(export), header.shard.count, header.shard.digest, sorted(header.digests.items()),
        header.choices, header.layers, header.label_set.names,
    )  # fmt: skip
    return xxhash.xxh3_128_hexdigest(json.dumps(shared, sort_keys=True, default=str).encode())
