"""`load`: a saved result, read back."""

from typing import Any

from lidartools.api.arguments import results_only
from lidartools.api.options import public
from lidartools.api.result import Result
from lidartools.sources.request import Input, Request


@public
def load(path: Input) -> Result[Any]:
    """A result that was saved as .h5 or .json."""
    return results_only(Request((path,)), with_tallies=True)[0][1]
