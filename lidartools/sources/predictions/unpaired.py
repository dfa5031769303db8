"""Putting back the frames that found no predictions, for a command that must lose none."""

from dataclasses import replace

from lidartools.core.columns import PREDICTED
from lidartools.core.errors import listed, log, plural
from lidartools.core.source import Source
from lidartools.sources.classify import classify


def with_unpaired(joined: Source, before: Source) -> Source:
    """`joined` was made from `before`, whose frames must open in any order."""
    paired = {frame.key: frame for frame in joined.frames}
    unpaired = [frame.key for frame in before.frames if frame.key not in paired]
    if not unpaired:
        return joined
    log.warning("no predictions for %s: %s", plural(len(unpaired), "frame"), listed(unpaired, 3))
    if (label_set := joined.header.label_set) != before.header.label_set:
        before = classify(before, label_set, None, label_set)
    scenes = before.scenes | joined.scenes
    # Their own predictions are another model's.
    frames = [
        paired.get(frame.key)
        or frame.with_content(frame.columns - PREDICTED, frame.open, scenes[frame.scene.name])
        for frame in before.frames
    ]
    # A layer is in every frame or in none, and the model's record is not in these.
    shared = joined.header.layers.keys() & (before.header.layers.keys() - {"model"})
    layers = {name: made for name, made in joined.header.layers.items() if name in shared}
    return replace(joined, frames=frames).with_header(layers=layers)
