"""A saturating power law through a learning curve, and what it says of twice the data.

The law is score = limit - scale * size ** -exponent. For a fixed exponent it is a straight line in
`_doublings`, whose slope is the gain from doubling the largest size. So a fit is a scan over
exponents, and needs no starting point.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lidartools.core.content import Array

#: From nearly a logarithm, which never saturates, to nearly a step.
EXPONENTS = np.geomspace(0.02, 3, 2000)
FEWEST_SIZES = 3
FEWEST_SEEDS = 3
#: A doubling that surely moves a score by less than this is level.
LEVEL = 0.01
#: The law never turns down, so a curve that rose once keeps some gain. Rising is surely more.
LEAST_RISE = 0.0025
RISING, FLAT, NOISY = "still rising", "level", "too noisy to tell"


@dataclass(frozen=True)
class Fit:
    #: The largest size, and the fitted score there.
    size: float
    score: float
    exponent: float
    slope: float
    #: What doubling that size would add, with its 95% interval if the points allow one.
    gain: float
    interval: tuple[float, float] | None

    def at(self, sizes: Array | float) -> Array:
        return self.score + self.slope * _doublings(np.divide(sizes, self.size), self.exponent)

    def verdict(self, seeds: int) -> str:
        # A class that is never found has no curve yet, and may be the hungriest of all.
        if self.interval is None or seeds < FEWEST_SEEDS or self.score < LEVEL:
            return NOISY
        low, high = self.interval
        if max(-low, high) < LEVEL:
            return FLAT
        return RISING if low > LEAST_RISE else NOISY


def fit(sizes: Array, scores: Array) -> Fit | None:
    """Least squares over every run. The interval is the profile likelihood's, over all
    exponents.
    """
    if len(set(sizes.tolist())) < FEWEST_SIZES:
        return None
    steps = _doublings(sizes / sizes.max(), EXPONENTS[:, None])
    across, up = steps - steps.mean(axis=1, keepdims=True), scores - scores.mean()
    spread = (across**2).sum(axis=1)
    gains = across @ up / spread
    errors = ((up - gains[:, None] * across) ** 2).sum(axis=1)
    best, freedom = int(errors.argmin()), len(scores) - 3
    score = float(scores.mean() - gains[best] * steps[best].mean())

    def possible(gain: float) -> float:
        """Scores run from 0 to 1."""
        return float(np.clip(gain, -max(score, 0), max(1 - score, 0)))

    interval = None
    if freedom:
        slack = errors[best] * (1 + _student(freedom) ** 2 / freedom) - errors
        fitting = slack >= 0
        reach = np.sqrt(slack[fitting] / spread[fitting])
        interval = possible(min(gains[fitting] - reach)), possible(max(gains[fitting] + reach))
    slope = float(gains[best])
    return Fit(float(sizes.max()), score, float(EXPONENTS[best]), slope, possible(slope), interval)


def _doublings(ratio: Array, exponent: Array | float) -> Array:
    """0 at a ratio of 1, and 1 at a ratio of 2."""
    return (1 - ratio**-exponent) / (1 - 2.0**-exponent)


@cache
def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, whose density in atan(t / √freedom) is a power of cos."""
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))
