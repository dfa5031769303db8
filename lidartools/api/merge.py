"""`merge`: the shards of one run, as one."""

from functools import partial
from pathlib import Path
from typing import Unpack

from lidartools.api.arguments import Argument, sort_arguments
from lidartools.api.frames import Frames
from lidartools.api.options import (
    ThreadOptions,
    public,
)
from lidartools.api.result import Result
from lidartools.core.errors import DataError
from lidartools.core.source import Source
from lidartools.run.merge import merge_frames, merge_tallies
from lidartools.sources.opening import (
    is_stored,
    read_stored,
)
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access


@public
def merge(*shards: Input | Result, **options: Unpack[ThreadOptions]) -> Result | Frames:
    """The result, or the frames, that one run would have given."""
    request = Request.of(shards, options)
    given = sort_arguments(request, with_tallies=True)
    if all(item.frames for item in given):
        return Frames(request, partial(_merge_frames, given))
    tallies = []
    for item in given:
        if not item.results or any(result.tally is None for result in item.results):
            raise DataError(
                f"{item.label} cannot be merged with these. Save each shard of one run as .h5."
            )
        tallies += [(item.label, result.tally) for result in item.results if result.tally]
    return Result.of(merge_tallies(tallies), request.paths())


def _merge_frames(given: list[Argument], request: Request) -> Source:
    parts = []
    for item in given:
        target = item.frames[1]
        if isinstance(target, Path) and not is_stored(target):
            raise DataError(f"{item.label} is not a shard. Make each part with --shard I/N.")
        source = read_stored(target) if isinstance(target, Path) else target
        for part in (source.source() if isinstance(source, Frames) else source).parts():
            parts.append((item.label, with_random_access(part.alone())))
    return merge_frames(parts)
