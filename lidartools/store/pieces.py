"""Frames as a stream carries them: in pieces of one block, several of which may share a part."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import h5py
import numpy as np

from lidartools.core.content import Array, Layer, concatenate, length


class Piece(NamedTuple):
    """One block of a frame. The frame's last piece carries its layers too."""

    frame: int
    last: bool
    groups: dict[str, Layer]

    @property
    def size(self) -> int:
        return sum(rows.nbytes for group in self.groups.values() for rows in group.values())

    def is_like(self, other: "Piece") -> bool:
        """Whether the two have the same datasets, and so can share a part."""
        return self.groups.keys() == other.groups.keys() and all(
            rows.keys() == other.groups[group].keys() for group, rows in self.groups.items()
        )


def first_seed(header: h5py.File) -> int:
    """Seals count up from here, so a part fits only its own place in its own stream."""
    return int(header["checksums/header"][0] ^ header["checksums/frames/name"][0]) >> 1


def join(pieces: list[Piece]) -> dict[str, Array]:
    """The datasets of a part. Those of a single piece are its own arrays."""
    datasets = {
        "frames/index": np.array([piece.frame for piece in pieces]),
        "frames/last": np.array([piece.last for piece in pieces], np.uint8),
    }
    for group in pieces[0].groups:
        members = [piece.groups[group] for piece in pieces]
        datasets[f"{group}/offsets"] = np.array([0, *accumulate(map(length, members))])
        datasets |= {f"{group}/{name}": rows for name, rows in concatenate(members).items()}
    return datasets


def split(datasets: dict[str, Array]) -> Iterator[Piece]:
    groups: dict[str, Layer] = {}
    for path, values in datasets.items():
        group, _, name = path.partition("/")
        groups.setdefault(group, {})[name] = values
    frames, _ = groups.pop("frames"), groups.pop("seal")
    offsets = {group: members.pop("offsets").tolist() for group, members in groups.items()}
    for i, (frame, last) in enumerate(zip(frames["index"], frames["last"], strict=True)):
        rows = {
            group: {
                name: values[slice(*offsets[group][i : i + 2])] for name, values in arrays.items()
            }
            for group, arrays in groups.items()
        }
        yield Piece(int(frame), bool(last), rows)
