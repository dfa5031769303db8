"""Layers that the networks share."""

from itertools import pairwise

import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    """Brings columns to mean 0 and deviation 1, by the rows that it saw while `measuring`."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.measuring = False
        self.register_buffer("sums", torch.zeros(3, columns))

    def forward(self, rows: Tensor, counted: Tensor | None = None) -> Tensor:
        if self.measuring:
            seen = rows.flatten(0, -2) if counted is None else rows[counted]
            self.sums.add_(torch.stack([(seen**power).sum(0) for power in range(3)]))
        mean, square = self.sums[1:] / self.sums[0].clamp(min=1)
        variance = square - mean**2
        # A column that never varied in training taught nothing, so it is silenced.
        return (rows - mean) * torch.where(variance > 1e-6 + 1e-5 * square, variance.rsqrt(), 0)


def perceptron(*widths: int) -> nn.Module:
    layers = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU(True)]
    return nn.Sequential(*layers)


def take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`, with a gradient that is quicker and, on a CPU, summed in a fixed order."""
    return rows.index_select(0, index.flatten()).unflatten(0, index.shape)


def pooled(network: nn.Module, groups: Tensor) -> Tensor:
    """A PointNet: each row of [groups, rows, columns] through `network`, then a group's maximum."""
    rows = network(groups.flatten(0, 1)).unflatten(0, groups.shape[:2])
    # As a channels-last image, for which pooling is vectorised.
    image = rows[:, None].permute(0, 3, 1, 2)
    return nn.functional.max_pool2d(image, (1, groups.shape[1])).flatten(1)
