"""Each option of `augment` beside its published method in NumPy, and beside copying the frame.

Both start from scans in memory, and give points, intensities, classes and instances.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import agree, duration, heading, race, row
from lidartools.core.content import Array, Block, InMemory
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.run.threads import keep_freed_memory

COLUMNS = ("xyz", "intensity", "label", "instance")
SCANS = 12
#: Rows of x, y, z and intensity, and each point's class with its instance in the upper 16 bits.
Scan = tuple[Array, Array]
random = np.random.default_rng(0)


def about_z(angle: float) -> Array:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)


def rotate(scan: Scan, _: Scan) -> Scan:
    points = scan[0].copy()
    points[:, :3] = points[:, :3] @ about_z(random.uniform(-np.pi, np.pi))
    return points, scan[1]


def flip(scan: Scan, _: Scan) -> Scan:
    points = scan[0].copy()
    for axis in np.flatnonzero(random.random(2) < 0.5):
        points[:, axis] *= -1
    return points, scan[1]


def scale(scan: Scan, _: Scan) -> Scan:
    points = scan[0].copy()
    points[:, :3] *= random.uniform(0.95, 1.05)
    return points, scan[1]


def jitter(scan: Scan, _: Scan) -> Scan:
    points = scan[0].copy()
    points[:, :3] += random.normal(0, 0.01, (len(points), 3))
    return points, scan[1]


def where(scan: Scan, chosen: Array) -> Scan:
    return scan[0][chosen], scan[1][chosen]


def together(parts: list[Scan]) -> Scan:
    points, labels = zip(*parts, strict=True)
    return np.concatenate(points), np.concatenate(labels)


def dropout(scan: Scan, _: Scan) -> Scan:
    return where(scan, random.random(len(scan[0])) >= 0.1)


def polar(scan: Scan, other: Scan) -> Scan:
    start = random.uniform(-np.pi, 0)
    yaws = [np.arctan2(points[:, 1], points[:, 0]) for points, _ in (scan, other)]
    ours, theirs = ((yaw > start) & (yaw < start + np.pi) for yaw in yaws)
    classes = other[1] & 0xFFFF
    things = (classes >= 1) & (classes <= 8)
    parts = [where(scan, ~ours), where(other, theirs | things)]
    objects, labels = where(other, things)
    for third in range(2):
        copy = objects.copy()
        copy[:, :3] = copy[:, :3] @ about_z((third + random.random()) * 2 * np.pi / 3)
        parts.append((copy, labels))
    return together(parts)


def pitch_of(points: Array) -> Array:
    return np.arctan2(points[:, 2], np.sqrt(points[:, 0] ** 2 + points[:, 1] ** 2))


def laser(scan: Scan, other: Scan) -> Scan:
    borders = np.radians(np.linspace(3, -25, random.integers(4, 9) + 1))
    pitches = [pitch_of(points).clip(borders[-1] + 1e-5, borders[0]) for points, _ in (scan, other)]
    parts = []
    for band in range(len(borders) - 1):
        pitch = pitches[band % 2]
        inside = (pitch <= borders[band]) & (pitch > borders[band + 1])
        parts.append(where((scan, other)[band % 2], inside))
    return together(parts)


def beams_of(points: Array) -> Array:
    """A new beam starts wherever the azimuth passes straight ahead."""
    share = 0.5 * (1 - np.arctan2(points[:, 1], -points[:, 0]) / np.pi)
    starts = (share[1:] < 0.2) & (share[:-1] > 0.8)
    return np.append(0, np.cumsum(starts)).clip(0, 63)


def beams(scan: Scan, _: Scan) -> Scan:
    return where(scan, beams_of(scan[0]) % 2 == 0)


def missing_beams(scan: Scan, _: Scan) -> Scan:
    return where(scan, ~np.isin(beams_of(scan[0]), random.integers(4, 59, 32)))


def cross_sensor(scan: Scan, other: Scan) -> Scan:
    points, labels = beams(scan, other)
    return points[::2].copy(), labels[::2].copy()


def crosstalk(scan: Scan, _: Scan) -> Scan:
    points, labels = scan[0].copy(), scan[1].copy()
    rows = random.choice(len(points), int(0.008 * len(points)), replace=False)
    points[rows] += random.normal(0, 3, (len(rows), 4))
    labels[rows] = 0
    return points, labels


def incomplete_echo(scan: Scan, _: Scan) -> Scan:
    kept, classes = np.ones(len(scan[0]), bool), scan[1] & 0xFFFF
    for vehicle in range(1, 6):
        if len(rows := np.flatnonzero(classes == vehicle)) > 10:
            kept[random.choice(rows, int(0.85 * len(rows)), replace=False)] = False
    return where(scan, kept)


def motion_blur(scan: Scan, _: Scan) -> Scan:
    points = scan[0].copy()
    points[:, :3] += random.normal(0, 0.25, 3)
    for axis, spread in enumerate((0.025, 0.025, 0.0125)):
        points[:, axis] += random.normal(0, spread, len(points))
    return points, scan[1]


def without(scan: Scan, rows: Array) -> Scan:
    return np.delete(scan[0], rows, axis=0), np.delete(scan[1], rows)


def beam_by_beam(scan: Scan, lost: Array) -> Scan:
    beam = beams_of(scan[0])
    for number in lost:
        scan, beam = without(scan, beam == number), beam[beam != number]
    return scan


def missing_beams_in_turn(scan: Scan, _: Scan) -> Scan:
    return beam_by_beam(scan, random.integers(4, 59, 32))


def beams_in_turn(scan: Scan, _: Scan) -> Scan:
    return beam_by_beam(scan, np.arange(1, 64, 2))


def cross_sensor_in_turn(scan: Scan, other: Scan) -> Scan:
    points, labels = beams_in_turn(scan, other)
    return points[::2].copy(), labels[::2].copy()


def incomplete_echo_in_turn(scan: Scan, _: Scan) -> Scan:
    for vehicle in range(1, 6):
        if len(rows := np.flatnonzero(scan[1] & 0xFFFF == vehicle)) > 10:
            scan = without(scan, random.choice(rows, int(0.85 * len(rows)), replace=False))
    return scan


#: Robo3D deletes one beam or class after another, where one mask would do. Both ways are timed.
IN_TURN = {
    beams: beams_in_turn,
    missing_beams: missing_beams_in_turn,
    cross_sensor: cross_sensor_in_turn,
    incomplete_echo: incomplete_echo_in_turn,
}
METHODS: list[tuple[dict[str, Any], Callable[[Scan, Scan], Scan]]] = [
    ({"rotate": True}, rotate),
    ({"flip": True}, flip),
    ({"scale": True}, scale),
    ({"jitter": True}, jitter),
    ({"dropout": True}, dropout),
    ({"blend": "polar"}, polar),
    ({"blend": "laser"}, laser),
    ({"beams": 32}, beams),
    ({"corrupt": "missing-beams:moderate"}, missing_beams),
    ({"corrupt": "cross-sensor:moderate"}, cross_sensor),
    ({"corrupt": "crosstalk:moderate"}, crosstalk),
    ({"corrupt": "incomplete-echo:moderate"}, incomplete_echo),
    ({"corrupt": "motion-blur:moderate"}, motion_blur),
]


def in_memory(inputs: Inputs) -> tuple[Source, list[Block], list[Scan]]:
    """The same scans as frames, as the columns of those, and as the published methods hold them."""
    source = lidartools.open(inputs.scans, split="train").source()
    frames, blocks, scans = [], [], []
    for frame in source.frames[:: -(-len(source.frames) // SCANS)]:
        block = frame.open().whole(COLUMNS)
        points = np.column_stack([block["xyz"], block["intensity"]])
        blocks.append(block | {"xyz": points[:, :3], "intensity": points[:, 3]})
        scans.append((points, block["label"] | block["instance"].astype(np.uint32) << 16))
        frames.append(frame.with_content(frozenset(COLUMNS), partial(InMemory, blocks[-1])))
    return replace(source, frames=frames), blocks, scans


def copy(block: Block) -> list[Array]:
    """As quickly as NumPy can: the records of x, y, z and intensity in one piece."""
    return [values.copy() for values in (block["xyz"].base, block["label"], block["instance"])]


def read(frame: Frame) -> Block:
    return frame.open().whole(COLUMNS)


def of_pair(method: Callable[[Scan, Scan], Scan], pair: tuple[Scan, Scan]) -> Scan:
    return method(*pair)


def check(words: str, ours: list[Block], theirs: list[Scan]) -> None:
    """Draws differ, so the two must agree in how many points they give, and how far off."""
    for what, found, wanted in (
        ("points", [len(o["xyz"]) for o in ours], [len(points) for points, _ in theirs]),
        (
            "ranges",
            [np.linalg.norm(o["xyz"], axis=1).mean() for o in ours],
            [np.linalg.norm(points[:, :3], axis=1).mean() for points, _ in theirs],
        ),
    ):
        tolerance = 0.15 if "blend" in words or "missing" in words else 0.03
        agree(abs(np.mean(found) / np.mean(wanted) - 1) < tolerance, f"the {what} of {words}")


def run(inputs: Inputs) -> None:
    # As in any command. Otherwise all three would spend most of their time on page faults.
    keep_freed_memory()
    source, blocks, scans = in_memory(inputs)
    pairs = list(zip(scans, scans[1:] + scans[:1], strict=True))
    heading("option", "ours", "NumPy", "in Robo3D's steps", "copying the frame")
    for options, method in METHODS:
        ((name, value),) = options.items()
        words = f"--{name}" if value is True else f"--{name} {value}"
        frames = lidartools.augment(source, **options).source().frames
        peers = [partial(of_pair, own) for own in (method, IN_TURN.get(method)) if own]
        for peer in peers:
            check(words, list(map(read, frames)), list(map(peer, pairs)))
        ours, floor, *theirs = race(
            (read, frames), (copy, blocks), *((p, pairs) for p in peers), rounds=5
        )
        beside = [f"{duration(seconds)}, {seconds / ours:.1f}x ours" for seconds in theirs]
        within = f"{duration(floor)}, within {ours / floor:.1f}x"
        row(f"`{words}`", duration(ours), *[*beside, ""][:2], within)
