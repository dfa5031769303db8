"""Choosing among a source's columns: those to write, and those that hold ids in a stored file."""

from dataclasses import replace
from functools import partial

from lidartools.core.columns import OF_LAYERS, PREDICTED, in_order
from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.frame import Frame
from lidartools.core.labels import NO_LABELS
from lidartools.core.origins import LABEL_ORIGIN
from lidartools.core.scene import Scene
from lidartools.core.source import Source
from lidartools.formats.clouds.fields import bare_name
from lidartools.formats.clouds.values import whole_numbers
from lidartools.formats.reading import Reading
from lidartools.ops.margins import MARGIN
from lidartools.sources.classify import Derived, Recipes
from lidartools.sources.probabilities import holds_scores

_OF_LABELS = frozenset({"label", "raw_label", LABEL_ORIGIN.name})
#: What --keep keeps unasked: without these, the points would say something else.
_ALWAYS = _OF_LABELS | {"xyz", "instance", "withheld", MARGIN.name} | PREDICTED | OF_LAYERS
#: The columns that cannot outlast another.
_DEPENDENT = {
    "label": _OF_LABELS,
    "raw_label": _OF_LABELS,
    "prediction": PREDICTED,
    "row": {"column"},
    "column": {"row"},
    "ring": {"firing"},
}
_OF_FIELD = {
    "label_field": _OF_LABELS,
    "prediction_field": PREDICTED,
    "instance_field": {"instance"},
}


def keep_and_drop(source: Source, keep: tuple[str, ...], drop: tuple[str, ...]) -> Source:
    if not (keep or drop):
        return source
    seen: dict[str, str] = {}

    def choose(part: Source) -> Source:
        present = set[str]().union(*{frame.columns for frame in part.frames})
        fields = {c.field: c.name for c in part.header.columns.values() if c.field}
        fields |= _standard_fields(part, present)
        seen.update(fields | {name: name for name in in_order(present, part.header.columns)})
        kept = present & (_ALWAYS | {seen.get(name) for name in keep}) if keep else present
        for name in (seen.get(name, name) for name in drop):
            kept -= {name, *_DEPENDENT.get(name, ())}
        frames = [replace(frame, columns=frame.columns & kept) for frame in part.frames]
        declared = {name: c for name, c in part.header.columns.items() if name in kept}
        return replace(part, frames=frames).with_header(columns=declared)

    def check() -> None:
        # A shard may happen to hold none of the frames that have a column.
        if not source.header.shard and (lost := [n for n in (*keep, *drop) if n not in seen]):
            known = listed(dict.fromkeys(seen.values()), 60)
            raise DataError(f"there is no column {listed(lost)}. The columns: {known}")

    if both := set(keep) & set(drop):
        raise UsageError(f"{min(both)} is given to both --keep and --drop")
    chosen = source.each(choose).finally_checking(check)
    return chosen.noting(f"keep {sorted(keep)} drop {sorted(drop)}")


def _standard_fields(source: Source, present: set[str]) -> dict[str, str]:
    """The standard column that each of the files' own fields went into."""
    names = dict.fromkeys(("red", "green", "blue"), "rgb") if "rgb" in present else {}
    for scene in source.scenes.values():
        for column, field in scene.extras.get("fields", {}).items():
            names |= {field: column.removeprefix("raw_")} if column in present else {}
    return names


def without_unwanted_fields(source: Source, reading: Reading) -> Source:
    """Obey a field of `none` in a source whose reader has no fields to choose among."""
    unwanted: set[str] = set()
    for option, columns in _OF_FIELD.items():
        # Layers cannot lose their labels, and a reader that took this one chose a label file.
        if option == "label_field" and (source.header.layers or option not in reading.untaken):
            continue
        if reading.stated.get(option) == "none":
            reading.take(option)
            unwanted |= columns

    def change(part: Source) -> Source:
        if all(unwanted.isdisjoint(columns) for columns in {f.columns for f in part.frames}):
            return part
        frames = [f.with_content(f.columns - unwanted, f.open) for f in part.frames]
        layers = part.header.layers
        if "prediction" in unwanted:
            layers = {name: settings for name, settings in layers.items() if name != "model"}
        return replace(part, frames=frames).with_header(layers=layers)

    return source.each(change) if unwanted else source


def without_labels(part: Source) -> Source:
    """The points alone: no labels, predictions or layers."""
    unwanted = set[str]().union(*_OF_FIELD.values())
    frames = [frame.with_content(frame.columns - unwanted, frame.open) for frame in part.frames]
    bare = replace(part, frames=frames).with_header(label_set=NO_LABELS, layers={})
    return bare.with_scenes(
        lambda scene: replace(scene, source=replace(scene.source, label_set=NO_LABELS, classes={}))
    )


def with_named_fields(source: Source, reading: Reading) -> Source:
    """One of our files, with the predictions or instances of the columns that the user named."""
    source = without_unwanted_fields(source, reading)
    label = reading.stated.get("label_field")
    if label and all(_already_is(scene, "raw_label", label) for scene in source.scenes.values()):
        reading.take("label_field")
    if (name := reading.take("prediction_field")) not in (None, "none"):
        source = source.each(partial(_taking_predictions, name))
    if (name := reading.take("instance_field")) not in (None, "none"):
        source = source.each(partial(_taking, name, "instance", frozenset({"instance"})))
    return source


def _already_is(scene: Scene, column: str, name: str) -> bool:
    own = scene.extras.get("fields", {}).get(column, column)
    return bare_name(name) in map(bare_name, (own, column, column.removeprefix("raw_")))


def _taking_predictions(name: str, source: Source) -> Source:
    declared = _find(source, name)
    if declared and holds_scores(source.header.columns[declared]):
        return source
    taken = _taking(name, "raw_prediction", PREDICTED, source)
    if taken is source:
        return source
    return taken.with_header(layers={k: v for k, v in source.header.layers.items() if k != "model"})


def _taking(name: str, column: str, stale: frozenset[str], source: Source) -> Source:
    scenes, origin = source.scenes.values(), _find(source, name)
    if origin is None and all(_already_is(scene, column, name) for scene in scenes):
        return source
    if origin is None and all(_already_is(scene, "raw_label", name) for scene in scenes):
        origin = "raw_label"
    if origin is None:
        others = [c.field or c.name for c in source.header.columns.values()]
        raise DataError(
            f"the frames have no field {name!r}. They have: {listed(others, 40) or 'no others'}"
        )

    def as_ids(values: Array, frame: str) -> Array:
        return whole_numbers(values, f"{frame}: the values of {name}")

    recipes: Recipes = {column: (origin, as_ids)}
    if origin == "raw_label" and column == "raw_prediction":
        recipes["predicted_instance"] = "instance", as_ids

    def change(frame: Frame) -> Frame:
        made = {new for new, (old, _) in recipes.items() if old in frame.columns}
        columns = (frame.columns - stale) | made
        return replace(frame, columns=columns, open=partial(Derived, frame, recipes))

    def renamed(scene: Scene) -> Scene:
        extras = {k: v for k, v in scene.extras.items() if k != "predicted_in"}
        return replace(
            scene, extras=extras | {"fields": {**extras.get("fields", {}), column: name}}
        )

    return replace(source, frames=list(map(change, source.frames))).with_scenes(renamed)


def _find(source: Source, name: str) -> str | None:
    columns = source.header.columns.values()
    return next((c.name for c in columns if bare_name(name) == bare_name(c.field or c.name)), None)
