"""Compiling kernels: through our cache, or with Numba's public interface alone if that fails."""

import functools
from collections.abc import Callable
from typing import Any

import numba

from lidartools.core.errors import log

Function = Callable[..., Any]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def build(function: Function, signature: str, helpers: list[Function]) -> Function:
    """`helpers` are those that Numba does not know yet. A compilation empties the list."""
    try:
        from lidartools.kernels import cache

        dispatcher = numba.njit(**_OPTIONS)(function)
        cache.compile_or_load(dispatcher, signature, functools.partial(_prepare, helpers))
    except Exception as error:
        # The cache rests on Numba's internals, which any release may change. A fault in the kernel
        # itself is raised again below.
        log.debug("compiling %s without the cache: %r", function.__name__, error)
        _prepare(helpers)
        return numba.njit(signature, **_OPTIONS)(function)
    return dispatcher


def _prepare(helpers: list[Function]) -> None:
    from numba.extending import register_jitable

    import lidartools.kernels.vector_code  # noqa: F401 (it registers the vectors with Numba)

    _announce()
    while helpers:
        register_jitable(forceinline=True, error_model="numpy")(helpers.pop())


@functools.cache
def _announce() -> None:
    log.info("compiling kernels for this machine (`lidartools compile` does them all at once)")
