"""Predictions in a source that has frames of its own: our HDF5, an export or a cloud."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.core import document
from lidartools.core.content import Block, Wrapped
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Source
from lidartools.formats.dataset import OWN_DEFINITION
from lidartools.sources.opening import open_whole
from lidartools.sources.predictions.files import key_of
from lidartools.sources.predictions.output import Output
from lidartools.sources.probabilities import SCORE_NAMES, find_scores
from lidartools.sources.request import Request

_AS_PREDICTED = {
    "prediction": "label",
    "raw_prediction": "raw_label",
    "predicted_instance": "instance",
}


def output_of_source(source: Source, name: str, request: Request) -> Output:
    """Its predictions or, if it has none, its labels."""
    header, first = source.header, next(iter(source.scenes.values()), None)
    extras = first.extras if first else {}
    scores = find_scores(source, request.prediction_field)
    present = set[str]().union(*{frame.columns for frame in source.frames})
    if (
        scores
        and header.label_set.sparse
        and not (request.prediction_field or request.prediction_ids)
    ):
        # Beside ASPRS's classes any width could be right, so the name alone proves nothing.
        scores = None
    frames, insist, role = source.frames, "", "raw_prediction"
    if not (scores or present & {"prediction", "raw_prediction"}):
        role, insist = "raw_label", _check_labels_may_stand_in(source, name, extras)
        frames = [_labels_as_predictions(frame) for frame in frames]
        present = set[str]().union(*{frame.columns for frame in frames})

    own = extras.get("fields", {}).get(role, role.removeprefix("raw_"))
    place = f"the folder {own}" if own.endswith("/") else f"the field {own}"
    stated = any(choice.startswith("prediction_ids=") for choice in header.choices)
    certain = stated or bool(extras.get("exported"))
    # Any LAS file is taken for ASPRS, so that says nothing of a model's ids.
    nameless = header.label_set.inferred or header.label_set.name == "asprs"
    ids, width = "raw_prediction" if "raw_prediction" in present else "", 0
    if scores and (request.prediction_field or not present & {"prediction", "raw_prediction"}):
        ids, width, place = scores.name, scores.shape[0], f"the field {scores.field or scores.name}"
    if ids and (width or request.prediction_ids or (nameless and not stated)):
        header = replace(header, label_set=NO_LABELS)
    several = len(frames) > 1
    return Output(
        {
            key_of(f): replace(f, file=f"{name} ({f.key})" if several else name)
            for f in frames
            if f.columns & {ids, "prediction"} or f.fault
        },
        place,
        ids, width, header, insist, certain,
    )  # fmt: skip


def _check_labels_may_stand_in(source: Source, name: str, extras: dict[str, Any]) -> str:
    """Returns the option that insists on them."""
    if faults := [frame.fault for frame in source.frames if frame.fault]:
        raise DataError(faults[0])
    others = [column.field or column.name for column in source.header.columns.values()]
    if not any(frame.columns & {"label", "raw_label"} for frame in source.frames):
        raise DataError(
            f"{name} has no predictions. Name their field with --prediction-field"
            + (f": it has {listed(others, 40)}." if others else ".")
        )
    own = extras.get("fields", {}).get("raw_label", "label").removesuffix("/")
    rivals = [o for o in others if "pred" in o.lower() or o.lower() in SCORE_NAMES]
    if rivals:
        raise DataError(
            f"{name}: the predictions could be {' or '.join([*rivals, own])}. Say which, as in "
            f"--prediction-field {rivals[0]}."
        )
    more = f" Its other fields: {listed(others, 40)}." if others else ""
    return f" To score it all the same, add --prediction-field {shlex.quote(own)}.{more}"


def _labels_as_predictions(frame: Frame) -> Frame:
    names = {new: old for new, old in _AS_PREDICTED.items() if old in frame.columns}
    columns = frame.columns.difference(names.values()).union(names)
    return replace(frame, columns=columns, open=partial(_Renamed, frame, names))


class _Renamed(Wrapped):
    def __init__(self, frame: Frame, names: dict[str, str]) -> None:
        super().__init__(frame.open())
        self._names = names

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        for block in self.inner.blocks({self._names.get(name, name) for name in columns}):
            yield {name: block[self._names.get(name, name)] for name in columns}


def export_folder(path: Path) -> Path | None:
    """The folder to open, if a path is one of our exports in the SemanticKITTI layout."""
    folder = path.resolve().parent if path.resolve().name == "predictions" else path
    return folder if path.is_dir() and _export_root(folder) else None


def _export_root(folder: Path) -> Path | None:
    here = folder.resolve()
    roots = [here, *(above.parent for above in (here, here.parent) if above.name == "sequences")]
    names = OWN_DEFINITION, "labels.yaml"
    return next((root for root in roots if all((root / n).is_file() for n in names)), None)


def output_of_export(folder: Path, request: Request) -> Output:
    """Under the names that its frames had before the export numbered them."""
    named = request.prediction_field
    if named not in (None, "predictions", "label", "labels"):
        raise UsageError(f"{folder} has no folder {named}, only predictions and labels")
    source = open_whole(Request((folder,)), infer=False)
    if named in ("label", "labels"):
        frames = [replace(f, columns=f.columns - set(_AS_PREDICTED)) for f in source.frames]
        source = replace(source, frames=frames)
    output = output_of_source(source, str(folder), request)
    output = replace(output, certain=True, insist="" if named else output.insist)
    listing = (_export_root(folder) or folder) / "names.yaml"
    if not listing.is_file():
        return output
    before = {new: old.text().rpartition("/") for new, old in document.read(listing).items()}
    renamed = {before[f.key][::2]: f for f in output.frames.values() if f.key in before}
    return replace(output, frames=renamed)
