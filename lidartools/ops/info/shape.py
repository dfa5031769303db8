"""The keys of `info`. docs/definitions.md says what each means."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from lidartools.core.shapes import Length
from lidartools.ops.summaries import Basis, SourceFacts

Triple = Annotated[list[float], Length(3)]


class Extent(TypedDict):
    frames: int
    points: int
    finite_points: int
    withheld_points: NotRequired[int]
    posed_frames: int
    min: Triple | None
    max: Triple | None


class SceneFacts(Extent):
    source: str
    split: str | None
    sensor: str | None
    intensity_scale: float | None
    metres_per_unit: Triple | None
    crs: str | None


class AboutFrames(Extent, Basis):
    kind: Literal["frames"]
    info: bool
    scenes: list[str]
    label_set: str
    layers: dict[str, dict[str, Any]]
    commands: list[str]
    by_scene: dict[str, SceneFacts]
    columns: NotRequired[list[str]]
    column_types: NotRequired[dict[str, str]]
    layer_totals: NotRequired[dict[str, int]]
    raw_labels: dict[str, int]
    rings: dict[str, int]
    raw_label_names: dict[str, str | None]


class Quoted(TypedDict, total=False):
    """What `info` repeats of a result of any kind, or of a model."""

    label_set: str
    classes: list[str] | dict[str, Any]
    sources: list[SourceFacts]
    tags: dict[str, Any]
    shard: str
    scored: str
    left_out: list[str]
    missing: list[str]
    passed_over: list[str]
    #: Of a model.
    augmented: list[str]


class Counted(TypedDict, total=False):
    frames: int | None
    points: int | None
    all_points: int
    labelled_points: int


class AnyResult(Quoted, Counted):
    """All that `info` reads of a result."""

    kind: str
    scenes: NotRequired[list[str] | dict[str, Any]]
    total: NotRequired[Counted]


class AboutResult(Quoted):
    kind: str
    info: bool
    scenes: list[str]
    frames: int | None
    points: int | None
    commands: list[str]
