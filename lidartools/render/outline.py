"""What a report says of several results, and in which order."""

from dataclasses import dataclass, replace

from lidartools.core.errors import listed
from lidartools.core.tally import Summary, Tally
from lidartools.render.basis import source_notes
from lidartools.render.figures.panel import Panel
from lidartools.render.figures.sheet import panels_of
from lidartools.render.kinds import is_empty, kind_of, page_of
from lidartools.render.table import Page, Section, Table


@dataclass(frozen=True)
class Reported:
    """A result for a report."""

    #: Shown if its kind alone does not tell it from the others.
    name: str
    summary: Summary
    #: Holds the points of its excerpts. A result from JSON has none.
    tally: Tally | None


@dataclass(frozen=True)
class Part:
    """A section. One figure and one table show at once, and the rest is folded away."""

    anchor: str
    section: Section
    panels: list[Panel]
    #: Otherwise it is folded as a whole.
    is_open: bool

    @property
    def first_panels(self) -> list[Panel]:
        return self.panels[: 1 if self.section.tables else 2]

    @property
    def further_panels(self) -> list[Panel]:
        return self.panels[len(self.first_panels) :]

    @property
    def first_tables(self) -> list[Table]:
        main = [table for table in self.section.tables if table.main]
        return (main or self.section.tables)[: 1 if self.panels else 2]

    @property
    def further_tables(self) -> list[Table]:
        shown = self.first_tables
        return [table for table in self.section.tables if table not in shown]

    @property
    def further_titles(self) -> list[str]:
        """What is folded away. It is empty if nothing is."""
        titles = ["Remarks"] if self.section.remarks else []
        titles += [panel.title for panel in self.further_panels]
        # A table of a figure's numbers has its title, and may add their unit.
        drawn = tuple(f"{panel.title} (" for panel in self.further_panels)
        titles += [t.title for t in self.further_tables if not t.title.startswith(drawn)]
        if self.section.commands:
            titles.append("The command that opens it")
        return list(dict.fromkeys(titles))


@dataclass(frozen=True)
class Chapter:
    """One result."""

    anchor: str
    heading: str
    result: Reported
    page: Page
    parts: list[Part]
    #: The first of its kind is unfolded.
    is_open: bool

    def headlines(self, most: int, earlier: list["Chapter"]) -> list[tuple[str, str]]:
        """Findings with their anchors. Every section's first is chosen before any second.

        Its very first is always there, and another only if no earlier chapter has the same words.
        """
        said = {line for chapter in earlier for line in chapter.page.answers}
        found = [
            (rank, line, part.anchor)
            for part in self.parts
            for rank, line in enumerate(part.section.findings)
        ]
        fresh = found[:1] + [finding for finding in found[1:] if finding[1] not in said]
        chosen = sorted(fresh, key=lambda finding: finding[0])[:most]
        return [(line, anchor) for _, line, anchor in sorted(chosen, key=found.index)]


@dataclass(frozen=True)
class Caveats:
    """The notes of all the results, each once."""

    #: Those about sources, and those that several results have.
    shared: list[str]
    #: The rest, by their chapter's anchor.
    own: dict[str, list[str]]


def chapters_of(results: list[Reported]) -> list[Chapter]:
    kinds = [kind_of(result.summary).heading for result in results]
    chapters = []
    for number, result in enumerate(results):
        kind, anchor = kinds[number], f"result-{number + 1}"
        heading = f"{kind}: {result.name}" if kinds.count(kind) > 1 else kind
        page = _page_among(result, [other.summary for other in results])
        parts = _parts(page, panels_of(result.summary), anchor)
        chapters.append(Chapter(anchor, heading, result, page, parts, kinds.index(kind) == number))
    return chapters


def caveats_of(chapters: list[Chapter]) -> Caveats:
    sources: list[Summary] = []
    holders: dict[str, list[Chapter]] = {}
    for chapter in chapters:
        own_sources = chapter.result.summary.get("sources", [])
        sources += own_sources
        about_sources = source_notes(own_sources)
        for note in dict.fromkeys(chapter.page.notes):
            if note not in about_sources:
                holders.setdefault(note, []).append(chapter)
    caveats = Caveats(source_notes(sources), {chapter.anchor: [] for chapter in chapters})
    for note, holding in holders.items():
        if len(holding) == len(chapters):
            caveats.shared.append(note)
        elif len(holding) == 1:
            caveats.own[holding[0].anchor].append(note)
        else:
            names = [chapter.result.name for chapter in holding]
            caveats.shared.append(f"{note} This is so for {listed(names, len(names))}.")
    return caveats


def _page_among(result: Reported, everything: list[Summary]) -> Page:
    """Its page, with its excerpts and with what is to be said beside the other results."""
    page, kind = page_of(result.summary), kind_of(result.summary)
    if is_empty(result.summary):
        return page
    alike = [other for other in everything if kind_of(other) is kind and not is_empty(other)]
    excerpts = kind.excerpts(result.tally) if result.tally else {}
    sections = [replace(each, excerpts=excerpts.get(each.title, [])) for each in page.sections]
    beside = kind.beside(result.summary, alike)
    if page.findings or not sections:
        return replace(page, findings=[*page.findings, *beside], sections=sections)
    sections[0] = replace(sections[0], findings=[*sections[0].findings, *beside])
    return replace(page, sections=sections)


def _parts(page: Page, panels: list[Panel], anchor: str) -> list[Part]:
    """What the page holds outside any section comes first, as a section without a title."""
    placed = {name for section in page.sections for name in section.figures}
    loose = [panel for panel in panels if panel.name not in placed]
    opening = Section("", page.findings, [replace(table, main=True) for table in page.tables])
    parts = [Part(f"{anchor}-0", opening, loose, is_open=True)]
    for number, section in enumerate(page.sections, 1):
        own = [panel for name in section.figures for panel in panels if panel.name == name]
        leads = number == 1 or not page.answers
        has_main = any(table.main for table in section.tables)
        is_open = bool(section.findings or section.excerpts or (leads and has_main))
        parts.append(Part(f"{anchor}-{number}", section, own, is_open))
    return [part for part in parts if part.panels or part.section != Section(part.section.title)]
