"""Kernels that put values side by side for writing."""

from lidartools.kernels.arrays import Records
from lidartools.kernels.chunks import unsigned
from lidartools.kernels.jit import kernel


@kernel
def copy_xyz(points: Records, xyz: Records) -> None:
    """Copy the first three values of each record."""
    source, stride, target = points.reshape(-1), unsigned(points.shape[1]), xyz.reshape(-1)
    for i in range(len(points)):
        record, place = unsigned(i) * stride, unsigned(i) * unsigned(3)
        x, y, z = source[record], source[record + unsigned(1)], source[record + unsigned(2)]
        target[place], target[place + unsigned(1)], target[place + unsigned(2)] = x, y, z
