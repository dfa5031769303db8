"""One block's labels: those that were there, and the proposals that win."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Block, length
from lidartools.core.errors import DataError
from lidartools.core.origins import LABEL_ORIGIN, Origin
from lidartools.ops.annotate import ranks
from lidartools.ops.annotate.labeller import Proposal
from lidartools.ops.annotate.raw_ids import RawIds

ORIGIN = LABEL_ORIGIN.name
#: The columns that make up a label.
COLUMNS = frozenset({"label", "raw_label", "instance", ORIGIN})


class Labels(NamedTuple):
    label: Array
    raw_label: Array
    instance: Array
    origin: Array
    #: Which points had a label before this command.
    old: Array
    #: Which have one from this command.
    new: Array

    @property
    def labelled(self) -> Array:
        return self.old | self.new

    def columns(self) -> Block:
        own = {"label": self.label, "raw_label": self.raw_label, "instance": self.instance}
        return own | {ORIGIN: self.origin}


def labels_in(block: Block, ids: RawIds) -> Labels:
    """A copy of the block's labels, with blanks for the columns that it lacks."""
    count = length(block)
    label = np.array(block.get("label", np.zeros(count)), np.uint16)
    raw_label = np.array(block["raw_label"]) if "raw_label" in block else ids.of(label)
    instance = np.array(block.get("instance", np.zeros(count)), np.int32)
    origin = _checked(block[ORIGIN]) if ORIGIN in block else np.zeros(count, np.uint8)
    if "label" not in block:
        origin[:] = Origin.SOURCE
    # A person may have said that a point is of ASPRS's class "unclassified".
    stated = ranks.is_among(origin, ranks.BY_PERSON) & (label > 0)
    old = ids.are_labels(label, raw_label) | stated
    return Labels(label, raw_label, instance, origin, old, np.zeros(count, bool))


def _checked(origin: Array) -> Array:
    if origin.ndim > 1 or not np.isin(origin, list(Origin)).all():
        raise DataError(
            f"the column {ORIGIN} holds values that annotate does not write. "
            f"Remove it first, with `lidartools convert --drop {ORIGIN}`."
        )
    return origin.astype(np.uint8)


def discard(labels: Labels, points: Array, ids: RawIds) -> None:
    labels.label[points], labels.raw_label[points] = 0, ids.none
    labels.instance[points], labels.origin[points], labels.old[points] = 0, Origin.SOURCE, False


def merge(labels: Labels, proposal: Proposal, allowed: Array, ids: RawIds) -> None:
    """Give the `allowed` points the proposal's labels, where those win."""
    origin = np.broadcast_to(np.asarray(proposal.origin, np.uint8), allowed.shape)
    wins = ~labels.old | ranks.overrules(origin, labels.origin)
    wins = np.where(labels.new, ranks.rank_of(origin) > ranks.rank_of(labels.origin), wins)
    rows = np.flatnonzero(wins & allowed & (proposal.label > 0))

    label = proposal.label[rows]
    raw_label = ids.of(label) if proposal.raw_label is None else proposal.raw_label[rows]
    instance = np.zeros_like(label) if proposal.instance is None else proposal.instance[rows]
    # A class that is only confirmed keeps its finer id. An object lasts until its class changes.
    confirmed = labels.labelled[rows] & (labels.label[rows] == label)
    labels.raw_label[rows] = np.where(confirmed, labels.raw_label[rows], raw_label)
    same_object = (confirmed | ~labels.labelled[rows]) & (instance <= 0)
    labels.instance[rows] = np.where(same_object, labels.instance[rows], instance)
    labels.label[rows], labels.origin[rows], labels.new[rows] = label, origin[rows], True
