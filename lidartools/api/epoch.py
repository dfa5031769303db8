"""The epoch of a training run, which a process shares with the workers that it starts."""

import ctypes
import multiprocessing
from multiprocessing.context import get_spawning_popen
from typing import Any


class Epoch:
    """It lies in shared memory, since a persistent worker gets its dataset only once."""

    def __init__(self, number: int = 0) -> None:
        self._shared = multiprocessing.RawValue(ctypes.c_int64, number)

    def get(self) -> int:
        return self._shared.value

    def set(self, number: int) -> None:
        self._shared.value = number

    def __reduce__(self) -> tuple[Any, ...]:
        # Only a process that is being started can be handed shared memory. Others get a copy.
        if get_spawning_popen() is None:
            return Epoch, (self.get(),)
        return Epoch, (), self.__dict__
