"""Describe, compare and score LiDAR segmentation datasets. docs/python.md is the manual.

Names load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from lidartools.core.errors import DataError, LidarError, UsageError
from lidartools.core.version import VERSION as __version__

if TYPE_CHECKING:
    from lidartools.api.analysis import describe, distance, evaluate, load, merge
    from lidartools.api.arrays import from_arrays
    from lidartools.api.experiments import compare, select, split
    from lidartools.api.frames import Frames
    from lidartools.api.inspection import check, info, labels
    from lidartools.api.layers import (
        open,
        project_bev,
        project_range,
        sample,
        simulate,
        unproject,
        voxelize,
    )
    from lidartools.api.learning import predict, train
    from lidartools.api.pictures import report, view
    from lidartools.api.result import Result

_MODULES = {
    "analysis": "describe distance evaluate load merge",
    "arrays": "from_arrays",
    "experiments": "compare select split",
    "frames": "Frames",
    "inspection": "check info labels",
    "layers": "open project_bev project_range sample simulate unproject voxelize",
    "learning": "predict train",
    "pictures": "report view",
    "result": "Result",
}

__all__ = [
    "DataError", "Frames", "LidarError", "Result", "UsageError", "__version__", "check", "compare",
    "describe", "distance", "evaluate", "from_arrays", "info", "labels", "load", "merge", "open",
    "predict", "project_bev", "project_range", "report", "sample", "select", "simulate", "split",
    "train", "unproject", "view", "voxelize",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"lidartools.api.{module}"), name)
    raise AttributeError(f"module 'lidartools' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
