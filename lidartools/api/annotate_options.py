"""The options of `annotate`, and which of them go together."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lidartools.api.options import File, Names
from lidartools.core.errors import UsageError
from lidartools.ops.annotate.propagate import MOST_NEIGHBOURS
from lidartools.sources.predictions.pairing import Match, check_match
from lidartools.sources.request import Input, Request

#: The options that mean nothing without another.
_NEEDS = {
    "model": "answers",
    "seed": "answers",
    "box_classes": "boxes",
    "keyframes": "propagate",
    "neighbours": "propagate",
    "predictions": "accept_predictions",
    "accept_share": "accept_predictions",
    "tolerance": "predictions",
}


@dataclass(frozen=True)
class Wanted:
    """Each field is the option of the same name."""

    answers: tuple[Path, ...]
    model: Path | None
    seed: int | None
    corrections: tuple[Path, ...]
    boxes: Path | None
    box_classes: Names | Mapping[str, str] | None
    propagate: bool
    keyframes: File | int | slice | None
    neighbours: int | None
    accept_predictions: bool
    predictions: Input | None
    partial: bool
    match: Match
    tolerance: float | None
    accept_share: float | None
    min_probability: float | None
    replace: bool

    def check(self) -> None:
        for name, needed in _NEEDS.items():
            if getattr(self, name) is not None and getattr(self, needed) in (None, False, ()):
                raise UsageError(f"{_flag(name)} does nothing without {_flag(needed)}")
        if not (self._reads_a_person or self.propagate or self.accept_predictions):
            raise UsageError(
                "say where the labels come from: --answers PATH, --corrections FILE, --boxes PATH, "
                "--propagate or --accept-predictions, or several of them"
            )
        if self.corrections and self.replace:
            raise UsageError(
                "--replace would discard all the labels that were audited. Leave it out: "
                "--corrections changes the labels of its points without it."
            )
        if self.predictions is None and (self.partial or self.match != "position"):
            raise UsageError("--partial and --match say how to pair with --predictions. Give that.")
        check_match(self.match, self.tolerance)
        self._check_numbers()
        self.keyframe_selection()

    def _check_numbers(self) -> None:
        if self.min_probability is not None:
            if not (self.answers or self.accept_predictions):
                raise UsageError("--min-probability is for --answers and --accept-predictions")
            if self.accept_share is not None:
                raise UsageError(
                    "--min-probability is one threshold for all classes, and --accept-share sets "
                    "one for each. Give only one of the two."
                )
            if not 0 <= self.min_probability <= 1:
                raise UsageError("--min-probability takes a number from 0 to 1")
        if self.accept_share is not None and not 0 < self.accept_share <= 1:
            raise UsageError("--accept-share takes a number above 0, up to 1")
        if self.neighbours is not None and not 1 <= self.neighbours <= MOST_NEIGHBOURS:
            raise UsageError(f"--neighbours is limited to 1 to {MOST_NEIGHBOURS} frames")
        if self.seed is not None and self.seed < 0:
            raise UsageError("--seed takes a number from 0 up")

    def keyframe_selection(self) -> Request | None:
        """--keyframes as the --frames or --frames-from that it is spelt like."""
        given = self.keyframes
        if given is None:
            return None
        if isinstance(given, str | os.PathLike) and Path(given).is_file():
            return Request(frames_from=Path(given))
        try:
            return Request.of((), {"frames": given})
        except UsageError:
            raise UsageError(
                "--keyframes takes positions, as in 0 or ::10, or a file with a scene/frame on "
                f"each line, and {str(given)!r} is neither"
            ) from None

    @property
    def _reads_a_person(self) -> bool:
        return bool(self.answers or self.corrections or self.boxes)

    @property
    def streams(self) -> bool:
        """Whether one pass over a pipe may do. Otherwise it waits in a temporary file."""
        looks_twice = self.keyframes is not None or (self.propagate and self.accept_predictions)
        return not (self._reads_a_person or self.predictions is not None or looks_twice)

    def choices(self) -> str:
        """What shards must agree on, besides the files that were read."""
        names = (
            "seed", "box_classes", "propagate", "neighbours", "accept_predictions", "accept_share",
            "min_probability", "replace",
        )  # fmt: skip
        return "annotate " + " ".join(f"{name}={getattr(self, name)}" for name in names)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
