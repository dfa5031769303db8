"""How far off the forecasts of `compare` are, on simulated curves and on published ones."""

from collections.abc import Callable

import numpy as np

from benchmarks.data import Inputs
from benchmarks.measure import heading, row
from lidartools.core.content import Array
from lidartools.ops.compare.curve import FEWEST_SEEDS, NOISY, Laws
from lidartools.ops.compare.settling import runs_to_settle

Shape = Callable[[Array], Array]

_TRIALS = 200
_SIZES = np.repeat([1 / 16, 1 / 8, 1 / 4, 1 / 2, 1], 3)
_NOISE = 0.005
#: Only the first is the law that is fitted. The last is not among its rivals either.
_SHAPES: dict[str, Shape] = {
    "power law": lambda size: 0.75 - 0.15 * size**-0.3,
    "logarithm": lambda size: 0.6 + 0.06 * np.log(size),
    "flattens early": lambda size: 0.65 * size / (size + 0.06),
    "arctangent": lambda size: 0.42 * np.arctan(12 * size),
}
_SURVEY_SIZES = np.array([0.125, 0.25, 0.5, 0.75])
#: mIoU at those sizes and at 100%, from Table VII of Gao et al., "Are We Hungry for 3D LiDAR Data
#: for Semantic Segmentation?".
_SURVEY = {
    "PointNet++": [19.7, 21.2, 21.5, 21.5, 21.9],
    "SPG": [13.2, 14.5, 15.2, 15.8, 17.1],
    "SqueezeSegV2": [24.4, 28.2, 32.6, 34.5, 37.2],
}


def run(inputs: Inputs | None = None) -> None:
    heading("true curve", "data needed", "median forecast", "middle 80%", "interval holds",
            "gain is off by", "its interval holds")  # fmt: skip
    for name, shape in _SHAPES.items():
        for times in (2, 4, 16):
            row(name, f"{times}x", *_simulated(shape, times))
    print()
    heading("model", "mIoU at 100%", "forecast", "data forecast for it", "95% interval")
    for name, scores in _SURVEY.items():
        laws = Laws(_SURVEY_SIZES, np.array(scores[:-1]) / 100)
        needed, ends = laws.size_for(scores[-1] / 100)
        interval = " to ".join(map(_times, ends or ()))
        row(name, f"{scores[-1]}", f"{100 * laws.fit.at(1.0):.1f}", _times(needed), interval)
    print()
    heading("too noisy to tell", "given a plan", "median runs", "settled by it")
    row(*_settling())


def _times(size: float | None) -> str:
    return (
        "never"
        if size is None or np.isinf(size)
        else f"{size:.2g}x"
        if size < 100
        else f"{size:.0f}x"
    )


def _simulated(shape: Shape, times: float) -> list[str]:
    random = np.random.default_rng(0)
    now, target = shape(np.array([1.0, times]))
    forecasts, holds, errors, gain_holds = [], [], [], []
    for _ in range(_TRIALS):
        laws = Laws(_SIZES, random.normal(shape(_SIZES), _NOISE))
        needed, ends = laws.size_for(target)
        low, high = (end or np.inf for end in ends or ())
        forecasts.append(needed or np.inf)
        holds.append(low <= times <= high)
        gain, interval = laws.gain(times)
        errors.append(100 * (gain - (target - now)))
        gain_holds.append(interval is not None and interval[0] <= target - now <= interval[1])
    low, median, high = map(_times, np.quantile(forecasts, [0.1, 0.5, 0.9], method="nearest"))
    gains = [f"{np.median(errors):+.1f}", f"{np.mean(gain_holds):.0%}"]
    return [median, f"{low} to {high}", f"{np.mean(holds):.0%}", *gains]


def _settling() -> list[str]:
    """Power laws of random steepness and noise, with the advised runs then made."""
    random, noisy, planned, settled = np.random.default_rng(0), 0, [], []
    for _ in range(_TRIALS):
        scale, noise = random.uniform(0, 0.1), random.uniform(0.005, 0.03)
        scores = random.normal(0.6 - scale * _SIZES**-0.4, noise)
        laws = Laws(_SIZES, scores)
        if laws.fit.verdict(FEWEST_SEEDS) != NOISY:
            continue
        noisy += 1
        if plan := runs_to_settle(_SIZES, laws):
            added = np.array(list(plan.elements()))
            more = random.normal(0.6 - scale * added**-0.4, noise)
            after = Laws(np.append(_SIZES, added), np.append(scores, more))
            planned.append(len(added))
            settled.append(after.fit.verdict(FEWEST_SEEDS) != NOISY)
    return [f"{noisy}", f"{len(planned)}", f"{np.median(planned):.0f}", f"{np.mean(settled):.0%}"]
