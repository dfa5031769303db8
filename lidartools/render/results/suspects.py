"""The result of `audit`: suspect frames and suspects, each of which leads to its points."""

import shlex
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from lidartools.core.corrections import Members
from lidartools.core.errors import listed, plural
from lidartools.core.excerpt import Excerpt
from lidartools.core.tally import Summary, Tally
from lidartools.formats import corrections
from lidartools.formats.corrections import OpenLine
from lidartools.ops.audit.shape import Suspects
from lidartools.ops.audit.summary import frame_excerpts, located, summarise, swapped_points, tidy
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results.score_models import Column, table_of_columns
from lidartools.render.table import Page, Section, Table

_FRAMES, _SUSPECTS, _EVIDENCE = "Suspect frames", "Suspects", "The evidence for each"
#: How many of each are printed without --all.
_FIRST_FRAMES, _FIRST_SUSPECTS = 5, 10
#: Coordinates this large are a map's, and are printed as whole numbers.
_FAR = 10_000
#: Sound labels give many suspects below this score, and few above it.
_STRONG = 0.5


def page(summary: Summary) -> Page:
    title = (
        f"{plural(summary['frames'], 'frame')}, {plural(summary['points'], 'point')}; "
        f"label set {summary['label_set']}"
    )
    sections = [*_of_frames(summary), _of_suspects(summary), _of_evidence(summary)]
    return Page(title, _notes(summary), sections=sections)


def _notes(summary: Summary) -> list[str]:
    used = [f"{kind} ({basis})" for kind, basis in summary["evidence_used"].items()]
    notes = [f"Evidence: {'; '.join(used)}."] if used else []
    by_reason = defaultdict(list)
    for kind, reason in summary["evidence_not_used"].items():
        by_reason[reason].append(kind)
    notes += [f"Not used: {listed(kinds)} ({reason})." for reason, kinds in by_reason.items()]
    if dropped := summary["findings_dropped"]:
        notes.append(
            f"The weakest {plural(dropped, 'finding')} did not fit in the list, so a suspect may "
            "lack some of its frames. Audit again after correcting."
        )
    return notes + basis_notes(summary)


def _of_frames(summary: Summary) -> list[Section]:
    if not (frames := summary["suspect_frames"]):
        return []
    first, found = frames[0], summary["suspect_frames_found"]
    which = f"{found:,} frames, above all {_key(first)}," if found > 1 else f"Frame {_key(first)}"
    finding = f"{which} may be wrong as a whole. {first['evidence']}"
    table = Table(
        _FRAMES,
        [("frame", "text"), ("fault", "text"), ("score", "number")],
        [[_key(frame), frame["fault"], frame["score"]] for frame in frames],
        f"The likeliest {len(frames):,} are listed." if found > len(frames) else "",
        main=True,
        first_rows=_FIRST_FRAMES,
    )
    commands = _view_command(summary, first, "-o", "frame.html")
    return [Section(_FRAMES, [finding], [table], commands=commands)]


def _of_suspects(summary: Summary) -> Section:
    if list(summary["evidence_used"]) == ["frames"]:
        return Section(_SUSPECTS, ["Only whole frames were examined, and no objects or regions."])
    if not (suspects := summary["suspects"]):
        return Section(_SUSPECTS, ["No object or region is suspect."])
    first = suspects[0]
    changes = Counter(_change(suspect) for suspect in suspects).most_common(3)
    commonest = [f"{change} ({count:,})" for change, count in changes if count > 1]
    findings = [
        f"{plural(len(suspects), 'object')} or {'region' if len(suspects) == 1 else 'regions'} "
        f"may have a wrong label. {_strength(suspects)}"
        + (f" The commonest: {listed(commonest)}." if commonest else ""),
        f"The first is in {_key(first)}: {_caption(first)}",
    ]
    commands = _view_command(summary, first, "--at", _place(first, 2), "-o", "suspect.html")
    return Section(_SUSPECTS, findings, [_table(suspects)], commands=commands)


def _strength(suspects: list[Summary]) -> str:
    strong = sum(suspect["score"] >= _STRONG for suspect in suspects)
    if not strong:
        return f"The evidence is faint: no score reaches {_STRONG}."
    rest = ", and faint for the rest" if strong < len(suspects) else ""
    return f"The evidence is strong for {strong:,} (a score of {_STRONG} or more){rest}."


def _of_evidence(summary: Summary) -> Section:
    rows = [[_key(frame), frame["evidence"]] for frame in summary["suspect_frames"]]
    rows += [[f"# {n}", each["evidence"]] for n, each in enumerate(summary["suspects"], 1)]
    table = Table(_EVIDENCE, [("suspect", "text"), ("evidence", "text")], rows)
    return Section(_EVIDENCE, tables=[table] if rows else [])


def _table(suspects: list[Summary]) -> Table:
    """The classes come last, where a terminal can fold long names."""
    is_far = any(abs(value) >= _FAR for each in suspects for value in each["centre"])
    columns: list[Column] = [
        (("#", "count"), list(range(1, len(suspects) + 1))),
        (("frame", "text"), [_key(each) for each in suspects]),
        (("centre", "text"), [_place(each, 0 if is_far else 1) for each in suspects]),
        (("points", "count"), [each["points"] for each in suspects]),
    ]
    if any(len(each["frames"]) > 1 for each in suspects):
        columns.append((("frames", "count"), [len(each["frames"]) for each in suspects]))
    changes = [f"{each['label']} → {each['suggested'] or '?'}" for each in suspects]
    columns.append((("score", "number"), [each["score"] for each in suspects]))
    columns.append((("label → suggested", "text"), changes))
    note = "To accept or reject each in 3D, save the audit with -o suspects.html."
    table = table_of_columns(_SUSPECTS, columns, note)
    return replace(table, first_rows=_FIRST_SUSPECTS)


def _key(found: Summary) -> str:
    return f"{found['scene']}/{found['frame']}"


def _change(suspect: Summary) -> str:
    suggested = suspect["suggested"]
    return f"{suspect['label']} that may be {suggested}" if suggested else f"odd {suspect['label']}"


def _caption(suspect: Summary) -> str:
    what = f"{plural(suspect['points'], 'point')} labelled {suspect['label']}"
    instead = f", which may be {suspect['suggested']}" if suspect["suggested"] else ""
    return f"{what}{instead}. {suspect['evidence']}"


def _place(suspect: Summary, decimals: int) -> str:
    """As `view --at` takes it."""
    return ",".join(f"{value:z.{decimals}f}" for value in suspect["centre"])


def _view_command(summary: Summary, found: Summary, *more: str) -> list[str]:
    """An audit of several sources has none."""
    words = summary["view"]
    return [shlex.join([*words, "--frame", _key(found), *more])] if words else []


def excerpts(tally: Tally) -> dict[str, list[Excerpt]]:
    frames = zip(frame_excerpts(tally), summarise(tally)["suspect_frames"], strict=True)
    return {
        _FRAMES: [replace(excerpt, caption=frame["evidence"]) for excerpt, frame in frames],
        _SUSPECTS: [replace(s.excerpt, caption=_caption(dict(s.suspect))) for s in located(tally)],
    }


def rows(summary: Summary) -> list[list[Any]]:
    """The suspects, and then the suspect frames, under `corrections.FACTS`."""
    records = []
    for number, suspect in enumerate(summary["suspects"], 1):
        place = dict(zip("xyz", suspect["centre"], strict=True))
        records.append(suspect | place | {"suspect": number, "frames": len(suspect["frames"])})
    for number, frame in enumerate(summary["suspect_frames"], 1):
        classes = dict(zip(("label", "suggested"), frame["swapped"], strict=False))
        records.append(frame | classes | {"suspect": f"frame {number}"})
    headings = list(corrections.FACTS)
    return [headings, *([record.get(name) for name in headings] for record in records)]


def _open_lines(summary: Summary, tally: Tally) -> tuple[str, list[OpenLine]]:
    members = [Members(each.suspect["scene"], each.point_sets) for each in located(tally)]
    of_frames = [
        Members(frame["scene"], points, is_swap=True) if points else None
        for frame, points in zip(summary["suspect_frames"], swapped_points(tally), strict=True)
    ]
    return corrections.open_lines(rows(summary)[1:], [*members, *of_frames])


def _as_corrections(summary: Summary, tally: Tally) -> str:
    return corrections.as_csv(*_open_lines(summary, tally))


def _as_page(summary: Summary, tally: Tally) -> str:
    from lidartools.render.viewer.suspects import suspects_page

    shown = [each.excerpt for each in located(tally)] + frame_excerpts(tally)
    return suspects_page(summary, tally.header.label_set, *_open_lines(summary, tally), shown)


KIND = Kind(
    name="suspects",
    heading="Which labels may be wrong",
    shape=Suspects,
    summarise=summarise,
    tidy=tidy,
    page=page,
    rows=rows,
    excerpts=excerpts,
    own_forms={"csv": _as_corrections, "html": _as_page},
)
