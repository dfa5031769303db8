"""Which further runs would turn "too noisy to tell" into a verdict."""

from collections import Counter
from dataclasses import replace

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.compare.curve import FEWEST_SEEDS, FEWEST_SIZES, LEVEL, NOISY, Laws

MOST_RUNS = 40
#: New runs will move the estimate, so a plan must also do for this much more variance.
_CAUTION = 2


def runs_to_settle(sizes: Array, laws: Laws | None) -> Counter[float] | None:
    """How many more runs of each size. None if no `MOST_RUNS` are likely to be enough.

    First come those without which no curve gets a verdict. Then, taking the fitted law and the
    scatter around it as true, each run goes to the size where it narrows the interval most.
    """
    plan = fewest = _for_any_verdict(Counter(sizes.tolist()))
    if laws is None or laws.noise is None:
        return plan
    fit, noise = laws.fit, _CAUTION * laws.noise
    if fit.score < LEVEL:
        return None

    def expected(more: Counter[float]) -> tuple[float, float]:
        together = np.array([*sizes, *more.elements()])
        low, high = Laws(together, fit.at(together), noise).fit.interval or (0, 0)
        return low, high

    while not plan or replace(fit, interval=expected(plan)).verdict(FEWEST_SEEDS) == NOISY:
        if plan.total() >= MOST_RUNS:
            # So few runs say too little of their scatter to give up on.
            return fewest or None
        options = [plan + Counter([size]) for size in np.unique(sizes).tolist()]
        plan = min(options, key=lambda option: float(np.ptp(expected(option))))
    return plan


def _for_any_verdict(seeds: Counter[float]) -> Counter[float]:
    """Missing sizes are below the smallest, for which the data is sure to be at hand."""
    sizes = sorted(seeds, key=lambda size: (-seeds[size], size))[:FEWEST_SIZES]
    while len(sizes) < FEWEST_SIZES:
        sizes.append(min(sizes) / 2)
    return Counter(dict.fromkeys(sizes, FEWEST_SEEDS)) - seeds
