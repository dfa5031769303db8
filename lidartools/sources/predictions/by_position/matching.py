"""Pairing the points of two clouds that hold the same positions in another order.

The coarser cloud's distinct positions are sites. Each point of the finer cloud goes to a site
within the tolerance, and then the points that share a site are told apart by what else they hold.
"""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array

_RIVAL_SITES = 8


class Side(NamedTuple):
    """One cloud."""

    #: Finite, and in units of the tolerance, so that equal points are under 1 apart on every axis.
    xyz: Array
    #: Columns that both clouds have with the same values, such as the GPS time.
    hints: list[Array]
    classes: Array


class Matching(NamedTuple):
    #: For each point of the finer cloud, its point in the coarser. None if they differ.
    partner: Array | None
    #: How many of the finer cloud's points have no equal.
    strays: int = 0
    #: How many points rounding has merged with others, where the choice would change the score.
    undecided: int = 0


def match_points(fine: Side, coarse: Side) -> Matching:
    coarse_site = _number_rows(list(coarse.xyz.T))
    room = np.bincount(coarse_site)
    sites = np.empty((len(room), 3))
    sites[coarse_site] = coarse.xyz
    fine_site, strays = _assign_sites(fine.xyz, sites, room)
    if strays:
        return Matching(None, strays)

    alone = np.empty(len(room), np.int64)
    alone[coarse_site] = np.arange(len(coarse_site))
    partner = alone[fine_site]
    ours, theirs = (np.flatnonzero(room[site] > 1) for site in (fine_site, coarse_site))
    if not len(ours):
        return Matching(partner)
    fine_keys = [key[ours] for key in (fine_site, *fine.hints, fine.classes)]
    coarse_keys = [key[theirs] for key in (coarse_site, *coarse.hints, coarse.classes)]
    partner[ours] = theirs[_pair_coincident(fine_keys, coarse_keys)]
    differing = (_number_rows(list(fine.xyz[ours].T)), fine_keys[-1], coarse.classes[partner[ours]])
    return Matching(partner, undecided=_count_varied(_number_rows(fine_keys[:-1]), differing))


def _number_rows(keys: list[Array]) -> Array:
    """A number from 0 for each row, which equal rows share."""
    order = np.lexsort(keys[::-1])
    new = np.zeros(len(order), bool)
    for key in keys:
        ordered = key[order]
        new[1:] |= ordered[1:] != ordered[:-1]
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(new)
    return numbers


def _assign_sites(xyz: Array, sites: Array, room: Array) -> tuple[Array, int]:
    """Each point's site, filling every site exactly, and how many points found no place."""
    from scipy.spatial import cKDTree

    tree = cKDTree(sites, balanced_tree=False, compact_nodes=False)
    site = tree.query(xyz, p=np.inf, distance_upper_bound=1)[1]
    if far := int(np.count_nonzero(site == len(sites))):
        return site, far
    surplus = int(np.maximum(np.bincount(site, minlength=len(room)) - room, 0).sum())
    if not surplus:
        return site, 0
    # A point halfway between two sites may have been rounded to either.
    distance, rivals = tree.query(xyz, _RIVAL_SITES, p=np.inf, distance_upper_bound=1)
    torn = np.isfinite(distance[:, 1])
    left = room - np.bincount(site[~torn], minlength=len(room))
    chosen = _fill_sites(distance[torn], rivals[torn], left) if left.min() >= 0 else None
    if chosen is None:
        return site, surplus
    site[torn] = chosen
    return site, 0


def _fill_sites(distance: Array, rivals: Array, room: Array) -> Array | None:
    """One of its rival sites for each point, at the least total distance, if all can be placed."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    point, rank = np.nonzero(np.isfinite(distance))
    site, first_place = rivals[point, rank], np.cumsum(room) - room
    # An edge from each point to every free place of each of its sites.
    edge = np.repeat(np.arange(len(site)), room[site])
    place = first_place[site[edge]] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    # Whole numbers above 0: a weight of 0 is no edge, and rounding errors can stall the search.
    weights = np.rint(1 + 1000 * distance[point, rank][edge] ** 2)
    graph = csr_array((weights, (point[edge], place)), shape=(len(distance), len(distance)))
    try:
        places = min_weight_full_bipartite_matching(graph)[1]
    except ValueError:
        return None
    return np.repeat(np.arange(len(room)), room)[places]


def _pair_coincident(ours: list[Array], theirs: list[Array]) -> Array:
    """Pair by site, hints and class; what is left by site and hints; and the rest by site."""
    partner = np.empty(len(ours[0]), np.int64)
    # Starting from sorted rows makes the result independent of the files' order.
    left, right = np.lexsort(ours[::-1]), np.lexsort(theirs[::-1])
    for depth in (len(ours), len(ours) - 1, 1):
        keys = [np.append(a[left], b[right]) for a, b in zip(ours, theirs, strict=True)]
        group = _number_rows(keys[:depth])
        sides = group[: len(left)], group[len(left) :]
        pairs = np.minimum(*(np.bincount(side, minlength=len(group)) for side in sides))
        from_left, from_right = (_first_of_each(side, pairs) for side in sides)
        partner[left[from_left]] = right[from_right]
        left, right = np.delete(left, from_left), np.delete(right, from_right)
    return partner


def _first_of_each(group: Array, wanted: Array) -> Array:
    """The positions of the first `wanted[g]` members of each group g, group by group."""
    order = np.argsort(group, kind="stable")
    ordered = group[order]
    return order[np.arange(len(order)) - np.searchsorted(ordered, ordered) < wanted[ordered]]


def _count_varied(group: Array, columns: tuple[Array, ...]) -> int:
    """How many rows are in groups within which every one of the columns varies."""
    sizes = np.bincount(group)
    varied = np.ones(len(sizes), bool)
    for values in columns:
        example = np.empty(len(sizes), values.dtype)
        example[group] = values
        varied &= np.bincount(group, values != example[group]) > 0
    return int(sizes[varied].sum())
