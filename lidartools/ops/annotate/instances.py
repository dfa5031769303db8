"""Instance ids from several sources in one frame, without two objects sharing one."""

import numpy as np

from lidartools.core.content import Array, Content
from lidartools.ops.annotate.labeller import Proposal


class Numbering:
    """An object keeps its id unless that is taken, so that tracks survive wherever they can."""

    def __init__(self, kept: Content | None) -> None:
        """`kept` is the frame, if its own ids stay."""
        self._taken: set[int] = set()
        self._renumbered: dict[tuple[int, int], int] = {}
        if kept is not None:
            kept.hold()
            for block in kept.blocks({"instance"}):
                self._taken.update(_objects_in(block["instance"]))

    def kept_apart(self, labeller: int, proposal: Proposal) -> Proposal:
        if proposal.instance is None:
            return proposal
        objects = _objects_in(proposal.instance)
        if proposal.has_own_instances:
            self._taken.update(objects)
            return proposal
        fresh = [own for own in objects if (labeller, own) not in self._renumbered]
        clashing = self._taken.intersection(fresh)
        self._taken.update(fresh)
        unused = max(self._taken, default=0) + 1
        moved = {own: number for number, own in enumerate(sorted(clashing), unused)}
        self._taken.update(moved.values())
        self._renumbered |= {(labeller, own): moved.get(own, own) for own in fresh}

        numbers = np.array([0, *(self._renumbered[labeller, own] for own in objects)], np.int32)
        return proposal._replace(
            instance=numbers[np.searchsorted([0, *objects], proposal.instance)]
        )


def _objects_in(instance: Array) -> list[int]:
    return np.unique(instance[instance > 0]).tolist()
