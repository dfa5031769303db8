"""`compare`: scores side by side."""

from lidartools.api.arguments import results_only
from lidartools.api.options import public
from lidartools.api.result import Result
from lidartools.core.errors import DataError
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.ops.compare import summary as comparing
from lidartools.ops.compare.shape import Comparison
from lidartools.ops.evaluate.shape import Scores
from lidartools.render.kinds import is_empty, kind_name
from lidartools.sources.request import Input, Request


@public
def compare(*scores: Input | Result[Scores], metric: str = "miou") -> Result[Comparison]:
    """Set tagged scores side by side: tables, robustness and learning curves."""
    request, chosen = Request(scores), comparing.as_metric(metric)
    given = results_only(request)
    for item, result in given:
        if kind_name(result) != "scores":
            raise DataError(f"{item.label} holds no scores. Give files that `evaluate -o` wrote.")
        if "shard" in result or is_empty(result):
            raise DataError(f"{item.label} is one shard of a score. Merge the shards first.")
    summary = comparing.compare([(item.label, result.summary) for item, result in given], chosen)
    made = Result.made_from([result for _, result in given], summary, request)
    made.header = Header(NO_LABELS, commands=(request.command,))
    return made
