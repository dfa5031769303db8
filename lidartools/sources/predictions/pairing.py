"""Pairing frames with their predictions, by scene and name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from lidartools.core import limits
from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.ops.unproject import MAKERS
from lidartools.sources.predictions import evidence
from lidartools.sources.predictions.by_nearest import sharing
from lidartools.sources.predictions.by_nearest.content import Search
from lidartools.sources.predictions.decoding import is_renumbered, with_predicted_classes
from lidartools.sources.predictions.files import OTHER_TILES, Key, key_of
from lidartools.sources.predictions.first_frames import remembering_first
from lidartools.sources.predictions.joins import IDS, MAIN, OTHER, Joins, Role
from lidartools.sources.predictions.layers import through_layer
from lidartools.sources.predictions.opening import open_clouds, open_outputs
from lidartools.sources.predictions.output import Output
from lidartools.sources.predictions.recording import recording
from lidartools.sources.predictions.unpaired import with_unpaired
from lidartools.sources.probabilities import find_scores
from lidartools.sources.request import Request
from lidartools.sources.selection import asked_for
from lidartools.sources.spooling import with_random_access

Match = Literal["position", "nearest", "order"]
MATCHES = get_args(Match)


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
        keeps_unpaired: bool = False,
    ) -> None:
        check_match(match, tolerance)
        self._search = None if tolerance is None else Search(float(tolerance), request.threads)
        self._request, self._partial, self._need_labels = request, partial, need_labels
        self._by_position, self._keeps_unpaired = match == "position", keeps_unpaired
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
            evidence.check_reading(source, ids, "prediction", first.scene.extras[MAIN.extra])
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
            joined = self._join(source, whole, target, OTHER if other else MAIN)
            return with_unpaired(joined, source) if self._keeps_unpaired else joined

        return step

    def _join(self, source: Source, whole: Source, target: Any, role: Role) -> Source:
        name = str(target) if isinstance(target, Path) else "the predictions"
        request, reading = self._request, self._request.prediction_ids
        if self._search and sharing.are_maps(whole) and sharing.have_no_crs(whole):
            # Their first frames are looked into, to tell tiles from rooms.
            source = with_random_access(source)
        outputs, anywhere = self._open(target, whole, source)
        if reading and not all(output.ids for output in outputs):
            raise UsageError(f"{name} holds classes, not ids, so drop --prediction-ids")
        partners = {key: frame for output in outputs for key, frame in output.frames.items()}
        source = self._with_partners(source, whole, partners, name, anywhere)
        used = partners.keys() if anywhere else set(map(key_of, source.frames))
        if fault := next((f.fault for key, f in partners.items() if f.fault and key in used), ""):
            raise DataError(fault)

        is_bare = all(output.is_bare for output in outputs) and not self._search
        if is_bare and role is MAIN and MAKERS.keys() & source.header.layers.keys():
            source = remembering_first(source)
            if (unprojected := through_layer(target, whole, source, request)) is not None:
                return unprojected

        if self._by_position and (doubt := next((o.doubt for o in outputs if o.doubt), "")):
            raise DataError(doubt)

        source = with_random_access(source) if any(out.insist for out in outputs) else source
        source = with_predicted_classes(source, outputs, reading, used)
        source = self._joined(Joins(source, outputs, role, request), anywhere)
        source = recording(source, outputs, {scene for scene, _ in used}, role, request)
        if is_bare and any(output.width for output in outputs):
            source = remembering_first(source)
            evidence.refuse_coordinates(source, IDS, name)
        return self._proved(source, outputs, role)

    def _open(self, target: Any, whole: Source, chosen: Source) -> tuple[list[Output], bool]:
        """The outputs, and whether a point may take its prediction from any of their frames."""
        by_name = partial(open_outputs, target, whole, chosen, self._request)
        if not self._search or not sharing.are_maps(whole):
            return by_name(), False
        clouds = open_clouds(target, whole, self._request)
        outputs = [clouds] if clouds else by_name()
        predicted = [frame for output in outputs for frame in output.frames.values()]
        if sharing.have_own_coordinates(chosen if whole.streamed else whole, predicted):
            log.info("the frames lie on top of each other, so each pairs with its own predictions")
            return by_name() if clouds else outputs, False
        return outputs, True

    def _with_partners(
        self, source: Source, whole: Source, partners: dict[Key, Frame], name: str, anywhere: bool
    ) -> Source:
        """The frames that can be joined."""
        if anywhere and self._partial:
            raise UsageError(
                "--match nearest pairs maps point by point, so --partial has no frames to leave "
                "out. To score only some tiles, choose them with --scenes."
            )
        if anywhere and not partners:
            raise DataError(f"{name} holds no frames")
        if anywhere:
            covered = set(map(key_of, source.frames))
            return replace(source, frames=self._paired(source, covered, name))
        try:
            if source.header.shard is None:
                self._check_orphans(source, whole, partners)
            return replace(source, frames=self._paired(source, set(partners), name))
        except DataError as error:
            placed = all("xyz" in frame.columns for frame in (*source.frames, *partners.values()))
            renamed = partners.keys() - map(key_of, whole.frames)
            if placed and renamed and sharing.are_maps(whole) and not self._search:
                raise DataError(f"{error}{OTHER_TILES}") from None
            raise

    def _joined(self, joins: Joins, anywhere: bool) -> Source:
        if not self._search:
            return joins.one_to_one(self._by_position)
        source = (joins.nearest_anywhere if anywhere else joins.nearest_by_name)(self._search)
        choice = f"match=nearest tolerance={self._search.tolerance!r}"
        return source.with_header(choices=(*source.header.choices, choice))

    def _proved(self, source: Source, outputs: list[Output], role: Role) -> Source:
        """Refuse ids that another reading fits far better, and a copy of the truth."""
        predicted = role.names["prediction"]
        renumbered = is_renumbered(source.header.label_set)
        guessed_ids = all(output.ids and (renumbered or not output.certain) for output in outputs)
        if outputs and guessed_ids and not self._request.prediction_ids:
            source = remembering_first(source)
            evidence.check_reading(source, IDS, predicted, outputs[0].place, outputs[0].reading)
        if guessed := next((output for output in outputs if output.insist), None):
            insist = guessed.insist if role is MAIN else ""
            evidence.refuse_copied_truth(source, predicted, guessed.place, insist)
        return source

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
        if left_out and not (self._need_labels or self._keeps_unpaired):
            log.warning("left out, for want of predictions: %s", listed(left_out))
        self.remarks["left_out"].update(left_out)
        self.remarks["missing"].update(missing)
        return [frame for frame in frames if key_of(frame) in predicted]


def _naming_own_field(scene: Scene) -> Scene:
    own = scene.extras.get("fields", {}).get("raw_prediction", "prediction")
    place = f"the folder {own}" if own.endswith("/") else f"the field {own}"
    return replace(scene, extras={MAIN.extra: place, **scene.extras})


def _reading_is_known(source: Source) -> bool:
    stated = any(choice.startswith("prediction_ids=") for choice in source.header.choices)
    return stated or bool(source.frames[0].scene.extras.get("exported"))
