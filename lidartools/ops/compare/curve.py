"""A saturating power law through a learning curve, and what it says of more data.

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
#: Real curves are seldom quite the law, so intervals also cover its rivals: a logarithm, and laws
#: in size + shift, which start slowly and flatten sooner. Shifts are in smallest sizes.
_RIVAL_EXPONENTS, _RIVAL_SHIFTS = np.meshgrid(
    [1e-4, *np.geomspace(0.01, 3, 150)], [0, 0.1, 0.25, 0.5, 1, 2]
)
_ALL_EXPONENTS = np.append(EXPONENTS, _RIVAL_EXPONENTS)
_ALL_SHIFTS = np.append(np.zeros(len(EXPONENTS)), _RIVAL_SHIFTS)
FEWEST_SIZES = 3
FEWEST_SEEDS = 3
#: A doubling that surely moves a score by less than this is level.
LEVEL = 0.01
#: The law never turns down, so a curve that rose once keeps some gain. Rising is surely more.
LEAST_RISE = 0.0025
#: No target is looked for beyond this many times the largest size.
HORIZON = 1000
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


class Laws:
    """The best law of each exponent through every run, and all that the runs do not rule out.

    Intervals are the profile likelihood's: the range of every law, or rival, whose squared error
    is within Student's margin of the best law's.
    """

    def __init__(self, sizes: Array, scores: Array, noise: float | None = None) -> None:
        """`noise` is the variance between runs, where `scores` are only what is expected."""
        self._smallest, self._largest, self._runs = sizes.min(), float(sizes.max()), len(sizes)
        steps = self._steps(sizes).T
        self._middle, self._mean = steps.mean(axis=1), float(scores.mean())
        across, up = steps - self._middle[:, None], scores - self._mean
        self._spread = (across**2).sum(axis=1)
        self._slopes = across @ up / self._spread
        errors = ((up - self._slopes[:, None] * across) ** 2).sum(axis=1)
        best, freedom = int(errors[: len(EXPONENTS)].argmin()), len(scores) - 3
        #: The variance between runs. None where any three would fit.
        self.noise = float(errors[best] / freedom) if noise is None and freedom else noise
        margin = 0 if self.noise is None else self.noise * student(freedom) ** 2
        slack = errors[best] + margin - errors
        self._best, self._fitting, self._slack = best, slack >= 0, slack[slack >= 0]
        slope = float(self._slopes[best])
        self._score = self._mean - slope * float(self._middle[best])
        exponent, doubling = float(EXPONENTS[best]), self.gain(2 * self._largest)
        self.fit = Fit(self._largest, self._score, exponent, slope, *doubling)

    def gain(self, size: float) -> tuple[float, tuple[float, float] | None]:
        """What going from the largest size to `size` would add, and its interval."""

        def possible(gain: float) -> float:
            """Scores run from 0 to 1."""
            return float(np.clip(gain, -max(self._score, 0), max(1 - self._score, 0)))

        (steps,) = self._steps(np.array([size]))
        gains = self._slopes * steps
        gain, fitting = possible(gains[self._best]), self._fitting
        if self.noise is None:
            return gain, None
        reach = steps[fitting] * np.sqrt(self._slack / self._spread[fitting])
        low, high = (gains[fitting] - reach).min(), (gains[fitting] + reach).max()
        return gain, (possible(low), possible(high))

    def size_for(self, target: float) -> tuple[float | None, list[float | None] | None]:
        """The least size whose mean score is `target`, and its interval. None is out of reach."""
        sizes = np.geomspace(self._smallest, HORIZON * self._largest, 400)
        needed = _first_reaching(sizes, self.fit.at(sizes), target)
        if self.noise is None:
            return needed, None
        fitting = self._fitting
        across = self._steps(sizes, fitting) - self._middle[fitting]
        scores = self._mean + self._slopes[fitting] * across
        reach = np.sqrt(self._slack * (1 / self._runs + across**2 / self._spread[fitting]))
        band = (scores + reach).max(axis=1), (scores - reach).min(axis=1)
        return needed, [_first_reaching(sizes, edge, target) for edge in band]

    def _steps(self, sizes: Array, laws: Array | slice = slice(None)) -> Array:
        """For each size and law, the quantity that the score is a straight line in."""
        shifts = _ALL_SHIFTS[laws] * self._smallest
        ratios = (sizes[:, None] + shifts) / (self._largest + shifts)
        return _doublings(ratios, _ALL_EXPONENTS[laws])


def laws_through(sizes: Array, scores: Array) -> Laws | None:
    return Laws(sizes, scores) if len(set(sizes.tolist())) >= FEWEST_SIZES else None


def _first_reaching(sizes: Array, scores: Array, target: float) -> float | None:
    (enough,) = np.nonzero(scores >= target)
    if not len(enough):
        return None
    around = slice(max(enough[0] - 1, 0), enough[0] + 1)
    return float(np.interp(target, scores[around], sizes[around]))


def _doublings(ratio: Array, exponent: Array | float) -> Array:
    """0 at a ratio of 1, and 1 at a ratio of 2."""
    return (1 - ratio**-exponent) / (1 - 2.0**-exponent)


@cache
def student(freedom: int) -> float:
    """The 97.5% point of Student's t, whose density in atan(t / √freedom) is a power of cos."""
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))
