"""A simulated airborne survey, whose fields vary as a real one's do, and so compress alike."""

import math
from pathlib import Path

import laspy
import numpy as np
import pyproj

#: Pulses in a square metre, as in a national survey.
_DENSITY = 20
_STRIP_METRES = 500
_CORNER = 770_000, 6_277_000
_PULSES_AT_ONCE = 500_000
_GROUND, _LOW_VEGETATION, _HIGH_VEGETATION, _BUILDING = 2, 3, 5, 6

Fields = dict[str, np.ndarray]


def write_flight(path: Path, count: int, point_format: int) -> None:
    """Strips flown side by side, with the points in the order of their times."""
    header = laspy.LasHeader(
        version="1.4" if point_format >= 6 else "1.2", point_format=point_format
    )
    header.scales, header.offsets = np.full(3, 0.01), np.array([*_CORNER, 0.0])
    header.add_crs(pyproj.CRS("EPSG:2154"))
    random, left, first = np.random.default_rng(0), count, 0
    with laspy.open(path, "w", header=header) as writer:
        while left:
            fields = _echoes(_pulses(first + np.arange(_PULSES_AT_ONCE), random), random)
            points = laspy.ScaleAwarePointRecord.zeros(min(len(fields["x"]), left), header=header)
            for name in fields.keys() & {*"xyz", *header.point_format.dimension_names}:
                points[name] = fields[name][:left]
            writer.write_points(points)
            left, first = left - len(points), first + _PULSES_AT_ONCE


def _pulses(number: np.ndarray, random: np.random.Generator) -> Fields:
    """A mirror swings from side to side, and each strip is four times as long as it is wide."""
    per_line = round(_STRIP_METRES * math.sqrt(_DENSITY))
    strip, along = np.divmod(number / per_line, 4 * per_line)
    across = abs(along % 2 - 1)
    x, y = (strip + across) * _STRIP_METRES, along * _STRIP_METRES / per_line
    degrees = (across - 0.5) * 40
    return {
        "x": x + random.normal(0, 0.02, len(x)),
        "y": y + random.normal(0, 0.02, len(x)),
        "gps_time": 3e8 + 60 * strip + number / 6e5,
        "point_source_id": (strip + 1).astype(np.uint16),
        "scan_direction_flag": (along % 2).astype(np.uint8),
        "scan_angle_rank": np.rint(degrees).astype(np.int8),
        "scan_angle": np.rint(degrees / 0.006).astype(np.int16),
    }


def _echoes(pulses: Fields, random: np.random.Generator) -> Fields:
    """One from open ground or a roof, and up to four from a wood, of which the last is lowest."""
    x, y = pulses["x"], pulses["y"]
    canopy = 20 * np.maximum(np.sin(x / 19) * np.sin(y / 17) - 0.3, 0)
    returns = np.where(canopy > 0, random.choice([1, 2, 3, 4], len(x), p=[0.4, 0.35, 0.2, 0.05]), 1)
    pulse = np.repeat(np.arange(len(x)), returns)
    fields = {name: values[pulse] for name, values in pulses.items()}
    x, y, canopy, count = fields["x"], fields["y"], canopy[pulse], len(pulse)
    number = np.arange(count) - (np.cumsum(returns) - returns)[pulse] + 1

    on_roof = (canopy == 0) & (x % 45 < 14) & (y % 35 < 12)
    depth = (number - 1) / np.maximum(returns[pulse] - 1, 1)
    height = canopy * (1 - depth) * random.uniform(0.85, 1, count) + on_roof * (6 + y % 35 / 4)
    classes = np.select(
        [on_roof, height > 1.5, height > 0], [_BUILDING, _HIGH_VEGETATION, _LOW_VEGETATION], _GROUND
    )
    shade = 110 + 30 * np.sin(x / 3) * np.sin(y / 4) - 40 * (canopy > 0)
    for name, tint in (("red", 1.0), ("green", 1.1), ("blue", 0.9), ("nir", 1.4)):
        fields[name] = (shade * tint + random.normal(0, 1.5, count)).astype(np.uint16) * 256
    return fields | {
        "x": x + _CORNER[0],
        "y": y + _CORNER[1],
        "z": 30 + 5 * np.sin(x / 80 + y / 130) + height + random.normal(0, 0.02, count),
        "classification": classes.astype(np.uint8),
        "return_number": number.astype(np.uint8),
        "number_of_returns": returns[pulse].astype(np.uint8),
        "intensity": (shade * 12 / number * random.uniform(0.8, 1.2, count)).astype(np.uint16),
    }
