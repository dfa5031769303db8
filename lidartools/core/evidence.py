"""Whether points bear out a sensor and an intensity scale. Each `why_not` is empty if they do."""

import numpy as np

from lidartools.core.content import Array, Block
from lidartools.core.scene import Scene
from lidartools.core.sensor import Sensor, recognised_presets

#: Fewer points than this, such as those of a hand-made frame, say nothing of what recorded them.
ENOUGH = 500
_SAMPLED = 4096
#: Within this many metres, where the lasers sit in their housing bends the angles.
_NEAR = 2.5
#: Units of one model differ by up to this many degrees, and motion correction adds to it.
_SLACK = 2.0
_STRAY_SHARE = 0.02
#: A point within this many degrees of a beam is on it.
_ON_BEAM = 0.1


def elevations(scene: Scene, xyz: Array) -> Array:
    """In degrees, for a sample of a scan's points."""
    # Steps of the golden ratio favour no beam, in whatever order the points come.
    chosen = (np.arange(_SAMPLED) * 0.6180339887 % 1 * len(xyz)).astype(np.int64)
    xyz = xyz[chosen] if len(xyz) > _SAMPLED else xyz
    x, y, z = scene.from_sensor(xyz[scene.valid(xyz)]).astype(np.float64).T
    across = np.hypot(x, y)
    return np.degrees(np.arctan2(z, across))[np.hypot(across, z) > _NEAR]


def why_not_sensor(sensor: Sensor, angles: Array) -> str:
    outside = (angles > sensor.fov_up + _SLACK) | (angles < sensor.fov_down - _SLACK)
    if len(angles) < ENOUGH or outside.mean() <= _STRAY_SHARE:
        return ""
    return (
        f"{outside.mean():.0%} of its points lie outside the {sensor.fov_down:g} to "
        f"{sensor.fov_up:g} degrees of the sensor {sensor.name}"
    )


def fitting_sensor(usual: Sensor, angles: Array) -> Sensor | None:
    """The preset that the angles show, or else the usual one unless they speak against it."""
    if len(angles) < ENOUGH:
        return usual
    ends = np.sort(angles)[[len(angles) // 1000, -1 - len(angles) // 1000]]
    shown = [sensor for sensor in recognised_presets() if _is_shown(sensor, angles, *ends)]
    if shown and usual not in shown:
        return min(shown, key=lambda s: (not _on_beams(s, angles), abs(s.fov_down - ends[0])))
    return None if why_not_sensor(usual, angles) else usual


def _is_shown(sensor: Sensor, angles: Array, lowest: float, highest: float) -> bool:
    """The lowest beam always meets the ground, but the highest may meet only sky."""
    if abs(lowest - sensor.fov_down) > _SLACK or why_not_sensor(sensor, angles):
        return False
    if _on_beams(sensor, angles):
        return True
    # A sensor of more beams has points midway between these.
    between = bool(sensor.beams) and (_off_beam(sensor, angles) > 0.5).mean() > 0.15
    return abs(highest - sensor.fov_up) <= _SLACK and not between


def _on_beams(sensor: Sensor, angles: Array) -> bool:
    return bool(sensor.beams) and bool((_off_beam(sensor, angles) < _ON_BEAM).mean() > 0.9)


def _off_beam(sensor: Sensor, angles: Array) -> Array:
    beams = np.array(sensor.beams[::-1])
    return np.abs(angles - beams[np.searchsorted((beams[1:] + beams[:-1]) / 2, angles)])


def why_not_scale(scale: float, intensity: Array) -> str:
    if why := why_above_scale(scale, intensity):
        return why
    if scale < 100 or len(intensity) < ENOUGH or (np.abs(intensity) > 1).any():
        return ""
    if (intensity != np.rint(intensity)).any():
        return f"its intensities lie within 0 to 1, far below the scale of {scale:g}"
    return ""


def why_above_scale(scale: float, intensity: Array) -> str:
    # Some datasets clip their brightest returns, and give that as the scale.
    above = intensity[intensity > 1.1 * scale]
    if len(above := above[np.isfinite(above)]):
        return f"its intensities reach {above.max():g}, past the scale of {scale:g}"
    return ""


def doubts(scene: Scene, block: Block) -> list[str]:
    """What a frame's points say against its scene, each with the way to mend it."""
    against = {}
    if scene.sensor and scene.scan and scene.units and "xyz" in block:
        against["--sensor"] = why_not_sensor(scene.sensor, elevations(scene, block["xyz"]))
    if scene.intensity_scale and "intensity" in block:
        against["--intensity-scale"] = why_not_scale(scene.intensity_scale, block["intensity"])
    return [f"{why}. Give the right one with {option}." for option, why in against.items() if why]
