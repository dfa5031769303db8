"""Which label set each source's ids are in, and which one the frames' classes will be in."""

from lidartools.core.errors import DataError, UsageError, listed
from lidartools.core.label_files import load_label_set
from lidartools.core.labels import NO_LABELS, LabelSet
from lidartools.core.source import Source
from lidartools.sources.classify import present_ids
from lidartools.sources.probabilities import find_scores, usual_reading
from lidartools.sources.request import Request

#: The ids with which training frameworks mark the points that they ignore.
_IGNORE_INDICES = (255, 65535)


def native_label_sets(
    sources: list[Source], request: Request, infer: bool
) -> list[LabelSet | None]:
    """For each source, the label set of its raw ids, where that is not the one that it has."""
    ignored = request.ignore_ids or ()
    if request.label_set:
        stated = load_label_set(request.label_set)
        if not stated.ids and not any(map(_holds_ids, sources)):
            stated = stated.numbered()
        if not stated.ids:
            raise UsageError(
                f"{stated.name} lists no ids, and the source stores its classes as ids. Give each "
                "class its own, as in `ground: {ids: [2]}`. To map the classes that the source "
                "has by name, use --labels."
            )
        return [stated.ignoring(ignored) if ignored else stated] * len(sources)
    inferred = _inferred([s for s in sources if s.header.label_set.inferred], request, infer)
    natives: list[LabelSet | None] = []
    for source in sources:
        if source.header.label_set.inferred:
            natives.append(inferred)
        elif ignored:
            origins = [scene.source.label_set for scene in source.scenes.values()]
            if any(origin != source.header.label_set for origin in origins):
                raise UsageError("give --ignore-ids to the first command, together with --labels")
            natives.append(source.header.label_set.ignoring(ignored))
        else:
            natives.append(None)
    return natives


def _holds_ids(source: Source) -> bool:
    return any(frame.columns & {"raw_label", "raw_prediction"} for frame in source.frames)


def _inferred(sources: list[Source], request: Request, infer: bool) -> LabelSet | None:
    """One class for each id that occurs, in sources that have no label set."""
    as_raw_ids = request.prediction_ids in (None, "raw")
    columns = ["raw_label", "raw_prediction"] if as_raw_ids else ["raw_label"]
    known = {i: n for source in sources for i, n in source.header.label_set.ids.items()}
    found: set[int] = set()
    for source in sources:
        if infer and source.header.label_set == NO_LABELS and not source.streamed:
            found |= present_ids(source.frames, columns)
    if request.ignore_ids is None:
        _refuse_ignore_index(found - known.keys())
    if not (known or found):
        return None
    ignored = {*(request.ignore_ids or ()), *(i for i, number in known.items() if not number)}
    label_set = LabelSet.from_ids({*known, *found}, ignored)
    for source in sources if found and as_raw_ids else ():
        if scores := find_scores(source, request.prediction_field):
            width, origin = scores.shape[0], source.frames[0].scene.source
            if (request.prediction_ids or usual_reading(width, origin, label_set)) == "raw":
                label_set = label_set.widened(range(width))
    return label_set


def _refuse_ignore_index(ids: set[int]) -> None:
    """255 far above a few classes may be one more class, or may mark points without any."""
    classes = [raw_id for raw_id in ids if raw_id >= 0 and raw_id not in _IGNORE_INDICES]
    for raw_id in ids.intersection(_IGNORE_INDICES):
        if len(classes) > 1 and max(classes) < raw_id * 0.8:
            raise DataError(
                f"the ids are {listed(sorted(classes), 6)} and then {raw_id}, which often marks "
                f"points to ignore. If it does, add --ignore-ids {raw_id}; if it is a class, "
                "--ignore-ids none. --label-set says what every id means."
            )


def common_label_set(
    sources: list[Source], natives: list[LabelSet | None], request: Request
) -> LabelSet:
    if request.labels:
        return load_label_set(request.labels)
    own = [s.header.label_set if n is None else n for s, n in zip(sources, natives, strict=True)]
    own = [label_set for label_set in own if label_set != NO_LABELS] or own
    if not all(label_set.same_classes(own[0]) for label_set in own):
        raise DataError(
            "the sources have different label sets "
            f"({listed(dict.fromkeys(s.name for s in own))}). "
            "Map them into one, for example with --labels common."
        )
    return own[0]
