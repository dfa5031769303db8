"""`compare`: scores side by side."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from lidartools.api.arguments import Argument, results_only
from lidartools.api.options import File, public
from lidartools.api.result import Result
from lidartools.core.errors import DataError
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.ops.compare import summary as comparing
from lidartools.ops.compare.learning import Questions
from lidartools.ops.compare.naming import Given
from lidartools.ops.compare.shape import Comparison
from lidartools.ops.evaluate.shape import Scores
from lidartools.render.kinds import is_empty, kind_name
from lidartools.sources.published import with_published
from lidartools.sources.request import Input, Request

Scored = Input | Result[Scores]


@public
def compare(
    *scores: Scored | tuple[str, Scored],
    metric: str = "miou",
    published: File | None = None,
    target: float | str | None = None,
    more: int | None = None,
) -> Result[Comparison]:
    """Set scores side by side: a paper's table, robustness, learning curves and forecasts.

    A score may come with its model's name, as ("NAME", scores). `published` is a CSV file of rows
    from papers. `target` is a score to reach, and `more` a number of frames to add.
    """
    request, chosen = Request(scores), comparing.as_metric(metric)
    questions = Questions.of(target, more)
    loaded = results_only(request)
    summary = comparing.compare(_as_given(request, loaded), chosen, questions, bool(published))
    if published is not None:
        summary = with_published(summary, Path(published))
    made = Result.made_from([result for _, result in loaded], summary, request)
    made.inputs += [] if published is None else [Path(published)]
    made.header = Header(NO_LABELS, commands=(request.command,))
    return made


def _as_given(request: Request, loaded: list[tuple[Argument, Result[Any]]]) -> list[Given]:
    given: list[Given] = []
    # A pipe or a file may hold several results.
    arguments = groupby(loaded, lambda pair: id(pair[0]))
    for (name, source), (_, results) in zip(request.inputs(), arguments, strict=True):
        for item, result in results:
            label = f"score {len(given) + 1}" if isinstance(source, Mapping) else item.label
            if kind_name(result) != "scores":
                raise DataError(f"{label} holds no scores. Give files that `evaluate -o` wrote.")
            if "shard" in result or is_empty(result):
                raise DataError(f"{label} is one shard of a score. Merge the shards first.")
            file = source if isinstance(source, Path) else None
            given.append(Given(label, result.summary, name, file))
    return given
