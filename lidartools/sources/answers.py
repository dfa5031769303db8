"""From files of answers to points and classes of a source."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lidartools.core.answers import Answers
from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, log, plural
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.source import Source
from lidartools.formats.answers import Row, read_rows
from lidartools.formats.folders import natural
from lidartools.formats.sheets import SKIPPED
from lidartools.sources.cell_names import Names
from lidartools.sources.sheets import WORKBOOKS, ClassCells, refuse_lines, refuse_workbooks

#: Another format may have moved the points this far, in metres and in degrees.
_SLACK, _SLACK_IN_DEGREES = 1e-3, 1e-8


def answer_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """From earliest to latest: as given, and in a folder by name, with round2 before round10."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise DataError(f"{path} does not exist. --answers takes a CSV file, or a folder.")
        files += _in_folder(path) if path.is_dir() else [path]
    refuse_workbooks(files)
    return files


def _in_folder(folder: Path) -> list[Path]:
    """Its CSV files, and any workbook that was not saved as one, whose answers would be missed."""
    files = [file for file in folder.iterdir() if not file.name.startswith((".", "~$"))]
    tables = [file for file in files if file.suffix.lower() == ".csv"]
    saved = {file.stem for file in tables}
    unsaved = [f for f in files if f.suffix.lower() in WORKBOOKS and f.stem not in saved]
    # By stem, so that a browser's second download, "round1 (1).csv", follows round1.csv.
    return sorted(tables + unsaved, key=lambda file: (natural(file.stem.lower()), file.name))


def read_answers(
    paths: Iterable[str | os.PathLike[str]], whole: Source, selected: Source | None = None
) -> Answers:
    """The answers about the `selected` frames. Their coordinates are still to be verified.

    Frames are opened only where a name could mean several.
    """
    rows = []
    for file in answer_files(paths):
        found = read_rows(file)
        if not found:
            log.warning("%s holds no answers: no `class` is filled in", file)
        rows += found
    labels = _classes(rows, whole.header.label_set)
    positions = _frames(rows, whole.frames)
    answers = _as_answers(rows, [whole.frames[position] for position in positions], labels)
    latest = _latest(answers, positions, whole.header.label_set)
    return _within(answers.take(latest), selected or whole)


def _coordinates(frame: Frame, points: Array) -> Array:
    """NaN for a point past the last."""
    frame.need("xyz", "Answers are about points.")
    xyz, start = np.full((len(points), 3), np.nan), 0
    for block in frame.open().blocks(["xyz"]):
        stop = start + len(block["xyz"])
        here = (start <= points) & (points < stop)
        xyz[here] = block["xyz"][points[here] - start]
        if (start := stop) > points.max():
            break
    return xyz


def _classes(rows: list[Row], label_set: LabelSet) -> list[int]:
    if rows and not len(label_set):
        raise DataError("the frames have no classes for answers to name. Give --label-set.")
    classes = ClassCells(label_set)
    labels = [0 if row.answer == SKIPPED else classes.number(row.answer, row.line) for row in rows]
    classes.refuse_unknown(f"Write one of them, or {SKIPPED} for no answer.")
    return labels


def _frames(rows: list[Row], frames: list[Frame]) -> list[int]:
    """The position of each row's frame in the list."""
    scenes: dict[str, dict[str, int]] = defaultdict(dict)
    for position, frame in enumerate(frames):
        scenes[frame.scene.name][frame.name] = position
    scene_names = Names(scenes)
    frame_names = {scene: Names(names) for scene, names in scenes.items()}
    candidates: dict[tuple[str, str], list[int]] = {}
    for scene_cell, frame_cell in {(row.scene, row.frame) for row in rows}:
        candidates[scene_cell, frame_cell] = [
            scenes[scene][name]
            for scene in scene_names.meant_by(scene_cell)
            for name in frame_names[scene].meant_by(frame_cell)
        ]
    meant = [candidates[row.scene, row.frame] for row in rows]
    if len(scenes) == 1 and not all(meant):
        # A cloud's scene is named after its file, so a copy of it has another name.
        ((scene, names),) = frame_names.items()
        guessed = [
            [] if positions else [scenes[scene][name] for name in names.meant_by(row.frame)]
            for row, positions in zip(rows, meant, strict=True)
        ]
        proved = _with_that_point(rows, guessed, frames)
        meant = [named or found for named, found in zip(meant, proved, strict=True)]
    refuse_lines(
        [
            f"{row.line}: there is no frame {row.scene}/{row.frame}"
            for row, positions in zip(rows, meant, strict=True)
            if not positions
        ],
        f"The source has {listed((frame.key for frame in frames), 3)}. Give all the frames that "
        "were asked about, and choose among them with --scenes or --frames.",
    )
    return _told_apart(rows, meant, frames)


def _with_that_point(
    rows: list[Row], candidates: list[list[int]], frames: list[Frame]
) -> list[list[int]]:
    """Of each row's candidates among the frames, those that have its point at its coordinates."""
    rows_of: dict[int, list[int]] = defaultdict(list)
    for number, positions in enumerate(candidates):
        for position in positions:
            rows_of[position].append(number)
    fitting: list[list[int]] = [[] for _ in rows]
    points = np.array([row.point for row in rows])
    xyz, rounding = np.array([row.xyz for row in rows]), np.array([row.rounding for row in rows])
    for position, numbers in sorted(rows_of.items()):
        frame = frames[position]
        apart = np.abs(_coordinates(frame, points[numbers]) - xyz[numbers])
        for number in np.compress((apart <= rounding[numbers] + _slack(frame)).all(1), numbers):
            fitting[number].append(position)
    return fitting


def _told_apart(rows: list[Row], meant: list[list[int]], frames: list[Frame]) -> list[int]:
    """Where a row's names fit several frames, the one that has its point at its coordinates."""
    doubtful = [positions if len(positions) > 1 else [] for positions in meant]
    fitting = [
        positions if len(positions) == 1 else found
        for positions, found in zip(meant, _with_that_point(rows, doubtful, frames), strict=True)
    ]
    faults = []
    for row, positions, found in zip(rows, meant, fitting, strict=True):
        exact = [position for position in found if frames[position].key == _key(row)]
        found[:] = exact or found
        if len(found) != 1:
            could_be = listed((frames[position].key for position in found or positions), 3)
            how_many = "each" if found else "none"
            faults.append(f"{row.line}: {_key(row)} could be {could_be}; {how_many} has that point")
    refuse_lines(
        faults, "Write the names in full, and have a spreadsheet keep those columns as text."
    )
    return [found[0] for found in fitting]


def _key(row: Row) -> str:
    return f"{row.scene}/{row.frame}"


def _slack(frame: Frame) -> float:
    return _SLACK / frame.scene.units[0] if frame.scene.units else _SLACK_IN_DEGREES


def _as_answers(rows: list[Row], frames: list[Frame], labels: list[int]) -> Answers:
    slack = np.array([_slack(frame) for frame in frames]).reshape(-1, 1)
    return Answers(
        scene=np.array([frame.scene.name for frame in frames], object),
        frame=np.array([frame.name for frame in frames], object),
        point=np.array([row.point for row in rows], np.int64),
        xyz=np.array([row.xyz for row in rows]).reshape(-1, 3),
        label=np.array(labels, np.int64),
        tolerance=np.array([row.rounding for row in rows]).reshape(-1, 3) + slack,
        line=np.array([row.line for row in rows], object),
    )


def _latest(answers: Answers, positions: list[int], label_set: LabelSet) -> Array:
    """The row that counts for each point, in the source's order. A `?` takes no answer back."""
    latest: dict[tuple[int, int], int] = {}
    changes = []
    for row, point in enumerate(zip(positions, answers.point.tolist(), strict=True)):
        earlier = latest.setdefault(point, row)
        if earlier == row:
            continue
        # Only one of the two will be verified, so they must be about the same place.
        apart = np.abs(answers.xyz[row] - answers.xyz[earlier])
        if (apart > answers.tolerance[row] + answers.tolerance[earlier]).any():
            raise DataError(
                f"{answers.line[row]}: it gives other coordinates for its point than "
                f"{answers.line[earlier]}. Delete the line that is not about these frames."
            )
        old, new = answers.label[[earlier, row]]
        if new:
            latest[point] = row
        if old and new and old != new:
            changes.append(
                f"{label_set.names[new - 1]} ({answers.line[row]}) replaces "
                f"{label_set.names[old - 1]} ({answers.line[earlier]})"
            )
    if changes:
        log.warning("of two answers for one point, the later wins: %s", listed(changes, 3))
    return np.array([latest[point] for point in sorted(latest)], np.int64)


def _within(answers: Answers, selected: Source) -> Answers:
    """Frames that were left out, such as those for testing, must teach nothing."""
    chosen = {(frame.scene.name, frame.name) for frame in selected.frames}
    names = zip(answers.scene, answers.frame, strict=True)
    inside = np.array([name in chosen for name in names], bool)
    if outside := len(answers.take(~inside).given):
        log.warning("left out %s about frames that are not selected", plural(outside, "answer"))
    return answers.take(inside)
