"""Every kind of result."""

from collections.abc import Mapping
from typing import Any

from lidartools.core.errors import DataError
from lidartools.core.tally import Summary
from lidartools.render.kind import Kind
from lidartools.render.table import Page


def find_kind(name: str) -> Kind | None:
    """Each is imported only when it is wanted, which keeps commands quick to start."""
    match name:
        case "check":
            from lidartools.render.results.check import KIND
        case "comparison":
            from lidartools.render.results.comparison import KIND
        case "description":
            from lidartools.render.results.description import KIND
        case "distances":
            from lidartools.render.results.distances import KIND
        case "geometry":
            from lidartools.render.results.geometry import KIND
        case "info":
            from lidartools.render.results.info import KIND
        case "labels":
            from lidartools.render.results.labels import KIND
        case "scores":
            from lidartools.render.results.scores import KIND
        case "suspects":
            from lidartools.render.results.suspects import KIND
        case "about a result":
            from lidartools.render.results.info import KIND_ABOUT_RESULT as KIND
        case _:
            return None
    return KIND


def kind_name(summary: Mapping[str, Any]) -> str:
    """What `info` gives has the `kind` of what it is about."""
    if not summary.get("info"):
        return summary["kind"]
    return "info" if "by_scene" in summary else "about a result"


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
