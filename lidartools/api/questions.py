"""Writing the questions of `ask`: as a CSV file, or as a page to answer them on."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lidartools.core.answers import Questions
from lidartools.core.errors import UsageError
from lidartools.core.source import Source
from lidartools.formats.answers import as_csv, may_hold_answers
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames
from lidartools.store import atomic

MOST_PAGE_QUESTIONS = 1000
#: The most points that are shown around one question, and around all of a page's.
_POINTS_AROUND, _POINTS_IN_ALL = 20_000, 8_000_000


def check_outputs(paths: Sequence[Path], inputs: Iterable[Path | str], count: int = 0) -> None:
    """Refuse, before the work of choosing `count` questions, what could not be written."""
    inputs = list(inputs)
    for path in paths:
        if path.suffix.lower() not in (".csv", ".html"):
            raise UsageError(f"{path}: questions are written as .csv or .html")
        if _is_page(path) and count > MOST_PAGE_QUESTIONS:
            raise UsageError(
                f"a page holds at most {MOST_PAGE_QUESTIONS:,} questions. Lower --count: several "
                "short rounds also teach more than a long one."
            )
        _keep_answers(path)
        atomic.check_target(path, inputs)


def write_questions(
    paths: Sequence[Path], questions: Questions, source: Source, jobs: int | None
) -> None:
    """The source's frames must open in any order."""
    check_outputs(paths, source.header.inputs, len(questions))
    for path in paths:
        if _is_page(path):
            text = _page(_unused_name(path.stem, source.header.inputs), questions, source, jobs)
        else:
            text = as_csv(questions, source.header.label_set)
        _keep_answers(path)
        with atomic.replacing(path) as temporary:
            temporary.write_bytes(text.encode())


def _is_page(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def _unused_name(stem: str, inputs: Iterable[str]) -> str:
    """A name for the page's answers under which they replace no earlier round's, in its folder."""
    used = {Path(path).name.casefold() for path in inputs}
    name, number = stem, 1
    while f"{name}.csv".casefold() in used:
        number += 1
        name = f"{stem}-{number}"
    return name


def _keep_answers(path: Path) -> None:
    if not _is_page(path) and may_hold_answers(path):
        raise UsageError(
            f"{path} holds answers, which new questions would replace. "
            "Write each round to a file of its own, or delete this one first."
        )


def _page(name: str, questions: Questions, source: Source, jobs: int | None) -> str:
    from lidartools.ops.surroundings import Surroundings
    from lidartools.render.viewer.packing import Record
    from lidartools.render.viewer.questions import questions_page, record_of

    budget = min(_POINTS_AROUND, _POINTS_IN_ALL // len(questions))
    surroundings = Surroundings(questions, source.frames, budget)
    frames = surroundings.frames
    records: dict[int, Record] = {}
    with Progress(len(frames)) as progress:
        added = map_frames(frames, surroundings.add, jobs, progress)
        for frame, _ in zip(frames, added, strict=True):
            records |= {row: record_of(around) for row, around in surroundings.finished_by(frame)}
    in_order = [records[row] for row in range(len(questions))]
    return questions_page(name, questions, in_order, source.header.label_set)
