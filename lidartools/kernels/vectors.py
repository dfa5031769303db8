"""Short vectors of numbers, for the few loops that LLVM does not vectorise well by itself.

In a kernel, a vector is a value that lives in registers. It takes NumPy's operators, lane by lane,
and a number beside it is converted to its type. Any processor runs any number of lanes, in as many
registers as that needs, with the same results.

The bodies here say what each function means, and `lidartools.kernels.vector_code` compiles them.
`lanes`, `width` and `order` are constants. Arrays are contiguous, a `start` counts their items
whatever their shape, and nothing checks it.
"""

from typing import Any

import numpy as np

#: The length of the tables that `look_up` takes.
TABLE = 32


def load(array: Any, start: Any, lanes: int) -> Any:
    return array.reshape(-1)[start : start + lanes].copy()


def store(array: Any, start: Any, vector: Any) -> None:
    array.reshape(-1)[start : start + len(vector)] = vector


def prefetch(array: Any, start: Any) -> None:
    """Start to bring an item into the cache. It may lie outside the array."""


def full(value: Any, lanes: int) -> Any:
    return np.full(lanes, value)


def cast(vector: Any, dtype: Any) -> Any:
    """Only floats become floats, and only lanes that are not negative become wider integers.

    A float that does not fit an integer type gives a lane that must not be used.
    """
    return vector.astype(dtype)


def reinterpret(vector: Any, dtype: Any) -> Any:
    return vector.view(dtype)


def where(mask: Any, chosen: Any, other: Any) -> Any:
    return np.where(mask, chosen, other)


def bits(mask: Any) -> Any:
    """Up to 64 lanes as a uint64, with the first in its lowest bit."""
    return np.uint64(sum(1 << int(lane) for lane in np.flatnonzero(mask)))


def from_bits(word: Any) -> Any:
    """The 64 lanes that have these `bits`."""
    return word >> np.arange(64, dtype=np.uint64) & 1 == 1


def lowest_bit(word: Any) -> Any:
    """The first lane of some `bits`, which are not all 0."""
    return (int(word) & -int(word)).bit_length() - 1


def count(mask: Any) -> Any:
    return np.count_nonzero(mask)


def shuffle(vector: Any, order: tuple[int, ...]) -> Any:
    return vector[list(order)]


def split(vector: Any, width: int) -> Any:
    """A vector for each column, of lanes that are rows of `width`."""
    return tuple(vector[column::width] for column in range(width))


def sqrt(vector: Any) -> Any:
    return np.sqrt(vector)


def floor(vector: Any) -> Any:
    return np.floor(vector)


def look_up(tables: Any, start: Any, places: Any) -> Any:
    """Entries of the `TABLE` float32 from `start` on. `places` are int32, in multiples of 16."""
    return tables.reshape(-1)[start + places]
