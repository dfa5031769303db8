"""The minimum cut of a graph, by push and relabel."""

import numpy as np

from lidartools.kernels.arrays import F64, I32, Bool
from lidartools.kernels.jit import kernel


@kernel
def minimum_cut(first: I32, head: I32, back: I32, room: F64, excess: F64, side: Bool) -> None:
    """The `side` with the least sum of `excess` over its nodes and of `room` over arcs into it.

    Node v's arcs run from first[v] to first[v + 1], and `back` is each arc's reverse. `room` and
    `excess` are used up: flow runs from nodes in excess to those in want.
    """
    count = len(excess)
    height, queue = np.empty(count, np.int32), np.empty(count, np.int32)
    while True:
        # Heights are the distances to a node in want, or `count` if none can be reached.
        reached = 0
        for node in range(count):
            height[node] = 0 if excess[node] < 0 else count
            if excess[node] < 0:
                queue[reached] = node
                reached += 1
        done, stuck = 0, True
        while done < reached:
            node = queue[done]
            done += 1
            stuck &= excess[node] <= 0
            for arc in range(first[node], first[node + 1]):
                if height[head[arc]] == count and room[back[arc]] > 0:
                    height[head[arc]], queue[reached] = height[node] + 1, head[arc]
                    reached += 1
        if stuck:
            break
        # A few sweeps from the furthest node inwards cost less than measuring again.
        for _ in range(8):
            for turn in range(reached - 1, -1, -1):
                node = queue[turn]
                if excess[node] <= 0 or height[node] >= count:
                    continue
                lowest = count
                for arc in range(first[node], first[node + 1]):
                    if height[head[arc]] < height[node]:
                        flow = min(excess[node], room[arc])
                        room[arc] -= flow
                        room[back[arc]] += flow
                        excess[node] -= flow
                        excess[head[arc]] += flow
                    if room[arc] > 0:
                        lowest = min(lowest, height[head[arc]])
                if excess[node] > 0:
                    height[node] = lowest + 1
    for node in range(count):
        side[node] = height[node] < count
