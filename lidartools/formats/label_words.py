"""Ids still packed as a .label file holds them, which `evaluate` decodes while it counts.

That spares two passes over each file. Only content that has such words, or passes them on
untouched, offers them; everything else is read through `Content.blocks`.
"""

from typing import NamedTuple

from lidartools.core.content import Array, Content


class LabelWords(NamedTuple):
    #: uint32, with the id in the low half.
    words: Array
    #: The class of each of the 65,536 ids, or 65,535 if it has none. None for raw ids.
    classes: Array | None = None


class OffersLabelWords:
    def label_words(self, column: str) -> LabelWords | None:
        """None for anything unusual, since `blocks` alone reports what is wrong with a frame."""
        raise NotImplementedError


def label_words_of(content: Content, column: str) -> LabelWords | None:
    return content.label_words(column) if isinstance(content, OffersLabelWords) else None
