"""Pairing frames with their predictions, by scene and name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from lidartools.core import limits
from lidartools.core.columns import PREDICTED
from lidartools.core.content import Layer
from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.formats.sidecars import Joined
from lidartools.ops.unproject import MAKERS
from lidartools.sources import identity
from lidartools.sources.predictions import evidence
from lidartools.sources.predictions.decoding import Decoder, with_predicted_classes
from lidartools.sources.predictions.files import Key, key_of
from lidartools.sources.predictions.first_frames import remembering_first
from lidartools.sources.predictions.layers import through_layer
from lidartools.sources.predictions.opening import open_outputs
from lidartools.sources.predictions.output import Output
from lidartools.sources.predictions.positions import ByPosition
from lidartools.sources.probabilities import find_scores
from lidartools.sources.request import Request
from lidartools.sources.selection import asked_for
from lidartools.sources.spooling import with_random_access

Match = Literal["position", "nearest", "order"]
MATCHES = get_args(Match)
#: The joined frames give the undecoded ids under this name too, for the evidence alone.
_IDS = "undecoded ids"


@dataclass(frozen=True)
class _Role:
    """Where a model's output goes: the frames' own columns, or those of `evaluate --against`."""

    #: Our name for each of the output's columns.
    names: dict[str, str]
    #: The key in `Scene.extras` that says which field or folder it was.
    extra: str


_MAIN = _Role({name: name for name in PREDICTED}, "predicted_in")
_OTHER = _Role({name: f"other_{name}" for name in PREDICTED}, "other_predicted_in")


def check_match(match: Match, tolerance: float | None) -> None:
    if match not in MATCHES:
        raise UsageError(f"--match is one of {', '.join(MATCHES)}")
    if match != "nearest" and tolerance is not None:
        raise UsageError("--tolerance does nothing without --match nearest")
    if match == "nearest" and tolerance is None:
        raise UsageError(
            "--match nearest needs --tolerance M: how many metres from a true point its "
            "prediction may lie. For predictions thinned to voxels, give their diagonal."
        )
    if tolerance is not None and not 0 <= tolerance <= limits.LARGEST_CELL:
        raise UsageError(f"--tolerance is a length from 0 to {limits.LARGEST_CELL:,.0f} m")


class Pairing:
    """Joins predictions to frames, and remembers what it had to leave out."""

    def __init__(
        self,
        request: Request,
        partial: bool,
        match: Match,
        need_labels: bool,
        tolerance: float | None = None,
    ) -> None:
        check_match(match, tolerance)
        self._tolerance = tolerance
        self._request, self._partial, self._need_labels = request, partial, need_labels
        self._by_position = match == "position"
        self.remarks: dict[str, set[str]] = {"left_out": set(), "missing": set()}

    def own(self, source: Source) -> Source:
        """The frames that carry predictions themselves."""
        have = {key_of(frame) for frame in source.frames if "prediction" in frame.columns}
        if source.frames and not have:
            others = listed((c.field or c.name for c in source.header.columns.values()), 40)
            raise DataError(
                "the frames hold no predictions. Give them as a second argument, or name their "
                f"field with --prediction-field. Their other fields: {others or 'none'}."
            )
        scores = find_scores(source, self._request.prediction_field)
        has_ids = scores or any("raw_prediction" in frame.columns for frame in source.frames)
        if self._request.prediction_ids and source.frames and not has_ids:
            raise UsageError("the frames hold classes, not ids, so drop --prediction-ids")
        source = replace(source, frames=self._paired(source, have, "the frames"))
        source = source.with_scenes(_naming_own_field)
        if not source.frames or _reading_is_known(source):
            return source
        first = source.frames[0]
        ids = scores.name if scores and "raw_prediction" not in first.columns else "raw_prediction"
        if all(ids in frame.columns for frame in source.frames):
            source = remembering_first(source)
            evidence.check_reading(source, ids, "prediction", first.scene.extras[_MAIN.extra])
        return source

    def joining(
        self, whole: Source, target: Any, other: bool = False
    ) -> Callable[[Source], Source]:
        """`whole` is the source before selection. `other` makes these a second model's."""
        parts = 0

        def step(source: Source) -> Source:
            nonlocal parts
            parts += 1
            if parts > 1:
                raise DataError(
                    "frames are paired with predictions before any is read, and this pipe holds "
                    "several sources. Save it with `lidartools convert -o FILE` first."
                )
            return self._join(source, whole, target, _OTHER if other else _MAIN)

        return step

    def _join(self, source: Source, whole: Source, target: Any, role: _Role) -> Source:
        name = str(target) if isinstance(target, Path) else "the predictions"
        reading = self._request.prediction_ids
        outputs = open_outputs(target, whole, source, self._request)
        if reading and not all(output.ids for output in outputs):
            raise UsageError(f"{name} holds classes, not ids, so drop --prediction-ids")
        partners = {key: frame for output in outputs for key, frame in output.frames.items()}
        if source.header.shard is None:
            self._check_orphans(source, whole, partners)
        source = replace(source, frames=self._paired(source, set(partners), name))
        if fault := next(filter(None, (partners[key_of(f)].fault for f in source.frames)), ""):
            raise DataError(fault)

        is_bare = all(output.is_bare for output in outputs)
        if is_bare and role is _MAIN and MAKERS.keys() & source.header.layers.keys():
            source = remembering_first(source)
            if (unprojected := through_layer(target, whole, source, self._request)) is not None:
                return unprojected

        if self._by_position and (doubt := next((o.doubt for o in outputs if o.doubt), "")):
            raise DataError(doubt)

        guessed = next((output for output in outputs if output.insist), None)
        source = with_random_access(source) if guessed else source
        source = with_predicted_classes(source, outputs, reading)
        source = _recording(
            self._joined(source, outputs, role), outputs, partners, role, self._request
        )
        if is_bare and any(output.width for output in outputs):
            source = remembering_first(source)
            evidence.refuse_coordinates(source, _IDS, name)
        if outputs and not reading and all(out.ids and not out.certain for out in outputs):
            source = remembering_first(source)
            first = outputs[0]
            evidence.check_reading(
                source, _IDS, role.names["prediction"], first.place, first.reading
            )
        if guessed:
            predicted = role.names["prediction"]
            insist = guessed.insist if role is _MAIN else ""
            evidence.refuse_copied_truth(source, predicted, guessed.place, insist)
        return source

    def _joined(self, source: Source, outputs: list[Output], role: _Role) -> Source:
        decoders = [Decoder(out, source, self._request.prediction_ids) for out in outputs]
        owner = {key: number for number, out in enumerate(outputs) for key in out.frames}
        scenes: dict[str, Scene] = {}
        frames = []
        for frame in source.frames:
            number = owner[key_of(frame)]
            output, partner = outputs[number], decoders[number](frame)
            if frame.scene.name not in scenes:
                extras = {**frame.scene.extras, role.extra: output.place}
                scenes[frame.scene.name] = replace(frame.scene, extras=extras)
            given = {ours: name for name, ours in role.names.items() if name in partner.columns}
            compared = self._by_position and "xyz" in frame.columns and "xyz" in partner.columns
            join = _ByPosition if compared else _ByRow
            columns = frame.columns.difference(role.names.values()).union(given)
            opener = partial(join, frame, partner, {**given, _IDS: output.ids})
            frames.append(frame.with_content(columns, opener, scenes[frame.scene.name]))
        return replace(source, frames=frames)

    def _check_orphans(self, source: Source, whole: Source, partners: dict[Key, Frame]) -> None:
        known, scenes = set(map(key_of, whole.frames)), source.scenes
        orphans = [key for key in partners if key[0] in scenes and key not in known]
        if orphans and not self._partial:
            raise DataError(
                f"{listed((partners[key].file for key in orphans), 3)} has no frame in the truth. "
                "To score the frames that both sides have, add --partial."
            )
        self.remarks["missing"].update(map("/".join, orphans))

    def _paired(self, source: Source, predicted: set[Key], name: str) -> list[Frame]:
        with_predictions = scenes = {scene for scene, _ in predicted}
        if self._need_labels:
            scenes = scenes & {f.scene.name for f in source.frames if "label" in f.columns}
        left_out = [scene for scene in source.scenes if scene not in scenes]
        meant = asked_for(self._request) and not self._partial
        nothing_left = scenes.isdisjoint(source.scenes) and not source.header.shard
        if left_out and (meant or nothing_left):
            if unpredicted := [scene for scene in left_out if scene not in with_predictions]:
                raise DataError(
                    f"{name}: found no predictions for scene {listed(unpredicted)}. "
                    f"It has them for {listed(sorted(with_predictions)) or 'none'}."
                )
            raise DataError(f"scene {listed(left_out)} has no labels to score against")
        frames = [frame for frame in source.frames if frame.scene.name in scenes]
        missing = [frame.key for frame in frames if key_of(frame) not in predicted]
        if missing and not self._partial:
            raise DataError(
                f"{name}: found no predictions for {listed(missing, 4)}. "
                "To score the frames that both sides have, add --partial."
            )
        if left_out and not self._need_labels:
            log.warning("left out, for want of predictions: %s", listed(left_out))
        self.remarks["left_out"].update(left_out)
        self.remarks["missing"].update(missing)
        return [frame for frame in frames if key_of(frame) in predicted]


def _naming_own_field(scene: Scene) -> Scene:
    own = scene.extras.get("fields", {}).get("raw_prediction", "prediction")
    place = f"the folder {own}" if own.endswith("/") else f"the field {own}"
    return replace(scene, extras={_MAIN.extra: place, **scene.extras})


def _reading_is_known(source: Source) -> bool:
    stated = any(choice.startswith("prediction_ids=") for choice in source.header.choices)
    return stated or bool(source.frames[0].scene.extras.get("exported"))


def _recording(
    source: Source, outputs: list[Output], partners: dict[Key, Frame], role: _Role, request: Request
) -> Source:
    """With the model that made the predictions, the files read, and what tells them from others."""
    header = source.header
    layers = dict(header.layers)
    if role is _MAIN:
        layers.pop("model", None)
        layers |= {k: v for out in outputs for k, v in out.header.layers.items() if k == "model"}
    read = [path for output in outputs for path in output.header.inputs]
    # No output ends in .label, and a list of them all would be long.
    read += [str(Path(f.file).absolute()) for f in partners.values() if f.file[-6:] != ".label"]
    digests, scenes = header.digests, source.scenes
    if header.shard or (request.shard and not request.one_run):
        whose = role.names["prediction"].replace("_", " ")
        files = {
            f"the {whose}s {'/'.join(key)}{Path(f.file).suffix}": (f.file, f)
            for key, f in partners.items()
            if header.shard or key[0] in scenes
        }
        stored = {
            f"{whose} file's {k}": v
            for out in outputs
            for k, v in out.header.digests.items()
            if not out.header.shard
        }
        digests = digests | stored | identity.digest_files({} if stored else files)
    if header.shard:
        # The stage that took the shard knew nothing of these predictions.
        digests = digests | identity.digest_outputs(partners, role.names["prediction"])
    return source.with_header(layers=layers, inputs=(*header.inputs, *read), digests=digests)


class _ByRow(Joined):
    def __init__(self, truth: Frame, predicted: Frame, theirs: dict[str, str]) -> None:
        self._predicted = predicted.open()
        super().__init__(truth.open(), self._predicted, theirs, (truth.key, predicted.file))
        self._has_model = "prediction" in theirs

    def layer(self, name: str) -> Layer:
        return (self._predicted if name == "model" and self._has_model else self.inner).layer(name)


class _ByPosition(ByPosition):
    def layer(self, name: str) -> Layer:
        has_model = name == "model" and "prediction" in self._theirs
        return (self._other if has_model else self.inner).layer(name)
