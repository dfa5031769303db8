"""The CSV file of suspects, which becomes the file of corrections when a person fills it in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lidartools.core.corrections import Members
from lidartools.core.errors import DataError
from lidartools.formats import members
from lidartools.formats.sheets import SKIPPED, Sheet, as_cell, is_written_in, read_lines

#: What `audit` says of each suspect. What a person fills in follows, and then `members`.
FACTS = (
    "suspect", "scene", "frame", "x", "y", "z", "points", "frames", "label", "suggested", "score",
    "evidence",
)  # fmt: skip
_FILLED_IN = ("decision", "class")
ACCEPT, REJECT = "accept", "reject"

_DECISIONS = {
    **dict.fromkeys((ACCEPT, "accepted", "yes", "y", "true", "1"), True),
    **dict.fromkeys((REJECT, "rejected", "no", "n", "false", "0"), False),
}
_SHEET = Sheet(
    holds="corrections",
    needed=("suspect", "scene", "frame", "label", "suggested", *_FILLED_IN, "members"),
    last_filled="suggested",
    made_by="It comes from `audit -o suspects.csv`, or from the page of `audit -o suspects.html`.",
)


class OpenLine(NamedTuple):
    """The text on each side of a line's `decision` and `class`."""

    before: str
    after: str


class Decision(NamedTuple):
    """A line that was accepted or rejected, with its names as they are spelt there."""

    line: str
    scene: str
    frame: str
    #: None for a whole frame that has no correction.
    members: Members | None
    accepted: bool
    label: str
    #: The class to give them, if it is accepted.
    new: str


def open_lines(
    facts: Sequence[Sequence[Any]], points: Sequence[Members | None]
) -> tuple[str, list[OpenLine]]:
    """The headings, and a line for each row of `FACTS`. Some whole frames have no `points`."""
    coded = [members.as_cells(each) if each else [] for each in points]
    width = max([1, *map(len, coded)])
    lines = [
        OpenLine(",".join(map(_as_text, row)) + ",", "," + ",".join(_padded(cells, width)))
        for row, cells in zip(facts, coded, strict=True)
    ]
    return ",".join([*FACTS, *_FILLED_IN, *map(_members_heading, range(width))]), lines


def as_csv(headings: str, lines: list[OpenLine]) -> str:
    return "\n".join([headings, *(f"{before},{after}" for before, after in lines), ""])


def _as_text(value: Any) -> str:
    return "" if value is None else as_cell(value) if isinstance(value, str) else str(value)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _members_heading(position: int) -> str:
    """The points of a large suspect go on in further columns."""
    return f"members_{position + 1}" if position else "members"


def may_hold_decisions(path: Path) -> bool:
    return is_written_in(path, (b"suspect", b"decision", b"members"), _SHEET, _FILLED_IN)


def read_decisions(path: Path) -> list[Decision]:
    return [
        _decision(line, cells)
        for line, cells in read_lines(path, _SHEET)
        if any(cells[name] not in ("", SKIPPED) for name in _FILLED_IN)
    ]


def _decision(line: str, cells: Mapping[str, str]) -> Decision:
    # A class that is filled in by itself is meant to be given.
    accepted = _DECISIONS.get(cells["decision"].lower() or ACCEPT)
    if accepted is None:
        raise DataError(
            f"{line}: the decision is {cells['decision']!r}. Write {ACCEPT} or {REJECT} there, or "
            "nothing. Another class than the suggested one goes in the column `class`."
        )
    if cells["class"] and not accepted and cells["class"] != cells["label"]:
        raise DataError(
            f"{line}: it is rejected, and yet has the class {cells['class']!r}. "
            f"Write {ACCEPT} to give its points that class, or empty `class` to keep their label."
        )
    points, new = _members(line, cells), cells["class"] or cells["suggested"]
    if points and accepted and not new:
        raise DataError(f"{line}: it is accepted, but has no suggestion. Fill in its `class`.")
    if cells["class"] and (not points or points.is_swap):
        raise DataError(f"{line}: it is about a whole frame, which takes no class. Empty `class`.")
    return Decision(line, cells["scene"], cells["frame"], points, accepted, cells["label"], new)


def _members(line: str, cells: Mapping[str, str]) -> Members | None:
    coded: list[str] = []
    while cell := cells.get(_members_heading(len(coded))):
        coded.append(cell)
    if not coded and cells["suspect"].lower().startswith("frame"):
        return None
    if found := members.from_cells(coded):
        return found
    raise DataError(
        f"{line}: its `members`, which say which points it is about, are missing or changed. "
        "Copy them from a new `audit -o FILE.csv` of the same frames."
    )
