"""Every kind of result."""

from collections.abc import Mapping
from typing import Any

from lidartools.core.errors import DataError
from lidartools.core.tally import Summary
from lidartools.render.kind import Kind
from lidartools.render.results import (
    check,
    comparison,
    description,
    distances,
    info,
    labels,
    scores,
)
from lidartools.render.table import Page

_ALL = (
    check.KIND,
    comparison.KIND,
    description.KIND,
    distances.KIND,
    info.KIND,
    info.KIND_ABOUT_RESULT,
    labels.KIND,
    scores.KIND,
)
_BY_NAME = {kind.name: kind for kind in _ALL}


def find_kind(name: str) -> Kind | None:
    return _BY_NAME.get(name)


def kind_name(summary: Mapping[str, Any]) -> str:
    """What `info` gives has the `kind` of what it is about."""
    if not summary.get("info"):
        return summary["kind"]
    return (info.KIND if summary["kind"] == "frames" else info.KIND_ABOUT_RESULT).name


def kind_of(summary: Summary) -> Kind:
    if kind := find_kind(kind_name(summary)):
        return kind
    raise DataError(
        f"a result of kind {summary['kind']} has no tables or figures. `lidartools info` shows it."
    )


def is_empty(summary: Mapping[str, Any]) -> bool:
    """Whether it is the result of a shard with no frames."""
    kind = find_kind(kind_name(summary))
    if kind is None or kind.empty is None:
        return False
    return all(summary.get(key) == value for key, value in kind.empty.items())


def page_of(summary: Summary) -> Page:
    if is_empty(summary):
        return Page(f"Shard {summary.get('shard', '')}".strip(), ["This shard holds no frames."])
    return kind_of(summary).page(summary)
