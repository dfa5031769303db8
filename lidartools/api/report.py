"""`report`: one page of several results."""

from pathlib import Path
from typing import Any

from lidartools.api.arguments import results_only
from lidartools.api.options import File, public
from lidartools.api.result import Result
from lidartools.core.errors import UsageError
from lidartools.sources.request import Input, Request
from lidartools.store import atomic


@public
def report(*results: Input | Result[Any], output: File, title: str = "LiDAR data report") -> None:
    """Write one self-contained HTML page."""
    from lidartools.render.outline import Reported
    from lidartools.render.report import as_html

    path, request = Path(output), Request(results)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: a report ends in .html")
    atomic.check_target(path, request.paths())
    found = results_only(request, with_tallies=True)
    atomic.check_target(path, [each for _, result in found for each in result.inputs])
    page = as_html([Reported(given.name, dict(each), each.tally) for given, each in found], title)
    with atomic.replacing(path) as temporary:
        temporary.write_text(page, "utf-8")


def only_result(*results: Input) -> Result[Any]:
    """The one result that is to be printed again, or saved in another form."""
    request = Request(results)
    found = results_only(request, with_tallies=True)
    if len(found) != 1:
        raise UsageError(
            "several results go together only in a page. Give -o FILE.html and no other output, "
            "or one result."
        )
    result = found[0][1]
    result.inputs += request.paths()
    return result
