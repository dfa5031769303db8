"""The operation that gives frames new labels, and keeps every column of labels in step."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lidartools.core.columns import PANOPTIC_ID
from lidartools.core.content import Array, Block, Content, Wrapped, length
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.origins import BY_MODEL, LABEL_ORIGIN, Origin
from lidartools.core.source import Source
from lidartools.ops.annotate import merging, ranks
from lidartools.ops.annotate.instances import Numbering
from lidartools.ops.annotate.labeller import Labeller, Proposal
from lidartools.ops.annotate.merging import ORIGIN, Labels
from lidartools.ops.annotate.raw_ids import RawIds, with_ids_for
from lidartools.ops.operation import without_layers
from lidartools.ops.withheld import hide_withheld, hiding_withheld

#: The columns that may change: the labels, and two that say more about them.
_CHANGED = merging.COLUMNS | {"confidence", PANOPTIC_ID.name}


@dataclass(frozen=True)
class Annotate:
    labellers: list[Labeller]
    label_set: LabelSet
    #: Whether the labels that were there are discarded.
    replaces: bool = False
    #: Whether a frame keeps its labels even so, because they are the ones to propagate.
    spares: Callable[[Frame], bool] = lambda frame: False
    min_probability: float | None = None

    def apply(self, source: Source, counts: dict[str, Counter[str]]) -> Source:
        """`counts` receives what became of each frame's points, as it is read."""
        return source.each(partial(self._of_part, counts))

    def _of_part(self, counts: dict[str, Counter[str]], part: Source) -> Source:
        # Layers hold the old labels.
        part = without_layers(part).with_scenes(partial(with_ids_for, self.label_set))
        added = merging.COLUMNS if self._gives_instances else merging.COLUMNS - {"instance"}
        frames = [
            frame.with_content(frame.columns | added, partial(_Annotated, frame, self, counts))
            for frame in part.frames
        ]
        declared = {**part.header.columns, ORIGIN: LABEL_ORIGIN}
        return replace(part, frames=frames).with_header(columns=declared)

    @property
    def _gives_instances(self) -> bool:
        return any(labeller.gives_instances for labeller in self.labellers)

    def labelled_blocks(
        self, frame: Frame, content: Content, columns: Collection[str] = ()
    ) -> Iterator[tuple[Block, Labels]]:
        """Each block as it was, with at least `columns`, and its labels as they become."""
        ids = RawIds(with_ids_for(self.label_set, frame.scene).source, self.label_set)
        discards_all = self.replaces and not self.spares(frame)
        keeps_objects = "instance" in frame.columns and not discards_all
        numbering = Numbering(content if keeps_objects and self._gives_instances else None)
        visible = hiding_withheld(frame, content)
        proposers = [found for each in self.labellers if (found := each.start(frame, visible))]

        needs = {*columns, *(frame.columns & (merging.COLUMNS | {"xyz", "withheld"}))}
        needs = needs.union(*(proposer.needs for proposer in proposers))
        for block in content.blocks(needs):
            labels = merging.labels_in(block, ids)
            changeable = block.get("withheld", np.zeros(length(block))) == 0
            if self.replaces:
                stale = ranks.is_among(labels.origin, ranks.PROPAGATED) | discards_all
                merging.discard(labels, changeable & stale, ids)
            if "xyz" in block:
                changeable &= frame.scene.valid(block["xyz"])
            shown = hide_withheld(block)
            for number, proposer in enumerate(proposers):
                proposal = numbering.kept_apart(number, proposer.propose(shown))
                merging.merge(labels, proposal, changeable & self._is_likely(proposal), ids)
            yield block, labels

    def _is_likely(self, proposal: Proposal) -> Array | bool:
        if self.min_probability is None or proposal.probability is None:
            return True
        likely = proposal.probability.astype(np.float64) >= self.min_probability
        return likely | ranks.is_among(np.asarray(proposal.origin), ranks.BY_PERSON)


class _Annotated(Wrapped):
    def __init__(self, frame: Frame, op: Annotate, counts: dict[str, Counter[str]]) -> None:
        super().__init__(frame.open())
        self._frame, self._op, self._counts = frame, op, counts

    def blocks(self, columns: Collection[str]) -> Iterator[Block]:
        if _CHANGED.isdisjoint(columns):
            yield from self.inner.blocks(columns)
            return
        counts: Counter[str] = Counter()
        others = set(columns) - merging.COLUMNS
        for block, labels in self._op.labelled_blocks(self._frame, self.inner, others):
            counts.update(_count(block, labels))
            block = block | labels.columns() | _following(block, labels)
            yield {name: block[name] for name in columns}
        self._counts[self._frame.key] = counts


def _following(block: Block, labels: Labels) -> Block:
    """A new label has full weight in scores, and no other id in nuScenes' panoptic files."""
    values = {"confidence": np.ones(1), PANOPTIC_ID.name: labels.raw_label}
    return {
        name: np.where(labels.new, values[name], block[name]).astype(block[name].dtype)
        for name in values.keys() & block.keys()
    }


def _count(block: Block, labels: Labels) -> dict[str, int]:
    by_origin = np.bincount(labels.origin[labels.new], minlength=len(Origin))
    kept = labels.old & ~labels.new
    changed = labels.old & (labels.label != block.get("label", 0))
    return {
        "points": len(labels.label),
        **{origin.name.lower(): int(by_origin[origin]) for origin in Origin if origin},
        "kept": int(np.count_nonzero(kept)),
        "kept_from_model": int(np.count_nonzero(kept & ranks.is_among(labels.origin, BY_MODEL))),
        "overruled": int(np.count_nonzero(changed)),
        "unlabelled": int(np.count_nonzero(~labels.labelled)),
    }
