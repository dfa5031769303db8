"""A trained model in HDF5: JSON and plain arrays, so that opening one runs no code."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import xxhash

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.labels import LabelSet
from lidartools.core.shapes import misfit
from lidartools.core.source import Header
from lidartools.core.tally import Summary
from lidartools.store.checked import damaged, write_array, write_texts
from lidartools.store.file import Stored, creating, seal
from lidartools.store.results import read_summary
from lidartools.store.sniff import is_ours


class Domain(TypedDict):
    """What a model's training frames were like."""

    #: "scan", "map" or both.
    kinds: list[str]
    #: For each measure, its least and greatest value in a training frame.
    least: dict[str, float]
    greatest: dict[str, float]


@dataclass(frozen=True)
class Trained:
    model: str
    label_set: LabelSet
    seed: int
    #: The columns that it reads.
    columns: tuple[str, ...]
    #: The scene and name of each training frame, and a hash of its coordinates.
    frames: list[tuple[str, str]] = field(repr=False)
    fingerprints: list[int] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    arrays: dict[str, Array] = field(repr=False)
    #: False for a checkpoint.
    finished: bool = True
    #: The first release's files have none.
    domain: Domain | None = field(default=None, repr=False)
    #: Between the points of its training maps, in metres. None for scans, and up to release 0.2.0.
    spacing: float | None = None
    #: Of its training maps' points, for `learn.marks`. Empty for scans, and up to release 0.2.0.
    marks: Array = field(default_factory=lambda: np.zeros(0, np.uint64), repr=False)
    #: The options that augmented its training frames, and the fingerprints of the recorded scans
    #: that those were made of.
    augmented: list[str] = field(default_factory=list)
    recorded: list[int] = field(default_factory=list, repr=False)

    @property
    def known_fingerprints(self) -> frozenset[int]:
        """Of every frame that is no test of the model."""
        return frozenset([*self.fingerprints, *self.recorded])

    @property
    def intensity(self) -> bool:
        return "intensity" in self.columns

    def heading(self) -> dict[str, Any]:
        """What predictions record of the model that made them."""
        digest = xxhash.xxh3_64()
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return {
            "model": self.model,
            "label_set": self.label_set.name,
            "seed": self.seed,
            "intensity": self.intensity,
            "training_frames": len(self.frames),
            "digest": digest.hexdigest(),
            **({"augmented": self.augmented} if self.augmented else {}),
        }


def write_model(path: Path, trained: Trained, commands: tuple[str, ...]) -> None:
    summary: Summary = {
        "kind": "model",
        **trained.heading(),
        "columns": list(trained.columns),
        "spacing": trained.spacing,
        "finished": trained.finished,
        "classes": trained.label_set.names,
        "scenes": list(dict.fromkeys(scene for scene, _ in trained.frames)),
        "frames": len(trained.frames),
        "settings": trained.settings,
        "domain": trained.domain,
        "arrays": {name: list(values.shape) for name, values in trained.arrays.items()},
    }
    with creating(path) as file:
        write_texts(file, "summary", [json.dumps(summary)])
        write_texts(file, "frames/scene", [scene for scene, _ in trained.frames])
        write_texts(file, "frames/name", [name for _, name in trained.frames])
        write_array(file, "frames/fingerprint", np.array(trained.fingerprints, np.uint64))
        if len(trained.marks):
            write_array(file, "frames/marks", trained.marks)
        if trained.recorded:
            write_array(file, "frames/recorded", np.array(trained.recorded, np.uint64))
        for name, values in trained.arrays.items():
            write_array(file, f"arrays/{name}", np.atleast_1d(values))
        header = Header(trained.label_set, layers={"model": trained.heading()}, commands=commands)
        seal(file, "model", header)


class _Saved(TypedDict):
    """What reading a model needs of its summary."""

    model: str
    seed: int
    intensity: bool
    columns: NotRequired[list[str]]
    spacing: NotRequired[float | None]
    finished: bool
    settings: dict[str, Any]
    domain: NotRequired[Domain | None]
    augmented: NotRequired[list[str]]
    arrays: dict[str, list[int]]


def read_model(path: Path) -> Trained:
    if not path.is_file():
        raise DataError(f"there is no model file {path}. `lidartools train -o {path}` makes one.")
    stored = Stored.open(path, str(path)) if is_ours(path) else None
    if stored is None or stored.kind != "model":
        raise DataError(f"{path} is not a model. Give a file that `lidartools train` wrote.")
    with stored.file:
        summary: Any = read_summary(stored)
        if problem := misfit(summary, _Saved):
            raise damaged(str(path), problem, "summary")
        arrays = {name: stored.array(f"arrays/{name}") for name in summary["arrays"]}
        for name, shape in summary["arrays"].items():
            fits = min(shape, default=0) >= 0 and math.prod(shape) == arrays[name].size
            if arrays[name].dtype.kind not in "biuf" or not fits:
                raise damaged(str(path), "it is not the numbers that are listed", f"arrays/{name}")
            arrays[name] = arrays[name].reshape(shape)
        marks, recorded = (
            np.array(stored.array(name) if name in stored.file else (), np.uint64)
            for name in ("frames/marks", "frames/recorded")
        )
        return Trained(
            model=summary["model"],
            label_set=stored.header.label_set,
            seed=summary["seed"],
            columns=_columns_read(summary),
            frames=list(zip(*map(stored.texts, ("frames/scene", "frames/name")), strict=True)),
            fingerprints=stored.array("frames/fingerprint").tolist(),
            settings=dict(summary["settings"]),
            arrays=arrays,
            finished=summary["finished"],
            domain=summary.get("domain"),
            spacing=summary.get("spacing"),
            marks=marks,
            augmented=summary.get("augmented", []),
            recorded=recorded.tolist(),
        )


def _columns_read(summary: Summary) -> tuple[str, ...]:
    if "columns" in summary:
        return tuple(summary["columns"])
    # The first release's files say only whether the model reads intensity.
    return ("xyz", "intensity") if summary["intensity"] else ("xyz",)
