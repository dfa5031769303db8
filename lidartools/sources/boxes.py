"""--boxes: from files of boxes to the class and instance that each box gives in each frame."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lidartools.core.boxes import Drawing
from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, log, plural
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.source import Source
from lidartools.formats.boxes.find import read_drawings
from lidartools.ops.box_labels.labeller import BoxLabeller, Meaning
from lidartools.sources.box_classes import class_numbers, own_label_set, renamed, stated_classes
from lidartools.sources.box_pairing import pair

#: The highest track that keeps its own number. SemanticKITTI's files have 16 bits for instances.
_HIGHEST_KEPT = 60_000


@dataclass(frozen=True)
class DrawnBoxes:
    """All the boxes that the user gave."""

    path: Path
    drawings: list[Drawing]
    #: Every file that was read, which no output may replace.
    files: list[Path]
    #: The classes that the user gave to some of the boxes' names.
    stated: dict[str, str]

    def label_set(self) -> LabelSet:
        """The boxes' own names, for frames that have no label set."""
        return own_label_set(_names_in(self.drawings), self.stated)


def open_boxes(
    path: str | Path,
    box_classes: Mapping[str, str] | Sequence[str] | str | None = None,
    channel: str | None = None,
) -> DrawnBoxes:
    stated = stated_classes(box_classes)
    drawings, files = read_drawings(Path(path), channel or "")
    if not (names := _names_in(drawings)):
        raise DataError(f"{path} holds no boxes")
    return DrawnBoxes(Path(path), drawings, files, renamed(names, stated))


def from_boxes(drawn: DrawnBoxes, whole: Source, selected: Source) -> BoxLabeller:
    """Boxes are paired with all the frames, so that no selection changes what a frame gets."""
    drawings = drawn.drawings
    paired = pair(drawings, whole.frames)
    used = {position for positions in paired.values() for position in positions}
    _say_unpaired(drawn, used, paired, whole, selected)
    names = _names_in([drawings[position] for position in used])
    classes = class_numbers(names, drawn.stated, whole.header.label_set)
    instances = _number_instances(drawings)
    meanings = {
        position: Meaning(
            drawings[position],
            np.array([classes[name] for name in drawings[position].boxes.names], np.uint16),
            instances[position],
        )
        for position in used
    }
    by_frame = {key: [meanings[p] for p in positions] for key, positions in paired.items()}
    lengths = Counter(frame.scene.name for frame in whole.frames)
    for frame in selected.frames:
        if lengths[frame.scene.name] > 1:
            _check_placed(frame, by_frame.get(frame.key, []))
    return BoxLabeller(by_frame)


def _names_in(drawings: Sequence[Drawing]) -> list[str]:
    return sorted({name for drawing in drawings for name in drawing.boxes.names})


def _say_unpaired(
    drawn: DrawnBoxes, used: set[int], paired: Mapping[str, object], whole: Source, selected: Source
) -> None:
    spare = [drawing for position, drawing in enumerate(drawn.drawings) if position not in used]
    if whole.frames and not paired:
        raise DataError(
            f"none of the boxes in {drawn.path} is for one of these frames. The boxes are for "
            f"{listed(map(_name_of, spare), 3)}, and the frames are "
            f"{listed((frame.key for frame in whole.frames), 3)}. Boxes are named as their frame, "
            "and any folder between --boxes and them as its scene."
        )
    if bare := [frame.key for frame in selected.frames if frame.key not in paired]:
        log.warning(
            "%s has nothing for %s of %s: %s",
            drawn.path, f"{len(bare):,}", plural(len(selected.frames), "frame"), listed(bare, 5),
        )  # fmt: skip
    if spare := [drawing for drawing in spare if len(drawing.boxes)]:
        log.warning(
            "%s has boxes for %s that the source lacks: %s",
            drawn.path, plural(len(spare), "frame"), listed(map(_name_of, spare), 5),
        )  # fmt: skip


def _name_of(drawing: Drawing) -> str:
    return "/".join([*drawing.folders, str(drawing)]) if drawing.named_by_file else str(drawing)


def _check_placed(frame: Frame, meanings: list[Meaning]) -> None:
    standing = [meaning.drawing for meaning in meanings if meaning.drawing.frame is None]
    if standing and frame.scene.scan and frame.place().pose is None:
        raise DataError(
            f"{standing[0].file} names no frames, so its boxes stand in the world, and {frame.key} "
            "has no pose. Add a column frame, or estimate poses with `lidartools register`."
        )


def _number_instances(drawings: Sequence[Drawing]) -> list[Array]:
    """An id for each box. A track has one in its scene, and other boxes take those left over."""
    tracks: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for drawing in drawings:
        tracks[drawing.folders].update(dict.fromkeys(filter(None, drawing.boxes.tracks)))
    numbers = {scene: _number_tracks(list(names)) for scene, names in tracks.items()}
    highest = {scene: max(found.values(), default=0) for scene, found in numbers.items()}
    instances: dict[int, Array] = {}
    # Boxes that stand in every frame keep their ids, so they take theirs first.
    for position in sorted(range(len(drawings)), key=lambda p: drawings[p].frame is not None):
        drawing = drawings[position]
        ids = np.array([numbers[drawing.folders].get(t, 0) for t in drawing.boxes.tracks], np.int32)
        untracked = np.flatnonzero(ids == 0)
        ids[untracked] = highest[drawing.folders] + 1 + np.arange(len(untracked))
        if drawing.frame is None:
            highest[drawing.folders] += len(untracked)
        instances[position] = ids
    return [instances[position] for position in range(len(drawings))]


def _number_tracks(names: list[str]) -> dict[str, int]:
    """Tracks keep their own numbers where they can. Instance 0 means none."""
    own = {name: int(name) for name in names if name.isdecimal() and len(name) < 10}
    if len(own) < len(names) or max(own.values(), default=0) > _HIGHEST_KEPT:
        return {name: number for number, name in enumerate(names, 1)}
    shift = 1 if 0 in own.values() else 0
    return {name: number + shift for name, number in own.items()}
