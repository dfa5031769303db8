"""The losses of section 6 of Betsas et al., over rows of class scores."""

import re

import numpy as np
import torch
from torch import Tensor

from lidartools.core.content import Array
from lidartools.core.errors import UsageError
from lidartools.ops.cells import CellTable

NAMES = ("ce", "weighted", "focal", "lovasz", "geo")
_GAMMA = 2
_VOXEL = 0.2


def parse(text: str) -> list[str]:
    names = [name.strip() for name in re.split("[+,]", text)]
    for name in names:
        if name not in NAMES:
            raise UsageError(f"no loss is called {name!r}. Join any of {', '.join(NAMES)} with +.")
    return names


def total(
    names: list[str], scores: Tensor, target: Tensor, frequency: Tensor, anisotropy: Tensor
) -> Tensor:
    """The sum of the named losses. `scores` are logits [N, K], and `target` counts from 0."""
    logs = scores.log_softmax(1)
    surprise = -logs.gather(1, target[:, None])[:, 0]
    terms = {
        "ce": lambda: surprise,
        "weighted": lambda: surprise * frequency[target].rsqrt(),
        "focal": lambda: surprise * (1 - (-surprise).exp()) ** _GAMMA,
        "lovasz": lambda: lovasz(logs.exp(), target),
        "geo": lambda: surprise * anisotropy,
    }
    return sum(terms[name]().mean() for name in names)


def lovasz(probability: Tensor, target: Tensor) -> Tensor:
    """The Lovász extension of 1 - IoU, for each class that `target` holds."""
    present = target.unique()
    member = (target == present[:, None]).float()
    errors, order = (member - probability.T[present]).abs().sort(descending=True)
    member = member.gather(1, order)
    # If the i worst rows are wrong, 1 - IoU is i / (the class's size + the false positives).
    wrong = torch.arange(1, len(target) + 1, device=target.device)
    jaccard = wrong / (member.sum(1, keepdim=True) + (1 - member).cumsum(1))
    return (errors * jaccard.diff(prepend=torch.zeros_like(jaccard[:, :1]))).sum(1)


def anisotropy(xyz: Array, label: Array) -> Array:
    """For each point, the share of the six voxels beside its own that hold another class."""
    table = CellTable((_VOXEL,) * 3, False, "a training cloud")
    cell_of = table.add(xyz, label)
    cells = table.finish()[0]
    # A margin keeps a step off the edge from wrapping round to another row.
    index = cells["index"] - cells["index"].min(0) + 1
    _, depth, height = index.max(0) + 2
    steps = np.array([depth * height, height, 1])
    order = np.argsort(index @ steps)
    keys, classes = (index @ steps)[order], cells["label"][order]
    others = np.zeros(len(keys), np.float32)
    for step in (*steps, *-steps):
        at = np.searchsorted(keys, keys + step).clip(max=len(keys) - 1)
        others[order] += (keys[at] == keys + step) & (classes[at] != classes) & (classes[at] > 0)
    return others[cell_of] / 6
