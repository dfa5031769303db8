"""Starting a network from another's weights, whose classes may differ."""

from collections.abc import Callable

import numpy as np
from torch import nn

from lidartools.learn.model import Start
from lidartools.learn.networks import runtime


def take_over(network: nn.Module, start: Start, blank: Callable[[int], nn.Module]) -> None:
    """Copy the weights in. Those of classes that are new stay as they were drawn."""
    trained = runtime.restore(blank(start.classes), start.weights, "cpu").state_dict()
    # The axes that run over the classes are those that grow with one class more.
    larger = blank(start.classes + 1).state_dict()
    state = network.state_dict()
    for name, values in trained.items():
        sizes = zip(values.shape, larger[name].shape, strict=True)
        places = [
            (list(start.kept), list(start.kept.values())) if size != more else (range(size),) * 2
            for size, more in sizes
        ]
        if values.shape == larger[name].shape:
            state[name] = values
        elif start.kept:
            new, old = (np.ix_(*indices) for indices in zip(*places, strict=True))
            state[name][new] = values[old].to(state[name].device)
    network.load_state_dict(state)
