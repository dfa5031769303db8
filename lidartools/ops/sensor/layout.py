"""Where a sensor's rays point, from the first scans of a source."""

import math

import numpy as np

from lidartools.core.content import Array
from lidartools.core.evidence import ENOUGH
from lidartools.core.sensor import MEASURED, Sensor
from lidartools.ops.sensor.beams import Beams, find_beams, traces_a_pattern
from lidartools.ops.sensor.returns import Returns, median, quantiles
from lidartools.ops.sensor.shape import Layout

#: A layout comes from this many frames at the start of a source, which a pipe can hold back.
FIRST_FRAMES = 3
#: Within this many metres, the vehicle's body and motion correction bend the angles.
_NEAR = 1.0


UNKNOWN: Layout = {
    "fixed_beams": None,
    "beam_count": None,
    "beams": None,
    "fov_up": None,
    "fov_down": None,
    "fov_horizontal": None,
    "columns": None,
    "dropouts": None,
}


def layout_of(returns: Returns) -> Layout | None:
    """What one scan shows. Values have four decimals at most, which a tally keeps exactly."""
    if len(returns) < ENOUGH:
        return None
    azimuth = np.sort(returns.azimuth(returns.sample))
    blind = float(np.diff(azimuth, append=azimuth[0] + 360).max())
    span = 360 - round(blind) if blind > 20 else 360
    down, up = elevation_span(returns)
    layout = UNKNOWN.copy()
    if beams := find_beams(returns):
        elevations = sorted(np.round(beams.elevations, 3).tolist(), reverse=True)
        down, up = min(down, elevations[-1]), max(up, elevations[0])
        layout["fixed_beams"], layout["beam_count"] = True, len(elevations)
        layout["beams"] = elevations
        columns, answered = _firings(returns, beams)
        if columns:
            # A scan that stores every ray of a turn was not cropped, wherever nothing returned.
            span = 360 if returns.stored == columns * len(elevations) else span
            rays = len(elevations) * columns * span / 360
            layout["columns"], layout["dropouts"] = columns, round(max(1 - answered / rays, 0), 4)
    elif traces_a_pattern(returns):
        layout["fixed_beams"] = False
    # Outwards to a tenth of a degree, so that the outer beams lie inside.
    layout["fov_up"] = min(math.floor(round(up, 2) * 10 + 1) / 10, 90)
    layout["fov_down"] = max(math.ceil(round(down, 2) * 10 - 1) / 10, -90)
    layout["fov_horizontal"] = span
    return layout


def elevation_span(returns: Returns) -> list[float]:
    """The lowest and highest elevations, but for one return in five hundred at each end."""
    ranges = returns.range.take(returns.sample)
    sines, far = returns.sampled[2] / ranges, ranges > _NEAR
    sines = quantiles(sines[far] if far.mean() > 0.5 else sines, (0.002, 0.998))
    return np.degrees(np.arcsin(np.clip(sines, -1, 1))).tolist()


def _firings(returns: Returns, beams: Beams) -> tuple[int | None, float]:
    """A beam's firings in a full turn, and how many of the scan's rays returned."""
    fullest = beams.numbers[np.argsort(-beams.counts, kind="stable")[:3]].tolist()
    gaps = np.concatenate(
        [np.diff(np.sort(returns.azimuth(np.flatnonzero(beams.number == n)))) for n in fullest]
    )
    # The second return of a ray lies in the same direction as the first.
    second = float(np.mean(gaps < 0.01)) if len(gaps) else 0
    second = second if second > 0.25 else 0
    if not (step := _step(gaps[gaps >= 0.01] if second else gaps)):
        return None, 0
    columns = round(360 / step)
    stored, spare = divmod(returns.stored, max(round(returns.stored / columns), 1))
    if not spare and abs(stored / columns - 1) < 0.01:
        columns = stored
    return columns, len(returns) * (1 - second)


def _step(gaps: Array) -> float | None:
    """The angle between firings, from the gaps between returns, unless too many are missing."""
    if np.count_nonzero(gaps >= 0.01) < 100:
        return None
    usual = median(gaps[gaps >= 0.01])
    single = np.abs(gaps / usual - 1) < 0.4
    if np.mean(gaps < 0.6 * usual) < 0.05:
        return float(gaps[single].mean()) if single.mean() > 0.6 else None
    # Some drivers' azimuths are coarse, so that short gaps and long ones make up for each other.
    return float(gaps[gaps < 3.5 * usual].mean()) if np.mean(gaps > 1.4 * usual) < 0.15 else None


def common_layout(layouts: list[Layout]) -> Layout:
    """One layout of several scans. A beam that met only sky in some is taken from the others."""
    if not layouts:
        return UNKNOWN.copy()
    fullest = max(layouts, key=lambda own: (own["beam_count"] or 0, own["fixed_beams"] is False))
    if not all(_fits(own, fullest) for own in layouts):
        return UNKNOWN.copy()
    alike = [own for own in layouts if own["beam_count"] == fullest["beam_count"]]
    layout = fullest.copy()
    for key, choose in (("fov_up", max), ("fov_down", min), ("fov_horizontal", max)):
        layout[key] = choose(own[key] for own in layouts)  # type: ignore[literal-required]
    if fired := sorted((o["columns"], o["dropouts"] or 0) for o in alike if o["columns"]):
        layout["columns"] = fired[len(fired) // 2][0]
        layout["dropouts"] = median(np.array(fired)[:, 1])
    return layout


def _fits(own: Layout, fullest: Layout) -> bool:
    """Whether one scan's beams can be some of another's."""
    if not (own["beams"] and fullest["beams"]):
        return own["fixed_beams"] in (None, fullest["fixed_beams"])
    table: Array = np.array(fullest["beams"])
    top, bottom = own["beams"][0], own["beams"][-1]
    between = np.abs(table - bottom).argmin() - np.abs(table - top).argmin() + 1
    inside = table[-1] - 2 < bottom and top < table[0] + 2
    return bool(inside and abs(between / len(own["beams"]) - 1) < 0.2)


def why_no_sensor(layout: Layout) -> str:
    """Why a layout gives no range image, or nothing if it does."""
    if layout["fov_up"] is None:
        return "its first scans have too few points, are no single sweeps, or differ in sensor"
    if layout["fixed_beams"] is False:
        return "its sensor has no fixed beams"
    if not layout["beams"]:
        return "its points show no fixed beams"
    if not layout["columns"]:
        return "its points show no even steps along each beam"
    if len(set(layout["beams"])) < len(layout["beams"]):
        return "two of its beams have the same elevation"
    return ""


def as_sensor(layout: Layout) -> Sensor:
    """For a layout that `why_no_sensor` passes."""
    beams, columns, up, down = (
        layout["beams"],
        layout["columns"],
        layout["fov_up"],
        layout["fov_down"],
    )
    assert beams and columns and up is not None and down is not None
    return Sensor(MEASURED, len(beams), columns, float(up), float(down), tuple(beams))
