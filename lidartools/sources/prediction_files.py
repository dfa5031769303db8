"""Finding the file that holds each frame's predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.formats.folders import walk
from lidartools.formats.sidecars import IdFile

CLOUDS = (".las", ".laz", ".ply", ".pcd", ".csv", ".npz")
SUFFIXES = (*IdFile.SUFFIXES, *CLOUDS)

Key = tuple[str, str]


@dataclass(frozen=True)
class Found:
    #: By (scene, frame), which may be a frame that the truth lacks.
    files: dict[Key, str]
    #: The first file that belongs to no scene, for messages.
    stray: str | None


def find_files(
    root: Path, frames: list[Frame], chosen: list[Frame], suffixes: tuple[str, ...] = SUFFIXES
) -> Found:
    """Pair files with `frames` by name. `chosen` says which scene a bare folder of files is."""
    if root.is_file() and len(chosen) == 1 and len(frames) == 1:
        return Found({(chosen[0].scene.name, chosen[0].name): str(root)}, None)
    folder, names = (
        (root.parent, [root.name]) if root.is_file() else (root, walk(root, ordered=False))
    )
    names = [name for name in names if name.endswith(suffixes)]
    # Predictions often lie in the dataset itself, beside the labels.
    names = [name for name in names if "/predictions/" in f"/{name}"] or names
    match = _matcher(folder.resolve().parts[-4:], frames, chosen)
    known = {(frame.scene.name, frame.name) for frame in frames}

    files: dict[Key, str] = {}
    extra: dict[Key, str] = {}
    stray = None
    for name in sorted(names):
        place, _, file = name.rpartition("/")
        stem = next(file[: -len(suffix)] for suffix in suffixes if file.endswith(suffix))
        key, path = match(place, stem), f"{folder}/{name}"
        if key is None:
            stray = stray or path
        elif key not in known:
            extra[key] = path
        elif files.setdefault(key, path) != path:
            raise DataError(
                f"both {files[key]} and {path} could hold {'/'.join(key)}. Give one folder."
            )
    # A poses.txt among .label files is not an orphan.
    kinds = {path.rpartition(".")[2] for path in files.values()} or {"label", "labels", "npy"}
    return Found(
        files | {key: path for key, path in extra.items() if path.rpartition(".")[2] in kinds},
        stray,
    )


def _matcher(
    above: tuple[str, ...], frames: list[Frame], chosen: list[Frame]
) -> Callable[[str, str], Key | None]:
    members: dict[str, list[Frame]] = {}
    for frame in frames:
        members.setdefault(frame.scene.name, []).append(frame)
    # A scene called "kitti/08" has a folder called "kitti/08", or just "08" if no other does.
    short: dict[str, list[str]] = {}
    for scene in members:
        short.setdefault(scene.rpartition("/")[2], []).append(scene)
    scenes = {name: found[0] for name, found in short.items() if len(found) == 1}
    scenes |= {scene: scene for scene in members}
    tokens = {frame.token: (frame.scene.name, frame.name) for frame in frames if frame.token}
    selected = {frame.scene.name for frame in chosen}
    folders: dict[str, str | None] = {}

    def scene_of(parts: list[str]) -> str | None:
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((scenes[tail] for tail in tails if tail in scenes), None)

    def folder_scene(place: str) -> str | None:
        parts = [*above, *filter(None, place.split("/"))]
        parts = parts[:-1] if parts[-1] in ("predictions", "labels") else parts
        numbered = parts[-1].isdecimal() or parts[-2:-1] == ["sequences"]
        only = (
            min(selected)
            if len(selected) == 1 and not numbered and place in ("", "predictions")
            else None
        )
        return scene_of(parts) or only

    def match(place: str, stem: str) -> Key | None:
        if stem in tokens:
            return tokens[stem]
        if place not in folders:
            folders[place] = folder_scene(place)
        if stem in short:
            scene = scene_of([*above, *filter(None, place.split("/")), stem])
            if scene and len(members[scene]) == 1:
                return scene, members[scene][0].name
        folder = folders[place]
        return None if folder is None else (folder, stem)

    return match
