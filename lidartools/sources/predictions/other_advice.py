"""Errors about the model of `evaluate --against`, which must advise its own options.

Advice to give --prediction-ids would change how the first model is read too.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

from lidartools.core.content import Block, Wrapped
from lidartools.core.errors import LidarError
from lidartools.core.frame import Frame
from lidartools.formats.label_words import LabelWords, OffersLabelWords, label_words_of

#: Says that the other model is read as if the first's option had not been given.
AUTO = "auto"


@contextmanager
def advising_against() -> Iterator[None]:
    try:
        yield
    except LidarError as error:
        message = str(error)
        for ending in ("ids", "field"):
            first, other = f"--prediction-{ending}", f"--against-{ending}"
            message = message.replace(f"drop {first}", f"give {other} {AUTO}")
            message = message.replace(f"Drop {first}", f"Give {other} {AUTO}")
            message = message.replace(first, other)
        raise type(error)(message) from None


def with_against_advice(frame: Frame) -> Frame:
    """For the faults that show only when the frame is read."""
    return frame.with_content(frame.columns, partial(_Advising, frame))


class _Advising(Wrapped, OffersLabelWords):
    def __init__(self, frame: Frame) -> None:
        with advising_against():
            super().__init__(frame.open())

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        with advising_against():
            yield from self.inner.blocks(columns)

    def label_words(self, column: str) -> LabelWords | None:
        return label_words_of(self.inner, column)
