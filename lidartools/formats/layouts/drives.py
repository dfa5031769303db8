"""A folder of sweeps as one drive: their order and their times, from their names."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame, Place
from lidartools.formats.clouds.raw import FARTHEST

AS_MAPS = "so the clouds are maps (--origin 0,0,0 makes them scans)"
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
#: A Unix time between 2001 and 2065: in seconds, with or without a fraction, or in ms, us or ns.
_STAMP = re.compile(r"(?<![0-9.])([12][0-9]{9})(?:\.([0-9]+)|[-_]?((?:[0-9]{3}){1,3}))?[^0-9]*$")
#: Seconds since something else began, such as a simulation.
_SECONDS = re.compile(r"[^0-9]*([0-9]+\.[0-9]+)[^0-9]*")


def as_drives(frames: list[Frame]) -> tuple[list[Frame], tuple[str, ...], str]:
    """Each scene's frames in order and with times; the files left out; and what was assumed."""
    scenes: dict[str, list[Frame]] = {}
    unnumbered = []
    for frame in frames:
        if _NUMBER.search(frame.name):
            scenes.setdefault(frame.scene.name, []).append(frame)
        else:
            unnumbered.append(Path(frame.file).name)
    if not scenes:
        raise DataError(
            f"a drive's files are ordered by a number or a time in their names, and there is none "
            f"in {listed(unnumbered, 3)}. Number them, or drop --drive and --poses."
        )
    if unnumbered:
        log.warning("passed over, as their names have no number: %s", listed(unnumbered))
    drives = [_drive(members) for members in scenes.values()]
    maps = listed(drive[0].scene.name for drive in drives if not drive[0].scene.scan)
    return (
        [frame for drive in drives for frame in drive],
        tuple(f"{name}: its name has no number, so it is no sweep" for name in unnumbered),
        f"the points of {maps} are in the world's coordinates, {AS_MAPS}" if maps else "",
    )


def _drive(frames: list[Frame]) -> list[Frame]:
    names = _with_leading_zeros([frame.name for frame in frames])
    frames = sorted(frames, key=lambda frame: _numbers(names[frame.name]))
    for one, other in pairwise(frames):
        alike = _NUMBER.sub("", one.name) == _NUMBER.sub("", other.name)
        if not alike or _numbers(names[one.name]) == _numbers(names[other.name]):
            raise DataError(
                f"{one.file} and {Path(other.file).name} are not of one series of numbers. "
                "Give each sensor's sweeps, in one format, a folder of their own."
            )
    times = _times([names[frame.name] for frame in frames])
    whole = [frame for frame in frames if not frame.fault] or frames
    if _is_placed(whole[0]):
        raise DataError(
            f"{whole[0].file} has a place of its own in the world, as a tile or a station does, "
            "so it is no sweep of a drive. Drop --drive and --poses."
        )
    # A viewpoint away from the origin says that the points were moved out of the sensor's frame.
    moved = any(any(frame.scene.origin or ()) for frame in frames)
    scene = replace(whole[0].scene, scan=not moved, origin=None)
    return [
        replace(frame, scene=scene, place=partial(Place, None, time))
        for frame, time in zip(frames, times, strict=True)
    ]


def _with_leading_zeros(names: list[str]) -> dict[str, str]:
    """Each name as it is meant. A script that prints `sec.nanosec` writes 0.05 s as .50000000."""
    meant = {name: name for name in names}
    stamps = [stamp for stamp in map(_STAMP.search, names) if stamp and int(stamp[2] or 0)]
    short = [stamp for stamp in stamps if len(stamp[2]) < 9]
    if len(short) in (0, len(stamps)) or any(stamp[2].startswith("0") for stamp in stamps):
        return meant
    # Either leading or trailing zeros were dropped, and one that is left tells which.
    if not any(stamp[2].endswith("0") for stamp in stamps):
        raise DataError(
            f"{short[0].string} has fewer digits after its point than other names, so its time is "
            "in doubt. Rename such files to have nine, with zeros in front if they are nanoseconds."
        )
    for stamp in short:
        name = stamp.string
        meant[name] = name[: stamp.start(2)] + stamp[2].zfill(9) + name[stamp.end(2) :]
    return meant


def _numbers(name: str) -> list[Decimal]:
    return [Decimal(number) for number in _NUMBER.findall(name)]


def _times(names: list[str]) -> list[float | None]:
    """The names' times, if they all have one and those rise."""
    times = []
    for name in names:
        if stamp := _STAMP.search(name):
            times.append(float(f"{stamp[1]}.{stamp[2] or stamp[3] or 0}"))
        elif plain := _SECONDS.fullmatch(name):
            times.append(float(plain[1]))
    # Nanoseconds that follow an underscore without their leading zeros cannot be told from these.
    widths = {len(stamp[3] or "") for stamp in map(_STAMP.search, names) if stamp}
    rising = len(times) == len(names) and times == sorted(set(times))
    return [*times] if rising and len(widths) <= 1 else [None] * len(names)


def _is_placed(frame: Frame) -> bool:
    if frame.scene.crs or frame.place().pose is not None:
        return True
    if frame.scene.scan or "xyz" not in frame.columns:
        return False
    return lies_far_away(next(frame.open().blocks({"xyz"}))["xyz"])


def lies_far_away(xyz: Array) -> bool:
    """Whether no point is within any LiDAR's reach of the origin."""
    reach = np.abs(xyz).max(axis=1)
    return bool((reach > FARTHEST).any() and not (reach <= FARTHEST).any())
