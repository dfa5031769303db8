"""From files of corrections to frames and classes of a source."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

from lidartools.core.corrections import Correction, Members
from lidartools.core.errors import DataError, listed, log, plural, printable
from lidartools.core.source import Source
from lidartools.formats.corrections import Decision, read_decisions
from lidartools.sources.cell_names import Names
from lidartools.sources.sheets import ClassCells, refuse_lines, refuse_workbooks

#: The corrections of each frame, by its key, from the earliest to the latest.
ByFrame = dict[str, list[Correction]]


def read_corrections(files: Sequence[Path], whole: Source, selected: Source) -> ByFrame:
    """The accepted ones. Whether the frames hold their points is still to be proved."""
    decisions = _read(files)
    _warn_of_frames([each for each in decisions if each.accepted and not each.members])
    about_points = [(each, each.members) for each in decisions if each.members]
    _check_names(about_points)
    accepted = _accepted(about_points)
    if decisions and not accepted:
        log.warning("no suspect is accepted, so no label changes")
    by_frame = _by_frame(accepted, whole)
    if outside := by_frame.keys() - {frame.key for frame in selected.frames}:
        log.warning("left out the corrections in %s not selected", plural(len(outside), "frame"))
    return by_frame


def _read(files: Sequence[Path]) -> list[Decision]:
    refuse_workbooks(list(files))
    decisions = []
    for file in files:
        if not file.is_file():
            fault = "is not a file" if file.exists() else "does not exist"
            raise DataError(f"{file} {fault}. --corrections takes a CSV file.")
        if file.suffix.lower() == ".html":
            raise DataError(f"{file} is a page. Give the corrections.csv that it saves.")
        found = read_decisions(file)
        if not found:
            log.warning("%s holds no corrections: no `decision` is filled in", file)
        decisions += found
    return decisions


def _warn_of_frames(spoiled: list[Decision]) -> None:
    if spoiled:
        log.warning(
            "of a whole frame's faults only a swap has a correction, so these keep their labels: "
            "%s. Label them anew, or leave them out with --frames-from.",
            printable(listed(f"{each.scene}/{each.frame}" for each in spoiled)),
        )


def _check_names(decisions: list[tuple[Decision, Members]]) -> None:
    """A person decided on what the line shows, so its members must be of that scene and frame."""
    faults = []
    for decision, members in decisions:
        scenes, frames = Names([members.scene]), Names(each.frame for each in members.point_sets)
        if not (scenes.meant_by(decision.scene) and frames.meant_by(decision.frame)):
            faults.append(
                f"{decision.line}: it names {decision.scene}/{decision.frame}, but its members "
                f"are points of {members.scene}/{members.point_sets[0].frame}"
            )
    refuse_lines(faults, "Change only the columns `decision` and `class`, and sort whole lines.")


def _accepted(decisions: list[tuple[Decision, Members]]) -> list[tuple[Decision, Members]]:
    """Of several decisions about one suspect, the last counts."""
    latest: dict[Hashable, tuple[Decision, Members]] = {}
    changes = []
    for decision, members in decisions:
        points = tuple((each.frame, each.runs.tobytes()) for each in members.point_sets)
        suspect = (members.scene, points, decision.label.casefold())
        earlier, _ = latest.pop(suspect, (decision, members))
        if (earlier.accepted, earlier.new) != (decision.accepted, decision.new):
            changes.append(f"{decision.line} replaces {earlier.line}")
        latest[suspect] = decision, members
    if changes:
        log.warning("of two decisions on one suspect, the later wins: %s", listed(changes, 3))
    return [(decision, members) for decision, members in latest.values() if decision.accepted]


def _by_frame(accepted: list[tuple[Decision, Members]], whole: Source) -> ByFrame:
    keys = {(frame.scene.name, frame.name): frame.key for frame in whole.frames}
    copied_to = _renamed({members.scene for _, members in accepted}, whole)
    classes = ClassCells(whole.header.label_set)
    by_frame: ByFrame = defaultdict(list)
    absent: dict[str, str] = {}
    for decision, members in accepted:
        line = decision.line
        old = classes.number(decision.label, line)
        new = classes.number(decision.new, line)
        for number, points in enumerate(members.point_sets):
            change = (new, old) if members.is_swap and number == 1 else (old, new)
            if key := keys.get((copied_to or members.scene, points.frame)):
                by_frame[key].append(Correction(line, points, *change))
            elif not whole.header.shard:
                absent.setdefault(line, f"{members.scene}/{points.frame}")
    refuse_lines(
        [f"{line}: there is no frame {key}" for line, key in absent.items()],
        f"The source has {listed(keys.values(), 3)}. Give all the frames that were audited, and "
        "choose among them with --scenes or --frames.",
    )
    classes.refuse_unknown("Write one of them, or give the --label-set and --labels of the audit.")
    return dict(by_frame)


def _renamed(audited: set[str], whole: Source) -> str | None:
    """A cloud's scene is named after its file, so a copy of it has another name."""
    is_one_cloud = len(whole.frames) == 1 and len(audited) == 1 and not whole.header.shard
    return whole.frames[0].scene.name if is_one_cloud else None
