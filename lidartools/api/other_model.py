"""The second model of `evaluate --against`: how it is read, and what both models are called."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from lidartools.api.options import File
from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.sources.predictions.other_advice import AUTO, advising_against
from lidartools.sources.predictions.pairing import Pairing
from lidartools.sources.request import Input, Request

#: Names of folders and files that say nothing of which model they hold.
_COMMON_NAMES = ("predictions", "prediction", "sequences", "dataset", "logits")


@dataclass(frozen=True)
class OtherModel:
    #: What NAME=PATH called it.
    name: str | None
    #: A path, frames, or None for standard input.
    target: Any
    #: The options of a `Request` that were stated for it alone.
    options: dict[str, Any]

    @classmethod
    def of(cls, against: Input | None, ids: File | None, field: str | None) -> "OtherModel | None":
        given = {"prediction_ids": ids, "prediction_field": field}
        stated = {name: None if value == AUTO else value for name, value in given.items() if value}
        if against is not None:
            return cls(*Request((against,)).inputs()[0], stated)
        if stated:
            raise UsageError("--against-ids and --against-field do nothing without --against")
        return None

    def request(self, of_first: Request) -> Request:
        return replace(of_first, **self.options)

    def files(self) -> list[Path]:
        """Its file of ids, which no output may replace."""
        ids = self.options.get("prediction_ids")
        return [Path(ids)] if ids and Path(ids).is_file() else []

    def joining(self, pairing: Pairing, whole: Source) -> Callable[[Source], Source]:
        join = pairing.joining(whole, self.target, other=True)
        # Shards must agree on these.
        choices = [f"against {choice}" for choice in Request(**self.options).choices()]

        def step(source: Source) -> Source:
            with advising_against():
                source = join(source)
            return source.with_header(choices=(*source.header.choices, *choices))

        return step


def model_names(
    request: Request, predictions: Input | None, other: OtherModel, tagged: str | None
) -> tuple[str, str]:
    """As stated, or else the last parts of their paths that differ, or else their fields."""
    if predictions is not None:
        stated, target = Request((predictions,)).inputs()[0]
    else:
        stated, target = None, request.inputs()[0][1]
    fields = request.prediction_field, other.request(request).prediction_field
    ours = [*_path_names(target), fields[0]]
    theirs = [*_path_names(other.target), fields[1]]
    differing = (pair for pair in zip_longest(ours, theirs) if pair[0] != pair[1])
    first, second = next(differing, (None, None))
    first, second = stated or tagged or first or "first", other.name or second or "other"
    return first, second if second != first else f"{second} (other)"


def _path_names(target: Any) -> list[str]:
    """From the file or folder itself outwards."""
    if not isinstance(target, Path):
        return []
    path = target.resolve() if target.name in ("", "..") else target.absolute()
    names = [path.name if path.is_dir() else path.stem, *reversed(path.parent.parts[1:])]
    return [name for name in names if name not in _COMMON_NAMES]
