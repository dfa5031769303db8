"""How finely a file records its coordinates, judged by its header and by the values."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.scene import Scene

_SAMPLE = 4096
#: Fewer round numbers than this may be round by design, so they prove no coarse step.
_ENOUGH = 100
_COARSEST_UNPROVEN = 0.01


def coordinate_steps(xyz: Array, scene: Scene, largest: Array | None = None) -> Array:
    """On each axis, in the file's units, the step to which its coordinates were rounded.

    If `xyz` is only some of them, `largest` is the size of the largest on each axis.
    """
    finite = xyz[np.isfinite(xyz).all(axis=1)].astype(np.float64)
    if largest is None:
        largest = np.array([np.abs(values).max(initial=0) for values in finite.T])
    stated = scene.extras.get("las_scale", (0, 0, 0))
    return np.maximum(stated, list(map(_step, finite.T, largest.tolist())))


def _step(values: Array, largest: float) -> float:
    sample = values[:: len(values) // _SAMPLE + 1]
    sample = sample[sample != 0]
    single = np.array_equal(sample, sample.astype(np.float32))
    # A few steps of float64, since a sum such as a LAS file's offset rounds again.
    binary = float(np.spacing(np.float32(largest)) if single else 8 * np.spacing(largest))
    if not len(sample):
        return binary
    printed = max(_decimal_step(sample, binary), _significant_step(sample, binary, largest))
    if len(sample) < _ENOUGH:
        printed = min(printed, _COARSEST_UNPROVEN)
    return binary + printed


def _decimal_step(values: Array, noise: float) -> float:
    """For text with a fixed number of decimals."""
    steps = (10.0**-decimals for decimals in range(1, 10))
    return next((step for step in steps if _are_multiples(values, step, noise)), 0.0)


def _significant_step(values: Array, noise: float, largest: float) -> float:
    """For text with a fixed number of digits, as C's %g writes: coarsest at the largest value."""
    decades = 10.0 ** np.floor(np.log10(np.abs(values)) + 1)
    for digits in (5, 6, 7, 8):
        if _are_multiples(values, decades / 10**digits, noise):
            # Short values fit any number of digits, and prove nothing about the longer ones.
            if _are_multiples(values, decades / 10 ** (digits - 1), noise):
                break
            return float(10.0 ** np.floor(np.log10(largest) + 1) / 10**digits)
    return 0.0


def _are_multiples(values: Array, step: Array | float, noise: float) -> bool:
    return bool((np.abs(values - np.rint(values / step) * step) <= noise).all())
