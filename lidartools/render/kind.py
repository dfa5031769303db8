"""The record that says all that there is to say about one kind of result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lidartools.core.excerpt import Excerpt
from lidartools.core.tally import Summary, Tally
from lidartools.render.table import Page

if TYPE_CHECKING:
    from lidartools.render.figures.panel import Panel


@dataclass(frozen=True, kw_only=True)
class Kind:
    #: The `kind` of its JSON and of its tally. `kinds.kind_name` has the exception, `info`.
    name: str
    #: Its heading in a report.
    heading: str
    #: The TypedDict of its JSON, which a loaded result is checked against.
    shape: Any
    #: Makes it from a tally. None for a result that is made in another way.
    summarise: Callable[[Tally], Mapping[str, Any]] | None = None
    #: Drops from a tally whatever depends on how its frames were divided.
    tidy: Callable[[Tally], None] = lambda tally: None
    page: Callable[[Summary], Page]
    #: One table of plain values, headings first, for a spreadsheet.
    rows: Callable[[Summary], list[list[Any]]]
    #: Imports Matplotlib only when it is called.
    figures: Callable[[Summary], list["Panel"]] = lambda summary: []
    #: Places to show in 3D, by the title of their section. Their points are only in the tally.
    excerpts: Callable[[Tally], dict[str, list[Excerpt]]] = lambda tally: {}
    #: By format, what takes the place of `rows` or of a report, if the result has its tally.
    own_forms: Mapping[str, Callable[[Summary, Tally], str]] = field(default_factory=dict)
    #: Further findings for one result, given all of its kind that a report shows.
    beside: Callable[[Summary, list[Summary]], list[str]] = lambda summary, alike: []
    #: The keys of a shard with no frames, if `summarise` needs some.
    empty: Summary | None = None
    #: Values for the keys that results of earlier releases lack.
    later_keys: Summary = field(default_factory=dict)
