"""What models keep of their scores on corrupted frames, by Robo3D's definitions."""

from collections.abc import Iterable
from statistics import fmean

import numpy as np

from lidartools.core.errors import DataError
from lidartools.ops.compare.naming import CLEAN, Given, run_tags
from lidartools.ops.compare.runs import Run, grouped, names_of, over_seeds
from lidartools.ops.compare.shape import Resilience, UnderCorruption
from lidartools.ops.evaluate.shape import Scores

_LEVELS = ("light", "moderate", "heavy")
#: For each corruption, the score at each level.
_Scores = dict[str, dict[str, float | None]]


def clean_results(results: list[Given]) -> list[Given]:
    """Those for the other tables. If all have one corruption, it is a test set like any other."""
    tags = [run_tags(given.scores) for given in results]
    if len({own["corruption"] for own in tags}) == 1:
        return results
    pairs = list(zip(results, tags, strict=True))
    clean = {own["test"]: given for given, own in pairs if own["corruption"] == CLEAN}
    for given, own in pairs:
        if own["test"] not in clean:
            raise _no_clean_score(given.label)
        if not _of_same_frames(given.scores, (twin := clean[own["test"]]).scores):
            raise DataError(
                f"{given.label} and {twin.label} were scored on different frames. "
                "Corrupt the very frames of the clean score, without --copies."
            )
    return [given for given, own in pairs if own["corruption"] == CLEAN]


def _of_same_frames(corrupted: Scores, clean: Scores) -> bool:
    """`augment` keeps the names of frames. Other corrupted copies may name scenes in any way."""
    augmented = {source["name"] for source in corrupted["sources"] if source.get("augmented")}
    is_our_copy = any(source["name"] in augmented for source in clean["sources"])
    if is_our_copy or set(corrupted["scenes"]) & set(clean["scenes"]):
        return corrupted["frames_digest"] == clean["frames_digest"]
    return corrupted["frames"] == clean["frames"]


def _no_clean_score(label: str) -> DataError:
    return DataError(
        f"{label} is a score on corrupted frames, and resilience needs the same model's on clean "
        "ones. Add that, with the same tags but no `corruption`, and the same NAME= if it has one."
    )


def resilience(runs: list[Run]) -> list[Resilience]:
    """A row for each model, training set and test set that has corrupted runs."""
    rows: list[Resilience] = []
    for of_test in grouped(runs, "test"):
        models = [
            own
            for own in grouped(of_test, "model", "train")
            if any(run.corruption != CLEAN for run in own)
        ]
        levels = _levels_of(run.corruption for run in of_test)
        found = [_scores_of(own, levels) for own in models]
        for own, (clean, scores) in zip(models, found, strict=True):
            baseline = found[0][1] if len(models) > 1 else None
            rows.append(_row(own[0], clean, scores, baseline))
    return rows


def _levels_of(corruptions: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each name, the tag of each of its levels, the lightest first."""

    def order(level: str) -> tuple[int, str]:
        return _LEVELS.index(level) if level in _LEVELS else len(_LEVELS), level

    found: dict[str, dict[str, str]] = {}
    for tag in sorted(set(corruptions) - {CLEAN}):
        name, _, level = tag.partition(":") if tag.count(":") == 1 else (tag, "", "")
        found.setdefault(name, {})[level] = tag
    return {name: {k: own[k] for k in sorted(own, key=order)} for name, own in found.items()}


def _scores_of(runs: list[Run], levels: dict[str, dict[str, str]]) -> tuple[float | None, _Scores]:
    """One model's clean and corrupted scores, at the largest size that was tested on both."""
    largest = max((run for run in runs if run.corruption != CLEAN), key=lambda run: run.size)
    runs = [run for run in runs if run.size == largest.size]
    # A seed that was scored on clean frames alone would pass its luck off as resilience.
    seeds = {run.seed for run in runs if run.corruption != CLEAN}
    clean = {run.seed for run in runs if run.corruption == CLEAN}
    if alone := [run.label for run in runs if run.seed not in clean]:
        raise _no_clean_score(alone[0])

    def score(tag: str) -> float | None:
        own = [run.scores[0] for run in runs if run.corruption == tag and run.seed in seeds]
        return over_seeds(np.array(own))["mean"] if len(own) == len(seeds) else None

    return score(CLEAN), {
        name: {level: score(tag) for level, tag in own.items()} for name, own in levels.items()
    }


def _row(run: Run, clean: float | None, scores: _Scores, baseline: _Scores | None) -> Resilience:
    by_corruption: dict[str, UnderCorruption] = {}
    for name, levels in scores.items():
        mean, theirs = _mean(levels.values()), _mean(baseline[name].values()) if baseline else None
        by_corruption[name] = {
            "levels": levels,
            "mean": mean,
            "resilience_rate": mean / clean if mean is not None and clean else None,
            "corruption_error": _error_beside(mean, theirs),
        }
    return {
        **names_of(run),
        "clean": clean,
        "by_corruption": by_corruption,
        "mean_resilience_rate": _mean(own["resilience_rate"] for own in by_corruption.values()),
        "mean_corruption_error": _mean(own["corruption_error"] for own in by_corruption.values()),
    }


def _error_beside(score: float | None, baseline: float | None) -> float | None:
    if score is None or baseline is None or baseline == 1:
        return None
    return (1 - score) / (1 - baseline)


def _mean(values: Iterable[float | None]) -> float | None:
    """None if any is, since a mean over fewer could not stand beside the others."""
    values = list(values)
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None
