"""Telling apart the datasets that share the SemanticKITTI layout.

Each way gives the dataset, and in words what the choice rests on.
"""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from lidartools.core import evidence
from lidartools.core.content import Array
from lidartools.core.errors import DataError, listed
from lidartools.core.labels import LabelSet
from lidartools.formats.dataset import Dataset

Choice = tuple[Dataset, str]

_USUAL = "semantickitti"
#: SemanticPOSS has ids that its authors do not document, on about one point in a thousand.
_UNDOCUMENTED_SHARE = 0.02


def by_tags(rivals: list[Dataset], folders: list[Path]) -> Choice | None:
    for dataset in rivals:
        if (tags := dataset.folders.get("tags")) and any((f / tags).is_dir() for f in folders):
            return dataset, f"{dataset.title}, from its {tags}/ folders"
    return None


def by_label_set(rivals: list[Dataset], label_set: LabelSet) -> Choice:
    named = next((d for d in rivals if d.label_set.family == label_set.family), _usual(rivals))
    return named, f"{named.title}'s layout, with the label set given"


def by_ids(
    rivals: list[Dataset], parent: Path, ids: Counter[int], intensity: Callable[[], Array]
) -> Choice:
    """`ids` counts the points of each id in the first frames. `parent` holds the sequences."""
    usual = _usual(rivals)
    # A hand-made frame may hold nothing but ids that are ignored.
    few = ids.total() < evidence.ENOUGH
    if ids.keys() <= usual.label_set.ids.keys() and (few or not _are_counted_up(ids, usual)):
        return usual, f"{usual.title}, from its layout{' and label ids' if ids else ''}"
    knowing = [d for d in rivals if ids.keys() <= d.label_set.ids.keys()]
    if not knowing:
        # Reading the labels will list the ids that are unknown.
        return usual, f"{usual.title}, from its layout"
    possible = knowing
    if not few or len(knowing) > 1:
        bright = intensity()
        possible = [d for d in knowing if not evidence.why_above_scale(_scale(d), bright)]
    if len(possible) > 1:
        possible = [dataset for dataset in possible if dataset.parent == parent.name]
    proven = [dataset for dataset in possible if _are_typical(ids, dataset, few)]
    if len(proven) == 1:
        return proven[0], f"{proven[0].title}, from its layout and label ids"
    raise DataError(
        f"{parent}: its label ids ({listed(sorted(ids), 12)}) do not show which dataset it is. "
        "If the ids are your own, name their classes with --label-set FILE, or keep them as "
        "numbers with --from sequences. Otherwise give "
        f"{' or '.join(f'--from {dataset.name}' for dataset in knowing)}."
    )


def _usual(rivals: list[Dataset]) -> Dataset:
    return next((dataset for dataset in rivals if dataset.name == _USUAL), rivals[0])


def _scale(dataset: Dataset) -> float:
    return dataset.intensity_scale or math.inf


def _are_typical(ids: Counter[int], dataset: Dataset, few: bool) -> bool:
    """Whether nearly all points have ids that the dataset documents, and some are of the ground."""
    label_set = dataset.label_set
    strange = sum(points for i, points in ids.items() if not label_set.names_of(i))
    if _are_counted_up(ids, dataset):
        return False
    if few:
        return strange < ids.total() / 2
    common = label_set.maps.get("common", {})
    grounded = any(common.get(name) == "ground" for i in ids for name in label_set.names_of(i))
    return grounded and strange <= _UNDOCUMENTED_SHARE * (ids.total() - ids[0])


def _are_counted_up(ids: Counter[int], dataset: Dataset) -> bool:
    """Whether the ids are 1, 2, 3 and so on, as people number their own, and stop short."""
    highest = max(ids, default=0)
    return 0 < highest < max(dataset.label_set.ids) and len(ids.keys() - {0}) == highest
