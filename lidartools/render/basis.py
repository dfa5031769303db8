"""What a result rests on, as notes for a page and as columns for a spreadsheet."""

from collections.abc import Sequence
from typing import Any

from lidartools.core.errors import listed
from lidartools.core.tally import Summary

#: Python's csv module refuses a cell of over 131,072 characters, and Excel one of over 32,767.
_LONGEST_CELL = 30_000
_LONGEST_WAYS = 160
_LISTS = ("left_out", "missing", "passed_over")


def basis_notes(summary: Summary, why_left_out: str = "without predictions or labels") -> list[str]:
    notes = []
    # With two models, the page names both.
    if "scored" in summary and "against" not in summary:
        notes.append(f"Scored: {summary['scored']}.")
    notes += source_notes(summary.get("sources", ()))
    if isinstance(model := summary.get("model"), dict) and model.get("augmented"):
        ways = _joined(model["augmented"], _LONGEST_WAYS)
        notes.append(f"The model learnt from augmented frames: {ways}.")
    if "shard" in summary:
        notes.append(f"This is shard {summary['shard']} alone. Merge the shards for the whole.")
    if summary.get("left_out"):
        notes.append(f"Left out, {why_left_out}: scene {listed(summary['left_out'], 24)}.")
    if summary.get("missing"):
        notes.append(f"Partial: one side lacks {listed(summary['missing'], 4)}.")
    if summary.get("passed_over"):
        notes.append(f"Passed over: {_joined(summary['passed_over'], 600).rstrip('.')}.")
    return notes


def source_notes(sources: Sequence[Summary]) -> list[str]:
    """What was assumed of sources, and which are synthetic or augmented."""
    assumptions: dict[str, dict[str, None]] = {}
    for source in sources:
        if source["assumed"]:
            assumptions.setdefault(source["assumed"], {})[source["name"]] = None
    notes = [f"Assumed for {listed(names)}: {what}." for what, names in assumptions.items()]
    if synthetic := dict.fromkeys(source["name"] for source in sources if source["synthetic"]):
        notes.append(f"The data is synthetic ({listed(synthetic)}).")
    if augmented := [source for source in sources if source.get("augmented")]:
        names = listed(dict.fromkeys(source["name"] for source in augmented))
        ways = list(dict.fromkeys(way for source in augmented for way in source["augmented"]))
        notes.append(f"The frames of {names} were augmented: {_joined(ways, _LONGEST_WAYS)}.")
    return notes


def with_basis(rows: list[list[Any]], summary: Summary) -> list[list[Any]]:
    """A table with further columns. Lists of names are long, so the first row alone has them."""
    in_each = {"scored": summary["scored"]} if "scored" in summary else {}
    if "shard" in summary:
        # A spreadsheet would take a bare 1/3 for a date.
        in_each["only"] = f"shard {summary['shard']}"
    in_first = {key: _joined(summary[key], _LONGEST_CELL) for key in _LISTS if summary.get(key)}
    head, *body = rows
    if in_first and not body:
        body = [[None] * len(head)]
    return [[*head, *in_each, *in_first]] + [
        [*row, *in_each.values(), *(None if number else names for names in in_first.values())]
        for number, row in enumerate(body)
    ]


def _joined(items: list[str], room: int) -> str:
    """At least one item, and as many more as fit."""
    for count, item in enumerate(items):
        room -= len(item) + 2
        if room < 0 and count:
            return f"{'; '.join(items[:count])}; and {len(items) - count:,} more"
    return "; ".join(items)
