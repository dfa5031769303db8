"""Finding the file that holds each frame's predictions."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.formats import folders
from lidartools.formats.sidecars import IdFile
from lidartools.sources.predictions.arrays import HDF5

CLOUDS = (".las", ".laz", ".ply", ".pcd", ".csv", ".npz")
SUFFIXES = (*IdFile.SUFFIXES, *CLOUDS, *HDF5)
#: How Pointcept's tester ends a file's name, and the folder of MMDetection3D's inferencer.
POINTCEPT, MMDETECTION3D = "_pred.npy", "preds"
_SIDECARS = (".label", ".labels")
#: What datasets call the folders of their true labels.
TRUTH_FOLDERS = frozenset({"labels", "label", "gt", "ground_truth"})
OTHER_TILES = " If they were cut into other tiles, add --match nearest --tolerance METRES."
#: A scene's name and a frame's.
Key = tuple[str, str]


@dataclass(frozen=True)
class Found:
    #: By (scene, frame), which may be a frame that the truth lacks.
    files: dict[Key, str]
    #: The first file that belongs to no frame, for messages.
    stray: str | None = None
    #: Whether the files are those of the folder that the user named with --prediction-field.
    named: bool = False


def counts_from_zero(path: str) -> bool:
    """Whether a file is named as by a framework that writes its training ids."""
    return path.endswith((POINTCEPT, ".json"))


def key_of(frame: Frame) -> Key:
    return frame.scene.name, frame.name


def find_files(
    root: Path,
    frames: list[Frame],
    chosen: list[Frame],
    suffixes: tuple[str, ...] = SUFFIXES,
    folder_name: str | None = None,
) -> Found:
    """Pair files with `frames` by name. `chosen` says which scene a bare folder of files is."""
    if root.is_file() and len(chosen) == 1 and len(frames) == 1:
        return Found({key_of(chosen[0]): str(root)})
    folder = root.parent if root.is_file() else root
    names = [root.name] if root.is_file() else folders.walk(root, ordered=False)
    if suffixes == SUFFIXES and not any(name.endswith(suffixes) for name in names):
        suffixes = (".json",)
    names = sorted(name for name in names if name.endswith(suffixes))
    if any(name.endswith(POINTCEPT) for name in names):
        # Pointcept writes the same predictions again there, in a benchmark's form.
        names = [name for name in names if not name.startswith("submit/")]
    named = _within(names, folder_name) or _within(names, f"{folder_name}s") if folder_name else []
    # Predictions often lie in the dataset itself, beside the labels.
    names = named or _within(names, "predictions") or names

    names = _without_sidecars(names)

    matcher = _Matcher(folder.resolve().parts[-4:], frames, chosen, folder_name if named else None)
    matched: dict[str, list[tuple[Key, str]]] = {}
    stray = None
    for name in names:
        place, _, file = name.rpartition("/")
        stem = next(file[: -len(suffix)] for suffix in suffixes if file.endswith(suffix))
        key, subfolder = matcher.match(place, stem)
        if counts_from_zero(file) and key not in matcher.known:
            key, subfolder = matcher.match_sample(place, stem.removesuffix("_pred"))
        if key is None:
            stray = stray or f"{folder}/{name}"
        else:
            matched.setdefault(subfolder, []).append((key, f"{folder}/{name}"))
    files = _one_each(_choose_subfolder(root, matched, frames), frames)
    return Found(files, stray, bool(named) or folder.resolve().name == folder_name)


def _without_sidecars(names: list[str]) -> list[str]:
    """A file of ids beside a cloud of the same name is in that cloud's order, and read with it."""
    clouds = {name.rpartition(".")[0] for name in names if name.endswith(CLOUDS)}
    return (
        [n for n in names if not (n.endswith(_SIDECARS) and n.rpartition(".")[0] in clouds)]
        if clouds
        else names
    )


def _within(names: list[str], folder: str) -> list[str]:
    return [name for name in names if f"/{folder}/" in f"/{name}"]


def _choose_subfolder(
    root: Path, matched: dict[str, list[tuple[Key, str]]], frames: list[Frame]
) -> list[tuple[Key, str]]:
    """The files that stand in the scenes' own folders, or else in their one subfolder."""
    if len(matched) > 1:
        known = set(map(key_of, frames))
        useful = {name: found for name, found in matched.items() if known & dict(found).keys()}
        matched = useful or matched
    if "" in matched or len(matched) < 2:
        return matched.get("") or next(iter(matched.values()), [])
    names = sorted(matched, key=TRUTH_FOLDERS.__contains__)
    raise DataError(
        f"{root}: the predictions could be in {' or '.join(f'{name}/' for name in names)}. "
        f"Name their folder, as in --prediction-field {names[0]}."
    )


def _one_each(found: list[tuple[Key, str]], frames: list[Frame]) -> dict[Key, str]:
    known = set(map(key_of, frames))
    files: dict[Key, str] = {}
    for key, path in found:
        if key in known and files.setdefault(key, path) != path:
            raise DataError(
                f"both {files[key]} and {path} could hold {'/'.join(key)}. "
                "Give a folder that holds one of them, or move the other."
            )
    # A poses.txt among .label files is not an orphan.
    kinds = {path.rpartition(".")[2] for path in files.values()} or {"label", "labels", "npy"}
    return {key: path for key, path in found if path.rpartition(".")[2] in kinds} | files


def wanted_names(frame: Frame, found: Found) -> str:
    """Says, for a message, what the file of a frame should be called."""
    others = [*found.files.values(), *filter(None, [found.stray])]
    ending = next((s for s in SUFFIXES if others and others[0].endswith(s)), ".label")
    stem = frame.scene.name if frame.name == "0" else frame.key
    names = [f"{frame.token}{ending}"] if frame.token else []
    names += [f"{stem}{ending}", f"{frame.scene.name}/predictions/{frame.name}{ending}"]
    seen = f" It holds {listed(others[:1])}, which is named after no frame." if others else ""
    return (
        f"Name each file after its frame, as in {' or '.join(names)}; the endings are "
        f"{' '.join(SUFFIXES)}.{seen}"
    )


def other_tiles(truth: list[Frame], paths: list[str]) -> str:
    """Advice for a message about names, if these may be maps that were cut in another way."""
    if any(frame.scene.scan for frame in truth) or not any(p.endswith(CLOUDS) for p in paths):
        return ""
    return OTHER_TILES


class _Matcher:
    """Tells which frame a file is named after."""

    def __init__(
        self, above: tuple[str, ...], frames: list[Frame], chosen: list[Frame], named: str | None
    ) -> None:
        self._above = above
        self._members: dict[str, list[Frame]] = {}
        for frame in frames:
            self._members.setdefault(frame.scene.name, []).append(frame)
        # A scene called "kitti/08" has a folder called "kitti/08", or just "08" if no other does.
        self._short: dict[str, list[str]] = {}
        for scene in self._members:
            self._short.setdefault(scene.rpartition("/")[2], []).append(scene)
        self._scenes = {name: found[0] for name, found in self._short.items() if len(found) == 1}
        self._scenes |= {scene: scene for scene in self._members}
        self._tokens = {frame.token: key_of(frame) for frame in frames if frame.token}
        selected = {frame.scene.name for frame in chosen}
        self._only = min(selected) if len(selected) == 1 else None
        self._bare_places = {"", "predictions", MMDETECTION3D, named}
        self._folders: dict[str, tuple[str | None, str]] = {}
        self.known = set(map(key_of, frames))

    @cached_property
    def _flat_scenes(self) -> dict[str, str]:
        """Scenes by the names that they have without folders, where no two share one."""
        found: dict[str, set[str]] = {}
        for name, scene in self._scenes.items():
            for joint in "_-":
                found.setdefault(name.replace("/", joint), set()).add(scene)
        return {name: min(scenes) for name, scenes in found.items() if len(scenes) == 1}

    def match_sample(self, place: str, name: str) -> tuple[Key | None, str]:
        """For a framework's name of a sample, such as 08_000000 or Area_5-office_1."""
        if (scene := self._flat_scenes.get(name)) and len(self._members[scene]) == 1:
            return key_of(self._members[scene][0]), ""
        cuts = [at for at, letter in enumerate(name) if letter == "_"]
        keys = [
            (self._flat_scenes[name[:at]], name[at + 1 :])
            for at in reversed(cuts)
            if name[:at] in self._flat_scenes
        ]
        if keys:
            return next((key for key in keys if key in self.known), keys[0]), ""
        key, subfolder = self.match(place, name)
        # In one folder for all scenes, an unknown name is another scene's frame.
        return key if key in self.known or name.isdecimal() else None, subfolder

    def match(self, place: str, stem: str) -> tuple[Key | None, str]:
        """The frame of a file in the folder `place`, and which subfolder of its scene that is."""
        if stem in self._tokens:
            return self._tokens[stem], ""
        if stem in self._short:
            scene = self._scene_of([*self._parts(place), stem])
            if scene and len(self._members[scene]) == 1:
                return key_of(self._members[scene][0]), ""
        if place not in self._folders:
            self._folders[place] = self._folder_scene(place)
        scene, subfolder = self._folders[place]
        return None if scene is None else (scene, stem), subfolder

    def _parts(self, place: str) -> list[str]:
        return [*self._above, *filter(None, place.split("/"))]

    def _scene_of(self, parts: list[str]) -> str | None:
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((self._scenes[tail] for tail in tails if tail in self._scenes), None)

    def _folder_scene(self, place: str) -> tuple[str | None, str]:
        parts = self._parts(place)
        if scene := self._scene_of(parts):
            return scene, ""
        if not parts[-1].isdecimal() and (scene := self._scene_of(parts[:-1])):
            return scene, parts[-1] if place else ""
        # A bare folder of files is the one selected scene's, unless it is another sequence's.
        parts = parts[:-1] if parts[-1] in ("predictions", "labels") else parts
        numbered = parts[-1].isdecimal() or parts[-2:-1] == ["sequences"]
        return self._only if place in self._bare_places and not numbered else None, ""
