"""The one decorator for kernels. Numba loads only when a kernel is first called."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_SCALARS = {int: "i8", float: "f8", bool: "b1"}
_lock = threading.Lock()
_new_helpers: list[Callable[..., Any]] = []
_started = threading.Event()
#: Each kernel of the modules imported so far, with each of its exact signatures.
DECLARED: list[tuple[Callable[..., Any], str]] = []


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` for exactly the types that its annotations name, without the GIL."""
    parameters = inspect.get_annotations(function)
    parameters.pop("return")
    types = [_SCALARS.get(kind) or kind.__metadata__[0] for kind in parameters.values()]
    signature = f"({', '.join(types)},)"
    generic = "real" in signature
    exact = {size: signature.replace("real", f"f{size}") for size in ((4, 8) if generic else (0,))}
    DECLARED.extend((function, one) for one in exact.values())
    compiled: dict[int, Callable[..., R]] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> R:
        size = arguments[0].itemsize if generic else 0
        if size not in compiled:
            with _lock:
                if size not in compiled:
                    compiled[size] = machine_code(function, exact[size])
                    _started.set()
        return compiled[size](*arguments)

    return call  # type: ignore[return-value]


def machine_code(function: Callable[..., R], signature: str) -> Callable[..., R]:
    """Load or compile one kernel. Only one thread may do so at a time."""
    from lidartools.kernels.compiler import build

    return build(function, signature, _new_helpers)


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call. It is compiled into each of them."""
    _new_helpers.append(function)
    return function


def numba_is_running() -> bool:
    """Whether some kernel has already paid for Numba's start-up."""
    return _started.is_set()
