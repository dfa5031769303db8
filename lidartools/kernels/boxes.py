"""Kernels for regions of the plane that are made of boxes: west, south, east, north."""

from typing import Any

import numpy as np

from lidartools.kernels.arrays import I64, I64x2
from lidartools.kernels.jit import helper, kernel


@helper
def _with_room(rows: Any, needed: int) -> Any:
    if needed <= len(rows):
        return rows
    larger = np.empty((2 * needed, rows.shape[1]), np.int64)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            larger[row, column] = rows[row, column]
    return larger


@helper
def _add_steps(steps: Any, count: int, x: Any, weights: Any, merged: Any) -> int:
    """Add corners, in order of x, to a line's rows of (x, change in depth). Returns how many."""
    old = new = used = 0
    while old < count or new < len(x):
        place = steps[old, 0] if new == len(x) else x[new]
        if old < count:
            place = min(place, steps[old, 0])
        change = 0
        if old < count and steps[old, 0] == place:
            change += steps[old, 1]
            old += 1
        while new < len(x) and x[new] == place:
            change += weights[new]
            new += 1
        if change:
            merged[used, 0], merged[used, 1] = place, change
            used += 1
    return used


@kernel
def sweep(x: I64, y: I64, weights: I64, least: int) -> I64x2:
    """Disjoint boxes that cover where the corners to the south-west add up to `least` or more.

    The corners are in order of y and then of x, and the boxes come in order of south and then of
    west. A line sweeps north, and a box lasts for as long as its stretch of that line is the same.
    """
    steps, merged = np.empty((len(x), 2), np.int64), np.empty((len(x), 2), np.int64)
    crossed, crossed_next = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
    boxes = np.empty((len(x), 4), np.int64)
    step_count = crossed_count = made = start = 0
    while start < len(x):
        line, stop = y[start], start
        while stop < len(x) and y[stop] == line:
            stop += 1
        step_count = _add_steps(steps, step_count, x[start:stop], weights[start:stop], merged)
        steps, merged, start = merged, steps, stop

        boxes = _with_room(boxes, made + step_count)
        for old in range(crossed_count):
            boxes[crossed[old], 3] = line
        depth = west = old = found = 0
        for step in range(step_count):
            was_inside = depth >= least
            place, depth = steps[step, 0], depth + steps[step, 1]
            if depth >= least and not was_inside:
                west = place
            elif was_inside and depth < least:
                while old < crossed_count and boxes[crossed[old], 0] < west:
                    old += 1
                box = crossed[old] if old < crossed_count else -1
                if box < 0 or boxes[box, 0] != west or boxes[box, 2] != place:
                    box, made = made, made + 1
                    boxes[box, 0], boxes[box, 1], boxes[box, 2] = west, line, place
                crossed_next[found] = box
                found += 1
        crossed, crossed_next, crossed_count = crossed_next, crossed, found
    return boxes[:made].copy()


@helper
def _root(parents: Any, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def join_ranges(starts: I64, stops: I64) -> I64:
    """Join each member i to those from `starts[i]` up to `stops[i]`. Gives each group's least."""
    parents = np.arange(len(starts))
    for member in range(len(starts)):
        for other in range(starts[member], stops[member]):
            ours, theirs = _root(parents, member), _root(parents, other)
            parents[max(ours, theirs)] = min(ours, theirs)
    for member in range(len(starts)):
        parents[member] = _root(parents, member)
    return parents
