"""Cut pursuit (Landrieu and Obozinski, 2017): a piecewise-constant fit to a signal on a graph.

It lowers the squared error plus the weight of the edges between parts, by splitting every part in
two with a minimum cut, again and again, and then merging the parts that are not worth a border.
"""

import numpy as np
from scipy import sparse

from lidartools.core.content import Array
from lidartools.kernels.cuts import minimum_cut

_SPLITS, _CUTS, _MERGES = 6, 2, 20


def partition(signal: Array, source: Array, target: Array, weight: Array, smallest: int) -> Array:
    """Each node's part. One of fewer than `smallest` nodes joins a neighbour, if it has any."""
    graph = both_ways(source, target, weight, len(signal))
    tail, head = np.arange(len(signal)).repeat(np.diff(graph.indptr)), graph.indices
    back = np.argsort(head, kind="stable").astype(np.int32)
    arcs = graph.indptr.astype(np.int32), head.astype(np.int32), back
    inside = np.ones(len(head), bool)
    part = _components(tail, head, len(signal))
    for _ in range(_SPLITS):
        side = _first_guess(signal, part)
        for _ in range(_CUTS):
            means = _means(signal, 2 * part + side, 2 * part.max() + 2)
            low, high = means[::2], means[1::2]
            extra_cost = (high**2 - low**2).sum(1)[part] - 2 * _dot(signal, (high - low)[part])
            # A part whose nodes all took one side has no second mean, and stays whole.
            minimum_cut(*arcs, graph.data * inside, np.nan_to_num(extra_cost), side)
        inside &= side[tail] == side[head]
        kept = inside & (tail < head)
        part = _components(tail[kept], head[kept], len(signal))
    borders = both_ways(
        part[tail[~inside]], part[head[~inside]], graph.data[~inside] / 2, len(part)
    )
    return _merge(signal, part, borders.tocoo(), smallest)


def both_ways(source: Array, target: Array, weight: Array, nodes: int) -> sparse.csr_array:
    """A symmetric graph without loops, in which repeated edges add up."""
    kept = source != target
    graph = sparse.csr_array((weight[kept], (source[kept], target[kept])), (nodes, nodes), float)
    return (graph + graph.T).sorted_indices()


def _first_guess(signal: Array, part: Array) -> Array:
    """Which side of its part's mean each node is on, along the signal's main direction there."""
    offsets = signal - _means(signal, part, part.max() + 1)[part]
    along = offsets @ np.sqrt(np.arange(signal.shape[1]) + 1.0)
    for _ in range(3):
        along = _dot(offsets, _means(offsets * np.sign(along)[:, None], part, part.max() + 1)[part])
    return along > 0


def _merge(signal: Array, part: Array, borders: sparse.coo_array, smallest: int) -> Array:
    for _ in range(_MERGES):
        size, means = np.bincount(part), _means(signal, part, part.max() + 1)
        a, b = borders.coords
        error = size[a] * size[b] / (size[a] + size[b]) * ((means[a] - means[b]) ** 2).sum(1)
        order = np.lexsort((error - borders.data, a))
        best = order[np.unique(a[order], return_index=True)[1]]
        choice = np.full(len(size), -1)
        choice[a[best]] = b[best]
        # Only pairs that choose each other, since a gain holds for one merge at a time.
        gains = (error[best] < borders.data[best]) & (choice[b[best]] == a[best])
        best = best[gains | (size[a[best]] < smallest)]
        if not len(best):
            break
        merged = _components(a[best], b[best], len(size))
        part, borders = merged[part], both_ways(merged[a], merged[b], borders.data / 2, len(size))
        borders = borders.tocoo()
    return part


def _components(source: Array, target: Array, nodes: int) -> Array:
    graph = sparse.csr_array((np.ones(len(source)), (source, target)), (nodes, nodes))
    return sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


def _means(signal: Array, group: Array, groups: int) -> Array:
    """NaN for a group with no nodes."""
    nodes, count = len(group), np.bincount(group, minlength=groups)
    members = sparse.csc_array((np.ones(nodes), group, np.arange(nodes + 1)), (groups, nodes))
    return members @ signal / np.where(count, count, np.nan)[:, None]


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->i", left, right)
