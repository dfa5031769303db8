"""Giving a model's output the classes of the truth."""

from collections.abc import Container
from dataclasses import replace
from functools import partial
from pathlib import Path

from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.core.scene import Provenance
from lidartools.core.source import Source
from lidartools.sources.classify import Derived, classify, present_ids
from lidartools.sources.ids import prediction_table
from lidartools.sources.predictions.files import Key
from lidartools.sources.predictions.output import Output
from lidartools.sources.probabilities import Scored, ScoreReader, usual_reading, with_own_scores

IdReading = str | Path | None


def with_predicted_classes(
    truth: Source, outputs: list[Output], reading: IdReading, wanted: Container[Key]
) -> Source:
    """Where the classes are the ids that occur, one that is only predicted is a class too.

    Frames without any classes take those that the predictions name. `wanted` has the keys of the
    predicted frames that will be read.
    """
    label_set = truth.header.label_set
    named = [out.header.label_set for out in outputs if not out.header.label_set.inferred]
    if label_set == NO_LABELS and named:
        return classify(truth, named[0], None, named[0])
    if not label_set.inferred or reading not in (None, "raw") or not truth.frames:
        return truth
    ids = set(label_set.ids)
    for output in outputs:
        if output.header.label_set != NO_LABELS:
            ids |= output.header.label_set.ids.keys() if output.header.label_set.inferred else set()
        elif (reading or output.reading or "raw") != "raw":
            continue
        elif not output.width:
            frames = [frame for key, frame in output.frames.items() if key in wanted]
            ids |= present_ids(frames, [output.ids])
        elif (
            reading or usual_reading(output.width, truth.frames[0].scene.source, label_set)
        ) == "raw":
            ids |= set(range(output.width))
    wider = label_set.widened(ids)
    return truth if wider == label_set else classify(truth, wider, reading, wider)


class Decoder:
    """Gives an output's frames `prediction`, and with scores `probability` too."""

    def __init__(self, output: Output, truth: Source, reading: IdReading) -> None:
        self._output, self._label_set = output, truth.header.label_set
        # What an export writes is always raw ids, whatever its benchmark's submissions hold.
        self._reading = reading or (
            "raw" if output.certain and not output.width else output.reading
        )
        self._frames = output.frames
        self._knows_classes = output.header.label_set != NO_LABELS
        if self._knows_classes and truth.frames:
            self._frames = self._mapped(truth.frames[0].scene.source.label_set)
        self._steps: dict[str, partial] = {}

    def _mapped(self, native: LabelSet) -> dict[Key, Frame]:
        output = self._output
        source = with_own_scores(Source(output.header, list(output.frames.values())), None, None)
        theirs, ours = output.header.label_set, self._label_set
        if not theirs.inferred and theirs != ours and is_renumbered(ours):
            # Without ids, a label set takes classes by their names.
            ours = replace(ours, ids={})
        mapped = classify(source, ours, None, native if theirs.inferred else None)
        return dict(zip(output.frames, mapped.frames, strict=True))

    def __call__(self, key: Key, source: Provenance) -> Frame:
        """One of the output's frames, for true frames that are from `source`."""
        frame, column = self._frames[key], self._output.ids
        if self._knows_classes:
            return frame
        made = {"prediction", "probability"} if self._output.width else {"prediction"}
        if source.name not in self._steps:
            if self._output.width:
                reader = ScoreReader(source, self._label_set, self._reading)
                self._steps[source.name] = partial(Scored, column=column, reader=reader, made=made)
            else:
                table = prediction_table(source, self._label_set, self._reading)
                self._steps[source.name] = partial(Derived, recipes={"prediction": (column, table)})
        stale = {"raw_prediction"} if self._output.width else {"probability"}
        columns = (frame.columns - stale) | made
        return frame.with_content(columns, partial(self._steps[source.name], frame))


def is_renumbered(label_set: LabelSet) -> bool:
    """Whether its ids are those of an export for Pointcept, and so no longer the dataset's."""
    from_zero = {number - 1: number for number in range(len(label_set) + 1)}
    return not label_set.family and label_set.ids == from_zero
