"""Long names, shortened so that they leave room for the numbers and can still be told apart."""

from collections.abc import Iterable
from itertools import takewhile

#: How much is kept, on each side, of what all the names have in common.
_CONTEXT = 4


def without_middle(name: str, longest: int) -> str:
    half = longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"


def shortened(names: Iterable[str], longest: int) -> dict[str, str]:
    """The short form of each name that is too long. It is whole if no short form tells it apart."""
    long = list({name for name in names if len(name) > longest})
    for forms in (long, _without_common_ends(long)):
        short = {
            name: without_middle(form, longest) for name, form in zip(long, forms, strict=True)
        }
        if len(set(short.values())) == len(long):
            return short
    return {}


def _without_common_ends(names: list[str]) -> list[str]:
    """The tiles of one survey often differ only in the middle of their names."""
    start = _common_start(names) - _CONTEXT
    if start > 1:
        names = [f"…{name[start:]}" for name in names]
    end = _common_start([name[::-1] for name in names]) - _CONTEXT
    return [f"{name[:-end]}…" for name in names] if end > 1 else names


def _common_start(names: list[str]) -> int:
    """How many characters all the names start with."""
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return len(list(alike))
