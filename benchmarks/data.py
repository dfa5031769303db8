"""The scans that the benchmarks read."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import lidartools

MOST_SCANS = 40


@dataclass(frozen=True)
class Inputs:
    scratch: Path
    #: In the SemanticKITTI layout: up to `MOST_SCANS` labelled scans.
    scans: Path
    #: The validation scans that have predictions, with them.
    predicted: Path
    devkit: Path | None

    @classmethod
    def prepare(
        cls, scratch: Path, scans: Path | None, predictions: Path | None, devkit: Path | None
    ) -> "Inputs":
        source = (
            lidartools.open(scans, split="train,valid") if scans else lidartools.simulate(frames=6)
        )
        step = -(-len(source) // MOST_SCANS)
        lidartools.open(source, frames=f"::{step}").save(scratch / "scans", to="semantickitti")
        if scans and predictions:
            predicted = lidartools.open(
                scans, predictions=predictions, split="valid", frames=f"::{step}"
            )
        else:
            images = lidartools.project_range(scratch / "scans", split="valid", width=512)
            predicted = lidartools.unproject(images, truth=True)
        predicted.save(scratch / "predicted", to="semantickitti")
        return cls(scratch, scratch / "scans", scratch / "predicted", devkit)

    def linked(self, source: Path, scenes: Iterable[str], frames: int) -> Path:
        """A dataset of any length, as hard links to the scans of `source` in turn."""
        root = self.scratch / "linked"
        shutil.rmtree(root, ignore_errors=True)
        scans = cycle(sorted(source.glob("sequences/*/velodyne/*.bin")))
        for scene in scenes:
            for number, scan in zip(range(frames), scans, strict=False):
                for kind, suffix in (
                    ("velodyne", "bin"),
                    ("labels", "label"),
                    ("predictions", "label"),
                ):
                    file = scan.parent.with_name(kind) / f"{scan.stem}.{suffix}"
                    if file.exists():
                        (root / "sequences" / scene / kind).mkdir(parents=True, exist_ok=True)
                        os.link(file, root / "sequences" / scene / kind / f"{number:06d}.{suffix}")
        return root
