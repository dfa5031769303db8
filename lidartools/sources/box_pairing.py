"""Which frame each file of boxes belongs to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from lidartools.core.boxes import Drawing
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.formats.boxes.find import BOX_FOLDERS, CLOUD_FOLDERS
from lidartools.formats.layouts.companions import stem_of

_Names = tuple[str, ...]
#: The name of the frame of a file that is a scene by itself.
_ONLY_FRAME = "0"
#: Folders that say what they hold, and not of which scene.
_PLUMBING = BOX_FOLDERS | CLOUD_FOLDERS | {"sequences"}


def pair(drawings: Sequence[Drawing], frames: Sequence[Frame]) -> dict[str, list[int]]:
    """By the key of each frame that has boxes, their positions in `drawings`."""
    named = _by_name(drawings, frames)
    if not named and len(frames) == 1 and _may_be_for(drawings, frames[0]):
        named = {frames[0].key: 0}
    paired = defaultdict(list, {key: [position] for key, position in named.items()})
    for position, drawing in enumerate(drawings):
        if drawing.frame is None:
            for frame in _frames_around(drawing, frames):
                paired[frame.key].append(position)
    return dict(paired)


def _by_name(drawings: Sequence[Drawing], frames: Sequence[Frame]) -> dict[str, int]:
    """Boxes go to the frame of their name whose scene agrees best with their folders."""
    index = _Index(drawings)
    claims: dict[int, list[tuple[int, str]]] = defaultdict(list)
    lengths = Counter(frame.scene.name for frame in frames)
    for frame in frames:
        alone = frame.name == _ONLY_FRAME and lengths[frame.scene.name] == 1
        for position, agreement in index.candidates(frame, alone):
            claims[position].append((agreement, frame.key))
    paired: dict[str, int] = {}
    for position, claimants in claims.items():
        drawing, best = drawings[position], max(claimants)[0]
        keys = [key for agreement, key in claimants if agreement == best]
        if len(keys) > 1:
            in_table = drawing.file.suffix.lower() == ".csv"
            remedy = "Add a column scene" if in_table else "Name their folder as their scene"
            raise DataError(
                f"the boxes of {_place(drawing)} fit {listed(keys, 3)} alike. {remedy}, or give "
                "one scene as the source."
            )
        if (other := paired.setdefault(keys[0], position)) != position:
            raise DataError(
                f"{_place(drawings[other])} and {_place(drawing)} both have boxes for {keys[0]}. "
                "Give --boxes a path that holds just one of them."
            )
    return paired


class _Index:
    def __init__(self, drawings: Sequence[Drawing]) -> None:
        self._drawings = drawings
        self._tokens = {d.token: position for position, d in enumerate(drawings) if d.token}
        #: By the frame's name, and then by the last of the folders, if there is one.
        self._names: dict[str, dict[_Names, list[int]]] = defaultdict(lambda: defaultdict(list))
        for position, drawing in enumerate(drawings):
            if drawing.frame is not None:
                self._names[_spelling(drawing.frame)][_folders(drawing)[-1:]].append(position)
        self._home_of = cache(_home_of)
        self._has_clouds = cache(_has_clouds)

    def candidates(self, frame: Frame, alone: bool) -> list[tuple[int, int]]:
        """The drawings that may be a frame's, each with the number of names that agree.

        A frame that is `alone` in its scene is known by the scene's name.
        """
        if frame.token in self._tokens:
            return [(self._tokens[frame.token], 0)]
        *above, last = frame.scene.name.split("/")
        by_frame = self._named([*above, last], frame.name)
        if not alone:
            return by_frame
        stems = dict.fromkeys([last, stem_of(last)])
        by_scene = [found for stem in stems for found in self._named(above, stem)]
        # 000000.txt is not for the only frame of just any cloud.
        return by_scene or [
            (position, agreement)
            for position, agreement in by_frame
            if agreement or not self._drawings[position].named_by_file
        ]

    def _named(self, above: list[str], name: str) -> list[tuple[int, int]]:
        scene, by_folder = _telling(above), self._names.get(_spelling(name), {})
        found = []
        for folder in ((), scene[-1:]) if scene else list(by_folder):
            for position in by_folder.get(folder, ()):
                drawing = self._drawings[position]
                own = _folders(drawing)
                if _shared(own, scene) < min(len(own), len(scene)):
                    continue
                agreement = _shared(own or _telling(drawing.file.absolute().parent.parts), scene)
                if agreement or not self._is_others(drawing, above):
                    found.append((position, agreement))
        return found

    def _is_others(self, drawing: Drawing, above: list[str]) -> bool:
        """Whether the boxes lie with their own clouds, and the frame's scene lies beside those.

        KITTI's training and testing, for one, both have a frame 000000.
        """
        home = self._home_of(drawing.file.parent)
        scenes = [name for name in above if name not in _PLUMBING]
        return bool(home and scenes and self._has_clouds(home.parent / scenes[-1]))


def _home_of(folder: Path) -> Path | None:
    home = folder.absolute().parent
    return home if folder.name in BOX_FOLDERS and _has_clouds(home) else None


def _has_clouds(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in CLOUD_FOLDERS)


def _may_be_for(drawings: Sequence[Drawing], frame: Frame) -> bool:
    """One frame and one file belong together, whatever their names, unless numbers part them."""
    if len(drawings) > 1 or not drawings[0].named_by_file:
        return False
    name = frame.scene.name.rpartition("/")[2] if frame.name == _ONLY_FRAME else frame.name
    return not (name.isdecimal() and (drawings[0].frame or "").isdecimal())


def _frames_around(drawing: Drawing, frames: Sequence[Frame]) -> list[Frame]:
    """The frames in whose world some boxes stand still."""
    own = _folders(drawing)
    scenes = {frame.scene.name: frame.scene for frame in frames}
    chosen = {name for name in scenes if _shared(own, _telling(name.split("/"))) == len(own)}
    if len(chosen) > 1 and any(scenes[name].scan for name in chosen):
        raise DataError(
            f"{drawing.file} does not say which of {listed(sorted(chosen), 3)} its boxes are in, "
            "and each has coordinates of its own. Add a column scene."
        )
    return [frame for frame in frames if frame.scene.name in chosen]


def _folders(drawing: Drawing) -> _Names:
    """A scan's file in nuScenes has a name of its own, and lies in no folder of its scene."""
    return () if drawing.token else _telling(drawing.folders)


def _telling(folders: Iterable[str]) -> _Names:
    return tuple(_spelling(name) for name in folders if name not in _PLUMBING)


def _spelling(name: str) -> str:
    """A spreadsheet turns 000950 into 950."""
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _shared(first: _Names, second: _Names) -> int:
    """How many names at their ends are the same."""
    same = [a == b for a, b in zip(reversed(first), reversed(second), strict=False)]
    return [*same, False].index(False)


def _place(drawing: Drawing) -> str:
    return str(drawing.file) if drawing.named_by_file else f"{drawing} in {drawing.file}"
