"""Whether predictions are what they were taken for, judged by the truth of the first frames."""

from itertools import islice

import numpy as np

from lidartools.core.columns import UNMATCHED_OF
from lidartools.core.content import Array, Block, concatenate, length
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance
from lidartools.core.source import Source
from lidartools.sources.ids import READINGS, UnknownIdError, prediction_ids
from lidartools.sources.predictions.first_frames import Remembering, Reopener, first_contents
from lidartools.store.piles import take_rows

ENOUGH_POINTS = 100_000
#: A rival reading must beat chance, and the reading taken, by this much of Cohen's kappa.
_FAR_BETTER = 0.25
#: And by this many standard errors, so that a handful of points proves nothing.
_SIGNIFICANT = 2.4
_FEWEST_POINTS = 5
_FEWEST_READ = 0.95
_FEWEST_TO_JUDGE = 1000


def refuse_copied_truth(source: Source, predicted: str, place: str, insist: str) -> None:
    """Reads until a point differs, which for any real model is in the first block."""
    labelled = [frame for frame in source.frames if "label" in frame.columns]
    for frame in labelled:
        if isinstance(frame.open, Reopener):
            first = frame.open.remembered().first_block({"label", predicted})
            if not np.array_equal(first["label"], first[predicted]):
                return
        for block in frame.open().blocks({"label", predicted}):
            if not np.array_equal(block["label"], block[predicted]):
                return
    if labelled:
        raise DataError(
            f"{place} equals the truth at every point, so it holds labels and not predictions. "
            f"Name the field or folder of a model's output with --prediction-field.{insist}"
        )


def refuse_coordinates(source: Source, scores: str, name: str) -> None:
    """Rows of x, y, z and a class have the shape of four classes' scores."""
    for frame, content in islice(first_contents(source), 1):
        if "xyz" not in frame.columns:
            return
        block = content.first_block({"xyz", scores})
        sides = block["xyz"], block[scores][:, :3]
        if sides[1].shape[1] < 3 or length(block) < _FEWEST_POINTS:
            return
        # The rows may be in another order, and each side may have been moved to its own origin.
        true, given = (np.sort(np.nan_to_num(side.astype(np.float64)), axis=0) for side in sides)
        true, given = true - true[0], given - given[0]
        if true.any() and (np.abs(true - given).mean(axis=0) <= 0.01 * true[-1]).all():
            raise DataError(
                f"{name}: its rows start with the points' coordinates, and are no scores. Save the "
                "classes alone, or save a .npz with the arrays xyz and prediction."
            )


def check_reading(
    source: Source, ids: str, predicted: str, place: str, implied: str | None = None
) -> None:
    """`ids` is the column of ids or scores, and `predicted` that of the classes read from them.

    A reading that only the files' names have `implied` must also beat chance.
    """
    samples: dict[str, tuple[Provenance, list[Block]]] = {}
    points, marks = 0, {"withheld", UNMATCHED_OF[predicted]}
    for frame, content in first_contents(source):
        if not frame.columns >= {"label", predicted}:
            continue
        try:
            block = content.first_block({ids, predicted, "label", *(frame.columns & marks)})
        except UnknownIdError as error:
            raise DataError(f"{error}{_what_the_truth_says(frame, content, ids, source)}") from None
        values = block[ids].argmax(axis=1) if block[ids].ndim == 2 else block[ids]
        sample = {"label": block["label"], "ids": values, "prediction": block[predicted]}
        if UNMATCHED_OF[predicted] in block:
            sample = take_rows(sample, np.flatnonzero(block[UNMATCHED_OF[predicted]] == 0))
        origin = frame.scene.source
        samples.setdefault(origin.name, (origin, []))[1].append(sample)
        points += int(np.count_nonzero(sample["label"]))
        if points >= ENOUGH_POINTS:
            break
    for origin, blocks in samples.values():
        sample = concatenate(blocks)
        refuse_better_reading(sample, origin, source.header.label_set, place)
        if implied:
            _refuse_chance(sample, place, implied)


def _refuse_chance(sample: Block, place: str, reading: str) -> None:
    """A config may order its classes, or a loader its points, in a way that no file records."""
    _, truth, taken, counts = _counted(sample)
    if (points := counts.sum()) < _FEWEST_TO_JUDGE:
        return
    shares = np.bincount(truth, counts, taken.max() + 1) / points
    accuracy, chance = counts[truth == taken].sum() / points, counts @ shares[taken] / points
    if accuracy - chance < _FAR_BETTER * (1 - chance):
        raise DataError(
            f"{place}: read as {reading}, its ids agree with {accuracy:.1%} of the first true "
            f"labels, where chance gives {chance:.1%}. If the model's classes come in another "
            "order, give --prediction-ids a YAML file of `id: class name`. If the model is "
            f"just weak, give --prediction-ids {reading}."
        )


def _what_the_truth_says(frame: Frame, content: Remembering, ids: str, source: Source) -> str:
    """Several readings may know ids that the usual one does not. The labels tell them apart."""
    block = content.first_block({ids, "label"})
    sample = {"label": block["label"], "ids": block[ids], "prediction": 0 * block["label"]}
    if better := _better_reading(_counted(sample), frame.scene.source, source.header.label_set):
        return f" Under {better[0]}, {better[1]:.1%} of them agree with the truth."
    return ""


def refuse_better_reading(sample: Block, origin: Provenance, current: LabelSet, place: str) -> None:
    """`sample` has each point's `label`, its predicted `ids`, and their class as `prediction`."""
    triples = ids, truth, taken, counts = _counted(sample)
    if better := _better_reading(triples, origin, current):
        accuracy = counts[taken == truth].sum() / counts.sum()
        raise DataError(
            f"{place}: read as usual, its ids agree with {accuracy:.1%} of the first true labels, "
            f"and read another way with {better[1]:.1%}. For that, give --prediction-ids "
            f"{better[0]}. To keep the usual reading, give --prediction-ids "
            f"{_reading_behind(ids, taken, origin, current)}."
        )


def _counted(sample: Block) -> tuple[Array, Array, Array, Array]:
    """The distinct triples of id, true class and predicted class, and the points of each."""
    labelled = sample["label"] > 0
    keys = sample["ids"][labelled].astype(np.int64) << 32
    keys |= sample["label"][labelled].astype(np.int64) << 16 | sample["prediction"][labelled]
    keys, counts = np.unique(keys, return_counts=True)
    return keys >> 32, keys >> 16 & 0xFFFF, keys & 0xFFFF, counts


def _better_reading(
    triples: tuple[Array, Array, Array, Array], origin: Provenance, current: LabelSet
) -> tuple[str, float] | None:
    """The best of the readings that are far better than the one taken, and its accuracy."""
    ids, truth, taken, counts = triples
    better = {}
    for option, table in _rival_readings(origin, current, np.unique(truth).tolist()).items():
        rival = np.array([table.get(raw_id, -1) for raw_id in ids.tolist()], np.int64)
        if counts[rival >= 0].sum() >= _FEWEST_READ * counts.sum():
            rival = np.maximum(rival, 0)
            if _is_far_better(truth, rival, taken, counts):
                better[option] = counts[rival == truth].sum() / counts.sum()
    return max(better.items(), key=lambda pair: pair[1], default=None)


def _rival_readings(
    origin: Provenance, current: LabelSet, present: list[int]
) -> dict[str, dict[int, int]]:
    """The class of each id under each reading, by what --prediction-ids takes for it."""
    counted = {0: {-1: 0, 255: 0, **dict(enumerate(present))}, 1: dict(enumerate([0, *present]))}
    if current.inferred:
        # Under a stated reading the classes are the truth's ids alone.
        return {"raw": origin.classes, "zero-based": counted[0], "class": counted[1]}
    rivals = {reading: prediction_ids(origin, current, reading) for reading in READINGS}
    for first, table in counted.items() if current.sparse else ():
        lines = ", ".join(f"{i}: {current.names[n - 1]}" for i, n in enumerate(present, first))
        rivals[f"a YAML file that holds {{{lines}}}"] = table
    return rivals


def _reading_behind(ids: Array, taken: Array, origin: Provenance, current: LabelSet) -> str:
    tables = {reading: prediction_ids(origin, current, reading) for reading in READINGS}
    return next(
        (r for r, table in tables.items() if list(map(table.get, ids.tolist())) == taken.tolist()),
        "raw",
    )


def _is_far_better(truth: Array, rival: Array, taken: Array, counts: Array) -> bool:
    """Judged on the points that the two read differently, against what chance would give.

    A model that says one class everywhere is right often under some reading, and no more often
    than chance.
    """
    differing = rival != taken
    points = counts[differing].sum()
    if not points:
        return False
    shares = np.bincount(truth, counts, max(rival.max(), taken.max()) + 1) / counts.sum()

    def agreement(classes: Array) -> tuple[float, float]:
        accuracy = counts[differing & (classes == truth)].sum() / points
        chance = (counts * shares[classes])[differing].sum() / points
        return accuracy, (accuracy - chance) / max(1 - chance, 1e-9)

    (rival_accuracy, rival_kappa), (accuracy, kappa) = agreement(rival), agreement(taken)
    gain = rival_kappa - max(kappa, 0)
    significant = gain * np.sqrt(points) >= _SIGNIFICANT
    return bool(gain >= _FAR_BETTER and significant and rival_accuracy > 2 * accuracy)
