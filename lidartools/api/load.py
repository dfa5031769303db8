"""`load`: a saved result, read back."""

from lidartools.api.arguments import results_only
from lidartools.api.result import Result
from lidartools.sources.request import Input, Request


def load(path: Input) -> Result:
    """A result that was saved as .h5 or .json."""
    return results_only(Request((path,)), with_tallies=True)[0][1]
