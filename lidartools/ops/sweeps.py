"""When a scan's points were measured, and how long after the scan before it."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed
from lidartools.core.frame import Frame
from lidartools.core.source import Header

#: What drivers call a point's time, without case or underscores.
TIME_NAMES = (
    "t time times timestamp timestamps stamp offsettime timeoffset pointtime pointtimeoffset "
    "reltime relativetime gpstime"
)
_UNITS = (1.0, 1e-3, 1e-6, 1e-9)
#: Where frames have no times, consecutive numbers are taken to be this many seconds apart.
USUAL_PERIOD = 0.1
#: A name above this is a time stamp in an unknown unit, not a count.
_HIGHEST_NUMBER = 10**8
#: A sweep lasts about as long as the time between two scans, or less if it is cropped or scans
#: are skipped. These bounds are less than a thousand apart, so at most one unit fits.
_LEAST_SHARE, _MOST_SHARE = 0.02, 1.5


class Step(NamedTuple):
    """From one frame to the next."""

    seconds: float
    #: Whether the frames' times gave it, and not their names.
    timed: bool


def step_between(before: Frame, frame: Frame) -> Step:
    start, end = before.place().time, frame.place().time
    if start is not None and end is not None and start != end:
        return Step(end - start, timed=True)
    names = before.name, frame.name
    if all(name.isdecimal() and int(name) < _HIGHEST_NUMBER for name in names):
        return Step((int(frame.name) - int(before.name)) * USUAL_PERIOD, timed=False)
    return Step(USUAL_PERIOD, timed=False)


def time_column(frame: Frame, header: Header, stated: str | None) -> str | None:
    """The column of each point's time, if the frame has one."""
    if stated == "none":
        return None
    fields = {
        column.field or column.name: column.name
        for column in header.columns.values()
        if column.name in frame.columns and not column.shape
    }
    if stated:
        if stated not in fields and stated not in fields.values():
            raise DataError(
                f"{frame.key} has no field {stated!r} for --time-field. "
                f"Its fields: {listed(fields, 40) or 'only standard ones'}."
            )
        return fields.get(stated, stated)
    found = [name for name in fields if name.lower().replace("_", "") in TIME_NAMES.split()]
    if len(found) > 1:
        raise DataError(
            f"{frame.key}: the points' times could be {' or '.join(found)}. "
            f"Say which, as in --time-field {found[0]}, or give --time-field none."
        )
    return fields[found[0]] if found else None


def phases(times: Array, last_end: float | None, step: Step, name: str) -> Array | None:
    """Each point's time as a share of the step: 0 for the last point, and negative before it.

    `last_end` is the latest time in the scan before. None if the points are of one instant.
    """
    before_end = -(times.max() - times).astype(np.float64)
    span = -before_end.min()
    if not span:
        return None
    # Times that run on from scan to scan measure the step themselves, whatever their unit.
    steps = [] if last_end is None else [float(times.max()) - last_end]
    steps = [length for length in steps if length * _MOST_SHARE >= span]
    if times.min() >= 0 and 0.9 < span <= times.max() <= 1:
        # Shares of a sweep, and no unit of time.
        steps.append(max(step.seconds / USUAL_PERIOD, 1) if not step.timed else 1)
    steps += [step.seconds / unit for unit in _UNITS] if step.timed else []
    steps += [] if step.timed else [span * step.seconds / USUAL_PERIOD]
    for length in steps:
        if _LEAST_SHARE <= span / length <= _MOST_SHARE:
            return before_end / length
    raise DataError(
        f"{name}: its points' times span {span:g}, which in no usual unit fits the "
        f"{step.seconds:.3g} s since the frame before. Name their field with --time-field, or "
        "give --time-field none."
    )
