"""Every kernel, for compiling ahead of use. As a program, it compiles those with these numbers."""

import importlib
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lidartools.kernels import jit


def all_kernels() -> list[tuple[Callable[..., Any], str]]:
    """Each kernel with each of its signatures, in the same order in every process."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"lidartools.kernels.{module.name}")
    return sorted(jit.DECLARED, key=lambda pair: (pair[0].__module__, pair[0].__name__, pair[1]))


if __name__ == "__main__":
    kernels = all_kernels()
    for number in sys.argv[1:]:
        jit.machine_code(*kernels[int(number)])
