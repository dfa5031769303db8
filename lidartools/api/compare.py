"""`compare`: scores side by side."""

from lidartools.api.arguments import results_only, well_formed
from lidartools.api.result import Result
from lidartools.core.labels import NO_LABELS
from lidartools.core.source import Header
from lidartools.ops.compare import summary as comparing
from lidartools.sources.request import Input, Request


def compare(*scores: Input | Result, metric: str = "miou") -> Result:
    """Set tagged scores side by side: tables, robustness and learning curves."""
    request = Request(scores)
    results = [(item.label, result.summary) for item, result in results_only(request)]
    for label, summary in results:
        with well_formed(label):
            comparing.compare([(label, summary)], metric)
    with well_formed("a score"):
        summary = comparing.compare(results, metric)
    return Result(summary, Header(NO_LABELS, commands=(request.command,)), inputs=request.paths())
