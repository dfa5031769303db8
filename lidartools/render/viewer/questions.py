"""The page on which a person answers questions. `js/questions.js` runs it."""

import math
import re
import string

from lidartools.core.answers import Questions
from lidartools.core.errors import printable
from lidartools.core.labels import LabelSet
from lidartools.formats.answers import COLUMNS, open_lines
from lidartools.ops.surroundings import Neighbourhood
from lidartools.render.viewer.packing import Record, pack
from lidartools.render.viewer.steps import steps_page

#: So that 400 questions, with the rest of the page, stay under 40 MB.
_MOST_RECORD_BYTES = 96_000


def record_of(neighbourhood: Neighbourhood) -> Record:
    """With as many of the points as fit."""
    share = 1.0
    while True:
        record = pack(neighbourhood.excerpt(share), [])
        size = sum(len(part["data"]) for part in record["axes"] + record["columns"])
        if size <= _MOST_RECORD_BYTES:
            return record
        share *= 0.95 * _MOST_RECORD_BYTES / size


def questions_page(
    name: str, questions: Questions, records: list[Record], label_set: LabelSet
) -> str:
    """A page that saves its answers as `name`.csv."""
    steps = [
        {
            "line": line,
            "suggested": int(suggested),
            "bearing": math.atan2(y, x),
            "range": math.hypot(x, y),
        }
        for line, suggested, (x, y, _) in zip(
            open_lines(questions, label_set), questions.suggested, questions.xyz, strict=True
        )
    ]
    settings = {
        "file": f"{printable(name)}.csv",
        "headings": ",".join(COLUMNS),
        "keys": _keys(label_set.names),
    }
    return steps_page(name, "questions", records, steps, label_set, settings)


def _keys(names: list[str]) -> list[str | None]:
    """A letter for each class while they last, and the same in every round.

    It is the first of its name if that is free, then of another word, then any other in it.
    """
    keys: list[str | None] = [None] * len(names)
    for pattern in ("^[a-z]", "(?<![a-z])[a-z]", "[a-z]", None):
        for number, name in enumerate(names):
            wanted = re.findall(pattern, name.lower()) if pattern else string.ascii_lowercase
            keys[number] = keys[number] or next((key for key in wanted if key not in keys), None)
    return keys
