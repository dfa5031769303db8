"""A network's classes or scores for each pixel, cell, voxel or sample, from arrays or HDF5."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from lidartools.core.content import Array, Content, Layer, concatenate, length
from lidartools.core.errors import DataError, UsageError
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.formats.clouds.values import whole_numbers
from lidartools.ops.operation import add_layers
from lidartools.ops.unproject import MAKERS, LayerClasses, Unproject, Voting
from lidartools.sources import identity
from lidartools.sources.ids import IdTable, prediction_table
from lidartools.sources.predictions import arrays, evidence, files
from lidartools.sources.predictions.first_frames import first_contents, remembering_first
from lidartools.sources.probabilities import SCORE_NAMES, ScoreReader
from lidartools.sources.request import Request

#: Gives a frame's array from the frame and its layer, and what to call the array in a message.
Reader = Callable[[Frame, Layer], tuple[Array, str]]
#: Layers with any number of rows for a frame.
_RAGGED = ("voxels", "sample")
_DIGESTED_FILES = 8


class LayerPredictions:
    """With no path, they are the `prediction` that the user added to the layer itself."""

    def __init__(
        self, path: Path | None, layer: str, whole: Source, chosen: Source, request: Request
    ) -> None:
        self._layer, self._label_set = layer, whole.header.label_set
        self._reading, self._field = request.prediction_ids, request.prediction_field
        self._tables: dict[str, tuple[IdTable, ScoreReader]] = {}
        self._digests: Callable[[], dict[str, str]] = dict
        self._inputs: list[str] = []
        self._read: Reader = self._own
        self.place = f"the prediction in the layer {layer}"
        if path is not None and not path.exists():
            raise DataError(f"{path} does not exist")
        if path is not None:
            stacked = path.is_file() and path.suffix not in (".npy", ".npz")
            self._read = (self._stacked if stacked else self._of_files)(path, whole, chosen)
            self.place = f"{path.resolve().name}, through the layer {layer}"
        #: Whether the arrays hold a score for each class. It is known after `examine`.
        self.scored = False

    def fits(self, frame: Frame, content: Content) -> bool:
        """Whether a frame's array has the shape of its layer, and not of its points."""
        layer = content.layer(self._layer)
        try:
            self._values(frame, layer)
        except DataError:
            return False
        points = sum(map(length, content.blocks({"xyz"}))) if "xyz" in frame.columns else 0
        return layer["label"].shape != (points,)

    def examine(self, source: Source) -> Source:
        """Look into the first frames, and refuse ids that another reading fits far better."""
        source = remembering_first(source)
        samples, cells = [], 0
        for frame, content in first_contents(source):
            layer = content.layer(self._layer)
            values, name = self._values(frame, layer)
            self.scored = values.ndim == 2
            ids = values.argmax(axis=1) if self.scored else values
            classes, label = self._classes(frame, values, name), layer["label"].reshape(-1)
            samples.append({"label": label, "ids": ids, "prediction": classes})
            cells += int(np.count_nonzero(label))
            if self._reading or "label" not in frame.columns or cells >= evidence.ENOUGH_POINTS:
                break
        if samples and not self._reading:
            origin = source.frames[0].scene.source
            evidence.refuse_better_reading(
                concatenate(samples), origin, self._label_set, self.place
            )
        header = source.header
        digests = header.digests | self._digests() if header.shard else header.digests
        return source.with_header(digests=digests, inputs=(*header.inputs, *self._inputs))

    def __call__(self, frame: Frame, layer: Layer) -> LayerClasses:
        values, name = self._values(frame, layer)
        if (values.ndim == 2) != self.scored:
            raise DataError(
                f"{name} and the first frame's do not both hold classes, or both scores"
            )
        classes = self._classes(frame, values, name).reshape(layer["label"].shape)
        if not self.scored:
            return LayerClasses(classes)
        return LayerClasses(classes, self._tables_of(frame)[1].probabilities(values, name))

    def _values(self, frame: Frame, layer: Layer) -> tuple[Array, str]:
        """An id for each cell, or a row of scores."""
        array, name = self._read(frame, layer)
        shape = layer["label"].shape
        if array.shape in (shape, (1, *shape), (*shape, 1)):
            return whole_numbers(np.asarray(array).reshape(-1), f"{name}: its classes"), name
        scores = array[0] if array.shape[: -len(shape) - 1] == (1,) else array
        first, last = scores.shape[1:] == shape, scores.shape[:-1] == shape
        if scores.dtype.kind != "f" or not (first or last):
            raise DataError(
                f"{name} has shape {array.shape}, but the {self._layer} layer of {frame.key} has "
                f"{shape}. Give one class for each, or floats with an axis of classes, made from "
                f"these frames: run lidartools {MAKERS[self._layer]} with the settings that the "
                "network was given."
            )
        if first and last and len(shape) > 1:
            raise DataError(f"{name} has shape {array.shape}: any end could be its axis of classes")
        scores = scores if last else np.moveaxis(scores, 0, -1)
        return np.asarray(scores).reshape(-1, scores.shape[-1]), name

    def _classes(self, frame: Frame, values: Array, name: str) -> Array:
        ids, scores = self._tables_of(frame)
        return scores.predictions(values, name) if values.ndim == 2 else ids(values, name)

    def _tables_of(self, frame: Frame) -> tuple[IdTable, ScoreReader]:
        source = frame.scene.source
        if source.name not in self._tables:
            self._tables[source.name] = (
                prediction_table(source, self._label_set, self._reading or "class"),
                ScoreReader(source, self._label_set, self._reading),
            )
        return self._tables[source.name]

    def _own(self, frame: Frame, layer: Layer) -> tuple[Array, str]:
        names = [self._field] if self._field else ["prediction", *SCORE_NAMES]
        if not (found := [name for name in names if name in layer]):
            raise DataError("there are no classes to bring back. Give PREDICTIONS, or --truth.")
        return layer[found[0]], f"the {found[0]} of {frame.key}"

    def _of_files(self, root: Path, whole: Source, chosen: Source) -> Reader:
        found = files.find_files(root, whole.frames, chosen.frames, arrays.SUFFIXES)
        paths = found.files
        if self._field and any(path.endswith(".npy") for path in paths.values()):
            raise UsageError(f"{root} has .npy files, of one array each. Drop --prediction-field.")

        def path_of(frame: Frame) -> str:
            if files.key_of(frame) not in paths:
                stray = f" {found.stray} is named after no frame." if found.stray else ""
                raise DataError(
                    f"{root} has no {frame.key}.npy.{stray} To bring back only some frames, select "
                    "them with --split, --scenes or --frames-from."
                )
            return paths[files.key_of(frame)]

        def digests() -> dict[str, str]:
            found = {}
            for key in list(identity.spread_over(sorted(paths)))[:_DIGESTED_FILES]:
                with suppress(DataError, OSError):
                    array = arrays.load_array(Path(paths[key]), self._field)
                    found[f"{self._layer} predictions in {'/'.join(key)}"] = identity.digest(array)
            return found

        self._inputs = [str(Path(path_of(frame)).absolute()) for frame in chosen.frames]
        self._digests = digests
        return lambda frame, layer: (
            arrays.load_array(Path(path_of(frame)), self._field),
            path_of(frame),
        )

    def _stacked(self, path: Path, whole: Source, chosen: Source) -> Reader:
        def count_rows(frame: Frame) -> int:
            return len(frame.open().layer(self._layer)["label"])

        stacked = arrays.StackedArrays(path, [self._layer], self._field)
        read = stacked.by_frame(whole, count_rows if self._layer in _RAGGED else None)

        def digests() -> dict[str, str]:
            # A file that was made for one shard has nothing in common with another shard's.
            if whole.header.shard:
                return {}
            frames = list(identity.spread_over(whole.frames))[:_DIGESTED_FILES]
            return {
                f"{self._layer} predictions in {f.key}": identity.digest(read(f)) for f in frames
            }

        self._digests = digests
        return lambda frame, layer: (read(frame), str(path))


def through_layer(path: Path, whole: Source, source: Source, request: Request) -> Source | None:
    """The frames with predictions, if the arrays have the shape of just one of their layers.

    Each point takes its own cell's. The source must be `remembering_first`.
    """
    fitting: dict[str, LayerPredictions] = {}
    for frame, content in islice(first_contents(source), 1):
        for name in MAKERS.keys() & source.header.layers.keys():
            with suppress(DataError, UsageError):
                model = LayerPredictions(path, name, whole, source, request)
                fitting |= {name: model} if model.fits(frame, content) else {}
    if len(fitting) > 1:
        raise UsageError(
            f"{path} has the shape of {' and of '.join(sorted(fitting))}. Choose one with "
            "`lidartools unproject --layer`."
        )
    if not fitting:
        return None
    name, model = fitting.popitem()
    source = model.examine(source)
    return add_layers(source, Unproject(name, model, Voting(), model.scored, model.place))
