"""How distances spread, within and between sources."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.distance.shape import BetweenSources, Spread

#: With more sources, two of one scene each get no row: the matrices hold their one distance.
_FEW_SOURCES = 32


def spread(values: Array) -> Spread | None:
    return spreads(values, np.zeros(len(values), np.int64), 1)[0]


def spreads(values: Array, groups: Array, count: int) -> list[Spread | None]:
    """The spread of each group's finite values. Many sources make very many small groups."""
    known = np.isfinite(values)
    order = np.lexsort((values[known], groups[known]))
    values, groups = values[known][order], groups[known][order]
    filled, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
    means = np.bincount(groups, values, count)[filled] / sizes
    squares = np.bincount(groups, (values - np.repeat(means, sizes)) ** 2, count)[filled]
    places = starts[:, None] + np.outer(sizes - 1, [0, 0.25, 0.5, 0.75, 1])
    below, above = values[np.floor(places).astype(int)], values[np.ceil(places).astype(int)]
    quantiles = below + (above - below) * (places % 1)

    found: list[Spread | None] = [None] * count
    columns = filled, sizes, means, np.sqrt(squares / sizes), *quantiles.T
    for group, pairs, mean, deviation, least, q1, median, q3, most in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        found[group] = {
            "pairs": pairs,
            "mean": mean,
            "deviation": deviation,
            "min": least,
            "q1": q1,
            "median": median,
            "q3": q3,
            "max": most,
        }
    return found


def between_sources(sources: list[str], matrices: dict[str, Array]) -> list[BetweenSources]:
    """`sources` names each scene's source. A row for each two that have a pair of scenes."""
    number = {name: position for position, name in enumerate(dict.fromkeys(sources))}
    names, owners = list(number), np.array([number[name] for name in sources])
    wanted = np.ones((len(sources), len(sources)), bool)
    if len(names) > _FEW_SOURCES:
        alone = np.bincount(owners)[owners] == 1
        wanted = ~np.outer(alone, alone)
    pairs = np.triu(wanted, 1).nonzero()
    first, second = np.sort([owners[pairs[0]], owners[pairs[1]]], axis=0)
    keys, groups = np.unique(first * len(names) + second, return_inverse=True)
    found = {name: spreads(matrix[pairs], groups, len(keys)) for name, matrix in matrices.items()}
    return [
        {
            "sources": [names[key // len(names)], names[key % len(names)]],
            "distance": found["distance"][row],
            "dynamic_distance": found["dynamic_distance"][row],
            "instance_distance": found["instance_distance"][row],
            "jensen_shannon": found["jensen_shannon"][row],
        }
        for row, key in enumerate(keys.tolist())
    ]
