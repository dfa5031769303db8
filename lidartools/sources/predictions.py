"""Pairing frames with their predictions, by scene and name, before any is read."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.core.content import Content, Layer
from lidartools.core.errors import DataError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.source import Source
from lidartools.formats.detect import open_foreign
from lidartools.formats.reading import Reading
from lidartools.formats.sidecars import IdFile, Joined
from lidartools.sources.classify import Derived, classify, present_ids
from lidartools.sources.ids import prediction_table
from lidartools.sources.opening import is_stored, open_whole
from lidartools.sources.prediction_files import SUFFIXES, Key, find_files
from lidartools.sources.request import Request
from lidartools.sources.selection import asked_for
from lidartools.sources.spooling import with_random_access

_PREDICTED = ("prediction", "raw_prediction", "predicted_instance")
#: In a source with no predictions at all, the labels are the predictions.
_LABELLED = ("label", "raw_label", "instance")


@dataclass(frozen=True, slots=True)
class _Partner:
    """Where one frame's predictions are."""

    name: str
    open: Callable[[], Content]
    #: Our name for each column that it gives, and its own.
    columns: dict[str, str]


class Pairing:
    """Joins predictions to frames, and remembers what it had to leave out."""

    def __init__(self, request: Request, partial: bool, need_labels: bool) -> None:
        self._request, self._partial, self._need_labels = request, partial, need_labels
        self.remarks: dict[str, set[str]] = {"left_out": set(), "missing": set()}

    def own(self, source: Source) -> Source:
        """The frames that carry predictions themselves."""
        have = {_key(frame) for frame in source.frames if "prediction" in frame.columns}
        if source.frames and not have:
            raise DataError(
                "the frames hold no predictions. Give them as a second argument, or name their "
                "field with --prediction-field."
            )
        return replace(source, frames=self._paired(source, have, "the frames"))

    def joining(
        self, whole: Source, target: Any, other: bool = False
    ) -> Callable[[Source], Source]:
        """`whole` is the source before selection. `other` makes these a second model's."""
        joined: list[Source] = []

        def step(source: Source) -> Source:
            if joined:
                raise DataError(
                    "frames are paired with predictions before any is read, and this pipe holds "
                    "several sources. Save it with `lidartools convert -o FILE` first."
                )
            joined.append(source)
            return self._join(source, whole, target, other)

        return step

    def _join(self, source: Source, whole: Source, target: Any, other: bool) -> Source:
        name = str(target) if isinstance(target, Path) else "the predictions"
        if is_stored(target) or not isinstance(target, Path):
            partners, layers = self._stored(target, source)
        else:
            partners, layers = self._files(target, whole, source), {}
        if source.header.shard is None:
            self._check_orphans(source, whole, partners)
        frames = [
            _joined(frame, partners[_key(frame)], other)
            for frame in self._paired(source, set(partners), name)
        ]
        kept = {k: v for k, v in source.header.layers.items() if other or k != "model"}
        header = replace(source.header, layers=kept if other else kept | layers)
        joined = self._decode(replace(source, header=header, frames=frames), other)
        sharding = self._request.shard and frames
        return joined.noting(_probe(partners[_key(frames[0])])) if sharding else joined

    def _stored(self, target: Any, truth: Source) -> tuple[dict[Key, _Partner], dict[str, Any]]:
        source = with_random_access(open_whole(Request(("-" if target is None else target,))))
        names, source = self._columns(source, truth)
        partners = {
            _key(frame): _partner(f"{target or 'standard input'} ({frame.key})", frame, names)
            for frame in source.frames
            if names["raw_prediction"] in frame.columns or names.get("prediction") in frame.columns
        }
        return partners, {k: v for k, v in source.header.layers.items() if k == "model"}

    def _columns(self, source: Source, truth: Source) -> tuple[dict[str, str], Source]:
        """Which of a source's columns hold the predictions, and the source in the truth's classes.

        One that knows its label set gives classes. Otherwise its ids are read as any file's are.
        """
        predicts = any(not frame.columns.isdisjoint(_PREDICTED[:2]) for frame in source.frames)
        names = dict(zip(_PREDICTED, _PREDICTED if predicts else _LABELLED, strict=True))
        own, reading = source.header.label_set, self._request.prediction_ids
        has_ids = any(names["raw_prediction"] in frame.columns for frame in source.frames)
        # Any LAS file is taken for ASPRS, so that says nothing of a model's ids.
        if has_ids and (own.inferred or own.name == "asprs" or reading):
            del names["prediction"]
            return names, source
        target = truth.header.label_set
        return names, classify(source, target, None, target if own.inferred else None)

    def _files(self, root: Path, whole: Source, source: Source) -> dict[Key, _Partner]:
        found = find_files(root, whole.frames, source.frames)
        if not found.files and source.frames and not source.header.shard:
            first = source.frames[0]
            stray = f" {found.stray} belongs to none of the scenes." if found.stray else ""
            raise DataError(
                f"{root}: found no predictions for frames such as {first.key}. Looked for "
                f"{first.scene.name}/predictions/{first.name}.label, and for files named after a "
                f"frame or scene that end in {' '.join(SUFFIXES)}.{stray}"
            )
        in_bytes = any(scene.extras.get("byte_predictions") for scene in source.scenes.values())
        return {key: self._file(path, in_bytes, source) for key, path in found.files.items()}

    def _file(self, path: str, in_bytes: bool, truth: Source) -> _Partner:
        if path.endswith(IdFile.SUFFIXES):
            file = IdFile(path, "raw_prediction", "predicted_instance", in_bytes)
            return _Partner(path, file.open, {name: name for name in file.columns})
        field = self._request.prediction_field
        cloud = open_foreign(Path(path), Reading({"prediction_field": field} if field else {}))
        if fault := cloud.frames[0].fault:
            raise DataError(fault)
        names, cloud = self._columns(cloud, truth)
        if names["raw_prediction"] not in cloud.frames[0].columns:
            raise DataError(f"{path} has no predictions. Name their field with --prediction-field.")
        return _partner(path, cloud.frames[0], names)

    def _check_orphans(self, source: Source, whole: Source, partners: dict[Key, _Partner]) -> None:
        known, scenes = set(map(_key, whole.frames)), source.scenes
        orphans = [key for key in partners if key[0] in scenes and key not in known]
        if orphans and not self._partial:
            raise DataError(
                f"{listed((partners[key].name for key in orphans), 3)} has no frame in the truth. "
                "To score the frames that both sides have, add --partial."
            )
        self.remarks["missing"].update(map("/".join, orphans))

    def _paired(self, source: Source, predicted: set[Key], name: str) -> list[Frame]:
        scenes = {scene for scene, _ in predicted}
        if self._need_labels:
            scenes &= {frame.scene.name for frame in source.frames if "label" in frame.columns}
        left_out = [scene for scene in source.scenes if scene not in scenes]
        meant = asked_for(self._request) and not self._partial
        if left_out and (meant or (scenes.isdisjoint(source.scenes) and not source.header.shard)):
            unpredicted = [scene for scene in left_out if not any(s == scene for s, _ in predicted)]
            raise DataError(
                f"{name}: found no predictions for scene {listed(unpredicted)}"
                if unpredicted
                else f"scene {listed(left_out)} has no labels to score against"
            )
        frames = [frame for frame in source.frames if frame.scene.name in scenes]
        missing = [frame.key for frame in frames if _key(frame) not in predicted]
        if missing and not self._partial:
            raise DataError(
                f"{name}: found no predictions for {listed(missing, 4)}. "
                "To score the frames that both sides have, add --partial."
            )
        if left_out and not self._need_labels:
            log.warning("left out, for want of predictions: %s", listed(left_out))
        self.remarks["left_out"].update(left_out)
        self.remarks["missing"].update(missing)
        return [frame for frame in frames if _key(frame) in predicted]

    def _decode(self, source: Source, other: bool) -> Source:
        """Give classes to the predictions that came as ids."""
        raw, classes = (
            ("other_raw", "other_prediction") if other else ("raw_prediction", "prediction")
        )
        reading, label_set = self._request.prediction_ids, source.header.label_set
        if label_set.inferred and reading in (None, "raw") and not source.streamed:
            # An id that is only predicted is a class too.
            wider = LabelSet.from_ids({*label_set.ids, *present_ids(source.frames, [raw])})
            if wider != label_set:
                source, label_set = classify(source, wider, reading, wider), wider
        sources = {scene.source.name: scene.source for scene in source.scenes.values()}
        recipes = {
            n: {classes: (raw, prediction_table(s, label_set, reading))} for n, s in sources.items()
        }
        frames = [
            frame
            if classes in frame.columns
            else replace(
                frame,
                columns=frame.columns | {classes},
                open=partial(Derived, frame, recipes[frame.scene.source.name]),  # type: ignore[arg-type]
            )
            for frame in source.frames
        ]
        return replace(source, frames=frames)


def _partner(name: str, frame: Frame, names: dict[str, str]) -> _Partner:
    return _Partner(name, frame.open, {k: v for k, v in names.items() if v in frame.columns})


def _probe(partner: _Partner) -> str:
    """Tells one model's predictions from another's, wherever each node keeps them."""
    column = partner.columns.get("prediction") or partner.columns["raw_prediction"]
    first = next(partner.open().blocks({column}))[column]
    return f"predictions {zlib.crc32(first.tobytes()):08x}"


def _key(frame: Frame) -> Key:
    return frame.scene.name, frame.name


def _joined(frame: Frame, partner: _Partner, other: bool) -> Frame:
    theirs, own = partner.columns, frame.columns.difference(_PREDICTED)
    if other:
        names = {"prediction": "other_prediction", "raw_prediction": "other_raw"}
        theirs, own = {names[k]: v for k, v in theirs.items() if k in names}, frame.columns
    opener = partial(_WithPredictions, frame, partner, theirs, not other)
    return replace(frame, columns=own.union(theirs), open=opener, file=partner.name)


class _WithPredictions(Joined):
    def __init__(self, frame: Frame, partner: _Partner, theirs: dict[str, str], main: bool) -> None:
        super().__init__(frame.open(), partner.open(), theirs, (frame.key, partner.name))
        self._main = main

    def layer(self, name: str) -> Layer:
        return (self._extra if name == "model" and self._main else self.inner).layer(name)
