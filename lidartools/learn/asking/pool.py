"""The points that may be asked about: a sample of bounded size, from a bounded number of frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lidartools.core.answers import Answers
from lidartools.core.content import Array, Content, length
from lidartools.core.errors import listed, log
from lidartools.core.frame import Frame
from lidartools.learn.asking import cache
from lidartools.learn.asking.reading import Read, Reader
from lidartools.learn.asking.spots import Spots, pose_of
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames

CANDIDATES = 200_000
#: They come from at most this many frames, with about this many points in all, but from a few.
MOST_FRAMES, MOST_POINTS, FEWEST_FRAMES = 400, 50_000_000, 4
#: In metres: the least and the most that a step from one scan to the next counts as.
_STANDING, _LEAP = 0.05, 3.0


@dataclass(frozen=True)
class Pool:
    spots: Spots
    #: Each candidate's frame, by its number, its row there, and its coordinates as that holds them.
    frame: Array
    point: Array
    xyz: Array
    #: How many of the source's points each stands for.
    weight: Array


class Asked(NamedTuple):
    spots: Spots
    #: The answer about each, or 0 if it was skipped.
    label: Array

    def split(self) -> tuple["Asked", Spots]:
        """Those that were answered, and those that were skipped."""
        given = self.label > 0
        return Asked(self.spots.take(given), self.label[given]), self.spots.take(~given)


def read_pool(reader: Reader, answers: Answers, threads: int) -> tuple[Pool, Asked]:
    chosen = spread_frames(reader.frames, MOST_FRAMES, MOST_POINTS)
    reads = _read(reader, dict.fromkeys(chosen, CANDIDATES // len(chosen)), answers, threads)
    drawn = np.concatenate([read.weight > 0 for read in reads.values()])
    pool = Pool(
        Spots.joined([read.spots.take(read.weight > 0) for read in reads.values()]),
        np.repeat(list(reads), [len(read.rows) for read in reads.values()])[drawn],
        np.concatenate([read.rows for read in reads.values()])[drawn],
        np.concatenate([read.xyz for read in reads.values()])[drawn],
        np.concatenate([read.weight for read in reads.values()])[drawn],
    )
    return pool, _asked(reader, reads, answers)


def read_asked(reader: Reader, answers: Answers, threads: int) -> Asked:
    """Without a pool. There must be an answer."""
    return _asked(reader, _read(reader, {}, answers, threads), answers)


def mention_missing_poses(frames: Sequence[Frame]) -> None:
    scans = [frame for frame in frames if frame.scene.scan]
    scenes = {frame.scene.name: None for frame in scans if pose_of(frame) is None}
    if scenes and len(scans) > 1:
        log.warning(
            "the scans of %s have no poses, so an answer helps far less outside its own scan. "
            "If they are a drive, `lidartools register` would help.",
            listed(scenes, 3),
        )


def _read(
    reader: Reader, quotas: dict[int, int], answers: Answers, threads: int
) -> dict[int, Read]:
    frames = reader.frames
    numbers = {f.key: n for n, f in enumerate(frames) if n in quotas or len(answers.rows_of(f))}

    def read(frame: Frame, _: Content) -> Read:
        return reader.read(numbers[frame.key], quotas.get(numbers[frame.key], 0), answers)

    with Progress(len(numbers)) as progress:
        reads = map_frames([frames[n] for n in numbers.values()], read, threads, progress)
        found = dict(zip(numbers.values(), reads, strict=True))
    cache.trim()
    return found


def _asked(reader: Reader, reads: dict[int, Read], answers: Answers) -> Asked:
    spots, labels = [], []
    for number, read in reads.items():
        rows = answers.rows_of(reader.frames[number])
        _, held, given = np.intersect1d(read.rows, answers.point[rows], return_indices=True)
        spots.append(read.spots.take(held))
        labels.append(answers.label[rows[given]])
    return Asked(Spots.joined(spots), np.concatenate(labels))


def spread_frames(
    frames: Sequence[Frame], most_frames: int = MOST_FRAMES, most_points: int = MOST_POINTS
) -> list[int]:
    """Frames at even distances along the drives, so that a wait at a red light counts little."""
    sampled = {0, len(frames) // 2, len(frames) - 1}
    most = most_frames
    if len(frames) > FEWEST_FRAMES:
        points = sum(length(b) for n in sampled for b in frames[n].open().blocks({"xyz"}))
        most = min(max(most_points * len(sampled) // (points + 1), FEWEST_FRAMES), most_frames)
    if len(frames) <= most:
        return list(range(len(frames)))
    travelled = np.cumsum([1.0, *(_step(*pair) for pair in pairwise(frames))])
    marks = (np.arange(most) + 0.5) * travelled[-1] / most
    return np.unique(np.searchsorted(travelled, marks)).tolist()


def _step(before: Frame, frame: Frame) -> float:
    start, end = pose_of(before), pose_of(frame)
    if start is None or end is None:
        return 1.0
    return float(np.clip(np.linalg.norm(end[:3, 3] - start[:3, 3]), _STANDING, _LEAP))
