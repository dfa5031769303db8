"""Giving each true frame the columns of its predictions: by row, by position or by the nearest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from lidartools.core.columns import PREDICTED, UNMATCHED
from lidartools.core.content import Content, Layer
from lidartools.core.crs import differing_crs, same_crs
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.formats.sidecars import Joined
from lidartools.sources.predictions.by_nearest.content import ByNearest, Search
from lidartools.sources.predictions.by_nearest.placing import Placing, poses_apply
from lidartools.sources.predictions.by_nearest.pool import Pool, Wanted
from lidartools.sources.predictions.by_position.content import ByPosition
from lidartools.sources.predictions.decoding import Decoder
from lidartools.sources.predictions.files import Key, key_of
from lidartools.sources.predictions.opening import NEEDS_COORDINATES
from lidartools.sources.predictions.other_advice import with_against_advice
from lidartools.sources.predictions.output import Output
from lidartools.sources.request import Request

#: The joined frames give the undecoded ids under this name too, for the evidence alone.
IDS = "undecoded ids"


@dataclass(frozen=True)
class Role:
    """Where a model's output goes: the frames' own columns, or those of `evaluate --against`."""

    #: Our name for each of the output's columns.
    names: dict[str, str]
    #: The key in `Scene.extras` that says which field or folder it was.
    extra: str


MAIN = Role({name: name for name in PREDICTED}, "predicted_in")
OTHER = Role({name: f"other_{name}" for name in PREDICTED}, "other_predicted_in")


class Joins:
    """The ways to join one source's frames to one model's outputs."""

    def __init__(self, source: Source, outputs: list[Output], role: Role, request: Request) -> None:
        self._source, self._role, self._threads = source, role, request.threads
        decoders = [Decoder(output, source, request.prediction_ids) for output in outputs]
        self._owners = {
            key: (output, decoder)
            for output, decoder in zip(outputs, decoders, strict=True)
            for key in output.frames
        }
        self._with_model = all("model" in output.header.layers for output in outputs)
        self._scenes: dict[str, Scene] = {}

    def one_to_one(self, by_position: bool) -> Source:
        """Each frame with the predicted one of its name, which has the same points."""
        frames = []
        for frame in self._source.frames:
            output, partner = self._predicted(key_of(frame), frame)
            theirs = self._theirs(partner.columns, output)
            opener: Callable[[], Content] = partial(_ByRow, frame, partner, theirs)
            if by_position and "xyz" in frame.columns and "xyz" in partner.columns:
                _refuse_other_crs([frame], [partner])
                opener = partial(ByPosition, frame, partner, theirs, self._threads)
            frames.append(self._joined(frame, theirs, opener, output.place))
        return self._with(frames)

    def nearest_by_name(self, search: Search) -> Source:
        """Each point with the nearest of the predicted frame that has its frame's name."""
        frames = []
        for frame in self._source.frames:
            output, partner = self._predicted(key_of(frame), frame)
            _refuse_other_crs([frame], [partner])
            theirs, wanted = self._wanted([partner], output, frame.scene)
            wanted = wanted._replace(posed=poses_apply(frame, partner))
            # Each opening has a pool of its own, so that its index goes when the frame is done.
            pool = partial(Pool, [partner], wanted, self._threads)
            placing = Placing.of(frame, partner.scene, wanted.posed)
            frames.append(self._by_nearest(frame, placing, pool, theirs, search, output))
        return self._with(frames)

    def nearest_anywhere(self, search: Search) -> Source:
        """Each point with the nearest of all the predicted frames."""
        by_source: dict[str, list[Frame]] = {}
        for frame in self._source.frames:
            by_source.setdefault(frame.scene.source.name, []).append(frame)
        joined = {}
        # What a predicted id means may depend on which dataset the truth is from.
        for truth in by_source.values():
            output = next(iter(self._owners.values()))[0]
            partners = [self._predicted(key, truth[0])[1] for key in self._owners]
            _refuse_other_crs(truth, partners)
            theirs, wanted = self._wanted(partners, output, _best_placed(truth))
            pool, their_scene = Pool(partners, wanted, self._threads), _best_placed(partners)
            for frame in truth:
                placing = Placing.of(frame, their_scene, posed=True)
                joined[id(frame)] = self._by_nearest(frame, placing, pool, theirs, search, output)
        return self._with([joined[id(frame)] for frame in self._source.frames])

    def _predicted(self, key: Key, truth: Frame) -> tuple[Output, Frame]:
        output, decoder = self._owners[key]
        frame = decoder(key, truth.scene.source)
        return output, with_against_advice(frame) if self._role is OTHER else frame

    def _theirs(self, columns: frozenset[str], output: Output) -> dict[str, str]:
        """The predicted columns by our names for them."""
        given = {ours: name for name, ours in self._role.names.items() if name in columns}
        return {**given, IDS: output.ids}

    def _wanted(
        self, partners: list[Frame], output: Output, truth: Scene
    ) -> tuple[dict[str, str], Wanted]:
        for partner in partners:
            if "xyz" not in partner.columns:
                raise DataError(f"{partner.file} holds no points. {NEEDS_COORDINATES}")
        shared = frozenset.intersection(*(partner.columns for partner in partners))
        theirs = self._theirs(shared | {UNMATCHED.name}, output)
        columns = (shared - {UNMATCHED.name}) & set(theirs.values())
        return theirs, Wanted(sorted(columns), truth, with_model=self._with_model)

    def _by_nearest(
        self,
        frame: Frame,
        placing: Placing,
        pool: Pool | Callable[[], Pool],
        theirs: dict[str, str],
        search: Search,
        output: Output,
    ) -> Frame:
        frame.need("xyz", "--match nearest needs them.")
        opener = partial(ByNearest, frame, placing, pool, theirs, search)
        place = f"{output.place}, from the nearest point within {search.tolerance:g} m"
        return self._joined(frame, theirs, opener, place)

    def _joined(
        self, frame: Frame, theirs: dict[str, str], opener: Callable[[], Content], place: str
    ) -> Frame:
        scene = frame.scene
        if scene.name not in self._scenes:
            extras = {**scene.extras, self._role.extra: place}
            self._scenes[scene.name] = replace(scene, extras=extras)
        columns = frame.columns.difference(self._role.names.values()).union(theirs.keys() - {IDS})
        return frame.with_content(columns, opener, self._scenes[scene.name])

    def _with(self, frames: list[Frame]) -> Source:
        source = replace(self._source, frames=frames)
        if self._role is MAIN and any(UNMATCHED.name in frame.columns for frame in frames):
            return source.with_header(columns=source.header.columns | {UNMATCHED.name: UNMATCHED})
        return source


def _refuse_other_crs(truth: Iterable[Frame], predicted: Iterable[Frame]) -> None:
    """Every frame of both sides must be in one CRS, or in none."""
    names = {frame.scene.crs: frame.key for frame in truth}
    names = {frame.scene.crs: frame.file or frame.key for frame in predicted} | names
    stated = [crs for crs in names if crs]
    for number, crs in enumerate(stated):
        for other in stated[:number]:
            if not same_crs(crs, other, any_unit=True):
                raise differing_crs(names[other], other, names[crs], crs, "matching by position")


def _best_placed(frames: list[Frame]) -> Scene:
    return next((frame.scene for frame in frames if frame.scene.crs), frames[0].scene)


class _ByRow(Joined):
    def __init__(self, truth: Frame, predicted: Frame, theirs: dict[str, str]) -> None:
        self._predicted = predicted.open()
        super().__init__(truth.open(), self._predicted, theirs, (truth.key, predicted.file))
        self._has_model = "prediction" in theirs

    def layer(self, name: str) -> Layer:
        return (self._predicted if name == "model" and self._has_model else self.inner).layer(name)
