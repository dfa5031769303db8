"""Which label wins, where several are given for one point."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.origins import Origin

#: From the most trusted to the least.
ORDER = (
    Origin.CORRECTION,
    Origin.ANSWER,
    Origin.SOURCE,
    Origin.BOX,
    Origin.PROPAGATED,
    Origin.INFERRED,
    Origin.PREDICTED,
    Origin.PROPAGATED_FROM_MODEL,
)
#: What a person said of that very point.
_OF_THE_POINT = (Origin.CORRECTION, Origin.ANSWER)
#: The labels that `annotate` has from a person.
BY_PERSON = (*_OF_THE_POINT, Origin.BOX)
PROPAGATED = (Origin.PROPAGATED, Origin.PROPAGATED_FROM_MODEL)

_RANKS = np.array([len(ORDER) - ORDER.index(origin) for origin in Origin], np.uint8)


def rank_of(origin: Array) -> Array:
    """From 1 for the least trusted."""
    return _RANKS[origin]


def is_among(origin: Array, origins: tuple[Origin, ...]) -> Array:
    return np.array([each in origins for each in Origin])[origin]


def overrules(new: Array, old: Array) -> Array:
    """Whether a new label takes the place of one that was there. Only a person's word can."""
    outranks = is_among(new, BY_PERSON) & (rank_of(new) > rank_of(old))
    return outranks | is_among(new, _OF_THE_POINT)
