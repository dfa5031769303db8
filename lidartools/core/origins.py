"""Where a label came from, as the column `label_origin` records it."""

from enum import IntEnum

from lidartools.core.columns import Column

LABEL_ORIGIN = Column("label_origin", "uint8")


class Origin(IntEnum):
    """Files store these numbers, so they never change. Who wins is in `ops/annotate/ranks.py`."""

    #: The source's own label, or none at all.
    SOURCE = 0
    #: A person answered a question about this very point.
    ANSWER = 1
    #: A person accepted a correction of this point.
    CORRECTION = 2
    BOX = 3
    #: Carried over from another frame.
    PROPAGATED = 4
    #: Worked out by a model from the answers about other points.
    INFERRED = 5
    #: An accepted prediction.
    PREDICTED = 6
    #: Carried over from another frame, where a model had made it.
    PROPAGATED_FROM_MODEL = 7


#: Labels that a model made, which are no truth to score a model against.
BY_MODEL = (Origin.INFERRED, Origin.PREDICTED, Origin.PROPAGATED_FROM_MODEL)
