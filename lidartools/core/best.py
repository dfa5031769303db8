"""The best few of many things, in a form that merges in any grouping."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from lidartools.core.content import Block


@dataclass(frozen=True)
class Candidate:
    #: Of the candidates of one group, only the best is kept.
    group: str
    #: Numbers and names. The lowest rank is the best, and no two candidates have the same.
    rank: tuple[Any, ...]
    #: JSON values.
    facts: dict[str, Any] = field(default_factory=dict)
    points: Block = field(default_factory=dict)


@dataclass
class Best:
    """The best candidate of each of the best `limit` groups, in order."""

    limit: int
    kept: list[Candidate] = field(default_factory=list)

    def add(self, candidates: Iterable[Candidate]) -> None:
        by_group: dict[str, Candidate] = {}
        for candidate in sorted([*self.kept, *candidates], key=lambda each: each.rank):
            by_group.setdefault(candidate.group, candidate)
        self.kept = list(by_group.values())[: self.limit]


def merge_best(into: dict[str, Best], more: dict[str, Best]) -> None:
    for name, best in more.items():
        into.setdefault(name, Best(best.limit)).add(best.kept)
