"""`filter`: the points that pass some tests."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, as_tuple, public
from lidartools.core.source import Source
from lidartools.ops.filter import Filter
from lidartools.sources.opening import open_source
from lidartools.sources.request import Input, Request


@public
def filter(
    *sources: Input,
    range: Sequence[float] | None = None,
    box: Sequence[float] | None = None,
    outside: Sequence[float] | None = None,
    drop_invalid: bool = False,
    where: str | Sequence[str] = (),
    **options: Unpack[FrameOptions],
) -> Frames:
    """Keep the points that pass every test. Layers made of the old points go.

    `save` returns the counts ("filter", "points") and ("filter", "kept").
    """
    conditions = [where] if isinstance(where, str) else where
    op = Filter(as_tuple(range), as_tuple(box), as_tuple(outside), drop_invalid, conditions)
    request = Request.of(sources, options)
    return Frames(request, partial(_filtered, op), counted=op.take_totals, repeatable=True)


def _filtered(op: Filter, request: Request) -> Source:
    return op.apply(open_source(request))
