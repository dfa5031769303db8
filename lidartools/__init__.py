"""Describe, compare and score LiDAR segmentation datasets. docs/python.md is the manual.

Names load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from lidartools.core.errors import DataError, LidarError, UsageError
from lidartools.core.version import VERSION as __version__

__all__ = [
    "DataError", "Frames", "LidarError", "Result", "Scorer", "UsageError", "__version__",
    "annotate", "ask", "audit", "augment", "check", "compare",
    "compile", "convert", "describe", "distance", "evaluate", "filter", "from_arrays", "info",
    "labels", "load", "merge", "open", "predict", "project_bev", "project_range", "register",
    "report", "sample", "select", "simulate", "split", "tile", "train", "unproject", "view",
    "voxelize",
]  # fmt: skip


#: Every other name is in the module of `api` that is called after it.
_MODULES = {
    "Frames": "frames",
    "Result": "result",
    "Scorer": "scorer",
    "from_arrays": "arrays",
    "open": "convert",
}

if TYPE_CHECKING:
    from lidartools.api.annotate import annotate
    from lidartools.api.arrays import from_arrays
    from lidartools.api.ask import ask
    from lidartools.api.audit import audit
    from lidartools.api.augment import augment
    from lidartools.api.check import check
    from lidartools.api.compare import compare
    from lidartools.api.compile import compile
    from lidartools.api.convert import convert, open
    from lidartools.api.describe import describe
    from lidartools.api.distance import distance
    from lidartools.api.evaluate import evaluate
    from lidartools.api.filter import filter
    from lidartools.api.frames import Frames
    from lidartools.api.info import info
    from lidartools.api.labels import labels
    from lidartools.api.load import load
    from lidartools.api.merge import merge
    from lidartools.api.predict import predict
    from lidartools.api.project_bev import project_bev
    from lidartools.api.project_range import project_range
    from lidartools.api.register import register
    from lidartools.api.report import report
    from lidartools.api.result import Result
    from lidartools.api.sample import sample
    from lidartools.api.scorer import Scorer
    from lidartools.api.select import select
    from lidartools.api.simulate import simulate
    from lidartools.api.split import split
    from lidartools.api.tile import tile
    from lidartools.api.train import train
    from lidartools.api.unproject import unproject
    from lidartools.api.view import view
    from lidartools.api.voxelize import voxelize
else:
    # Hidden from type checkers, which would otherwise accept any name at all.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'lidartools' has no attribute {name!r}")
        return getattr(importlib.import_module(f"lidartools.api.{_MODULES.get(name, name)}"), name)


def __dir__() -> list[str]:
    return __all__
