"""`sample`: samples of each frame's points."""

from functools import partial
from typing import Unpack

from lidartools.api.frames import Frames
from lidartools.api.options import FrameOptions, public
from lidartools.core.source import Source
from lidartools.ops.operation import LayerOp, add_layers
from lidartools.ops.sample import Sample
from lidartools.sources.opening import open_source
from lidartools.sources.request import Input, Request


@public
def sample(
    *sources: Input,
    method: str = "random",
    points: int = 16384,
    seed: int = 0,
    **options: Unpack[FrameOptions],
) -> Frames:
    """Add the `sample` layer: up to `points` different valid points of each frame."""
    return Frames(
        Request.of(sources, options),
        partial(_layered, Sample(method, points, seed)),
        layer="sample",
        repeatable=True,
    )


def _layered(op: LayerOp, request: Request) -> Source:
    return add_layers(open_source(request), op)
