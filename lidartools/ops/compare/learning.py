"""Learning curves, and their answers to how many more frames would do what."""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError, UsageError
from lidartools.ops.compare import curve
from lidartools.ops.compare.runs import Run, names_of, over_seeds
from lidartools.ops.compare.settling import runs_to_settle
from lidartools.ops.compare.shape import Curve, FittedLaw, Gain, MoreRuns, Trend


@dataclass(frozen=True)
class Questions:
    #: A score to reach, from 0 to 1.
    target: float | None = None
    #: A number of frames to add.
    more: int | None = None

    @classmethod
    def of(cls, target: float | str | None, more: int | None) -> "Questions":
        if more is not None and not 1 <= more < 10**12:
            raise UsageError("--more takes a number of frames, from 1")
        return cls(None if target is None else _as_score(str(target).strip()), more)


def _as_score(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    score = number / 100 if number > 1 or text.endswith("%") else number
    if not 0 < score <= 1:
        raise UsageError(f"--target takes a score such as 0.65, 65 or 65%, not {text}")
    return score


def learning_curves(
    series: list[list[Run]], classes: list[str], questions: Questions
) -> list[Curve]:
    """A curve for each series of runs that has more than one size."""
    sized = [runs for runs in series if len({run.size for run in runs}) > 1]
    curves = [_Learning(runs, questions).summary(classes) for runs in sized]
    fitted = [own for own in curves if own["overall"]["fit"]]
    if questions != Questions() and not fitted:
        raise DataError(
            f"a forecast needs scores of one model at {curve.FEWEST_SIZES} training sizes or more. "
            "Say each one's size with `evaluate --tag frames=N`."
        )
    if questions.more and (unknown := [own["model"] for own in fitted if not own["frames"]]):
        raise DataError(
            f"--more counts frames, and the scores of {unknown[0]} do not say how many it was "
            "trained on. Add `evaluate --tag frames=N`, to those of the largest size at least."
        )
    return curves


class _Learning:
    """One model's runs, on one training set and one test set."""

    def __init__(self, runs: list[Run], questions: Questions) -> None:
        self._runs, self._questions = runs, questions
        self._sizes = np.array([run.size for run in runs])
        self._steps, places, self._seeds = np.unique(
            self._sizes, return_inverse=True, return_counts=True
        )
        # Seeds are often spared where runs cost most, so enough sizes with enough seeds will do.
        self._repeats = int(np.sort(self._seeds)[-curve.FEWEST_SIZES :][0])
        self._frames = _frames_of(runs, self._steps.tolist())
        #: Each run's amount of data, which the law is fitted to. A share of a few frames is
        #: rounded, so frames say it better. It is scaled to be the largest size at the largest.
        self._amounts, self._frames_per_size = self._sizes, None
        if self._frames:
            self._frames_per_size = self._frames[-1] / float(self._steps[-1])
            self._amounts = np.array(self._frames)[places] / self._frames[-1] * self._steps[-1]

    def summary(self, classes: list[str]) -> Curve:
        overall, *by_class = np.array([run.scores for run in self._runs]).T
        enough = len(self._steps) >= curve.FEWEST_SIZES and self._repeats >= curve.FEWEST_SEEDS
        trend, laws = self._trend(overall), self._laws(overall)
        summary: Curve = {
            **names_of(self._runs[0]),
            "sizes": self._steps.tolist(),
            "frames": self._frames,
            "seeds": self._seeds.tolist(),
            "enough_runs": enough,
            "runs_to_settle": self._to_settle(laws) if trend["verdict"] == curve.NOISY else [],
            "overall": trend,
            "by_class": dict(zip(classes, map(self._trend, by_class), strict=True)),
        }
        if target := self._questions.target:
            size, ends = laws.size_for(target) if laws else (None, None)
            summary["reaches_target"] = size is not None if laws else None
            summary["size_needed"], summary["size_needed_interval"] = size, ends
            summary["frames_needed"] = self._in_frames(size)
            in_frames = ends and self._frames and [self._in_frames(end) for end in ends]
            summary["frames_needed_interval"] = list(in_frames) if in_frames else None
        return summary

    def _laws(self, scores: Array) -> curve.Laws | None:
        known = np.isfinite(scores)
        return curve.laws_through(self._amounts[known], scores[known])

    def _trend(self, scores: Array) -> Trend:
        points = [over_seeds(scores[self._sizes == size]) for size in self._steps]
        verdict = curve.NOISY if np.isfinite(scores).any() else None
        trend: Trend = {"points": points, "fit": None, "verdict": verdict}
        if laws := self._laws(scores):
            trend["fit"], trend["verdict"] = _law(laws.fit), laws.fit.verdict(self._repeats)
        if self._questions.more:
            trend["more"] = self._gain(laws, self._questions.more)
        return trend

    def _gain(self, laws: curve.Laws | None, frames: int) -> Gain | None:
        if laws is None or self._frames_per_size is None:
            return None
        gain, ends = laws.gain(laws.fit.size + frames / self._frames_per_size)
        return {"gain": gain, "interval": list(ends) if ends else None}

    def _to_settle(self, laws: curve.Laws | None) -> list[MoreRuns] | None:
        plan = runs_to_settle(self._amounts, laws)
        if plan is None:
            return None
        tagged = dict(zip(self._amounts.tolist(), self._sizes.tolist(), strict=True))
        return [
            {"size": tagged.get(amount, amount), "frames": self._in_frames(amount), "runs": runs}
            for amount, runs in sorted(plan.items())
        ]

    def _in_frames(self, amount: float | None) -> int | None:
        if amount is None or self._frames_per_size is None:
            return None
        return max(math.ceil(round(amount * self._frames_per_size, 6)), 1)


def _frames_of(runs: list[Run], sizes: list[float]) -> list[int] | None:
    """The frames of each size. Those not told are in proportion to the largest that is."""
    told: dict[float, list[float]] = {}
    for run in runs:
        if run.frames:
            told.setdefault(run.size, []).append(run.frames)
    if not told:
        return None
    per_size = fmean(told[max(told)]) / max(told)
    frames = [max(round(fmean(told.get(size, [size * per_size]))), 1) for size in sizes]
    # Where the frames do not grow with the size, it measures something else, such as labels.
    return frames if frames == sorted(frames) and frames[0] < frames[-1] else None


def _law(fit: curve.Fit) -> FittedLaw:
    return {
        "size": fit.size,
        "score": fit.score,
        "exponent": fit.exponent,
        "slope": fit.slope,
        "gain": fit.gain,
        "interval": list(fit.interval) if fit.interval else None,
    }
