"""The tables, boxes and curves of an experiment."""

from collections.abc import Iterable
from typing import Any, get_args

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import UsageError, listed
from lidartools.ops.compare import curve
from lidartools.ops.compare.runs import (
    Named,
    Run,
    all_classes,
    as_runs,
    balanced,
    classes_in_mean,
    plain_tests,
)
from lidartools.ops.compare.shape import (
    Cell,
    Comparison,
    Curve,
    FittedLaw,
    Metric,
    OverSeeds,
    Robustness,
    RunNames,
    Trend,
)
from lidartools.ops.evaluate.scores import known_mean
from lidartools.ops.summaries import as_json

BALANCED = "balanced mix"


def as_metric(name: str) -> Metric:
    for metric in get_args(Metric):
        if metric == name:
            return metric
    raise UsageError(f"--metric takes {', '.join(get_args(Metric))}")


def compare(results: Named, metric: Metric) -> Comparison:
    classes, tests = all_classes(results), plain_tests(results)
    in_mean = classes_in_mean(results, metric)
    runs = as_runs(results, classes, metric, in_mean)
    runs += balanced(runs, tests, BALANCED)
    series = _grouped(runs, "model", "train", "test")
    cells = [_cell(own, classes) for own in series]
    scores = [summary for _, summary in results]
    sources = {(s["name"], s["dataset"]): s for summary in scores for s in summary["sources"]}
    return {
        "kind": "comparison",
        "label_set": scores[0]["label_set"],
        "classes": classes,
        "rule": scores[0]["rule"],
        "voxel_size": scores[0]["voxel_size"],
        "metric": metric,
        "classes_in_mean": in_mean,
        "sources": list(sources.values()),
        "scored": listed(_distinct(summary["scored"] for summary in scores)),
        "left_out": _distinct(name for summary in scores for name in summary["left_out"]),
        "missing": _distinct(name for summary in scores for name in summary["missing"]),
        "passed_over": _distinct(name for summary in scores for name in summary["passed_over"]),
        "results": len(results),
        "seen_in_training": [label for label, s in results if s["frames_seen_in_training"]],
        "models": _distinct(cell["model"] for cell in cells),
        "trains": _distinct(cell["train"] for cell in cells),
        "tests": _distinct(cell["test"] for cell in cells),
        "cells": cells,
        "robustness": _robustness(cells, tests),
        "curves": [_curve(own, classes) for own in series if len({run.size for run in own}) > 1],
    }


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _grouped(runs: list[Run], *axes: str) -> list[list[Run]]:
    groups: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(getattr(run, axis) for axis in axes), []).append(run)
    return list(groups.values())


def _names(run: Run) -> RunNames:
    return {"model": run.model, "train": run.train, "test": run.test}


def _spread(scores: Array) -> OverSeeds:
    known = scores[np.isfinite(scores)]
    return {
        "mean": as_json(known_mean(scores)),
        "sd": float(known.std(ddof=1)) if len(known) > 1 else None,
        "min": float(known.min()) if len(known) else None,
        "max": float(known.max()) if len(known) else None,
    }


def _cell(runs: list[Run], classes: list[str]) -> Cell:
    """One model, training set and test set, at the largest size, over its seeds."""
    size = max(run.size for run in runs)
    scores = np.array([run.scores for run in runs if run.size == size]).T
    return {
        **_names(runs[0]),
        "size": size,
        "seeds": scores.shape[1],
        **_spread(scores[0]),
        "iou": dict(zip(classes, as_json(known_mean(scores[1:])), strict=True)),
    }


def _robustness(cells: list[Cell], tests: list[str]) -> list[Robustness]:
    """How each trained model's score ranges over the test sets, if it was scored on all of them."""
    found: dict[tuple[str, str], list[float]] = {}
    for cell in cells:
        if cell["test"] in tests and cell["mean"] is not None:
            found.setdefault((cell["model"], cell["train"]), []).append(cell["mean"])
    return [
        {"model": m, "train": t, "min": min(own), "median": float(np.median(own)), "max": max(own)}
        for (m, t), own in found.items()
        if len(own) == len(tests) > 1
    ]


def _curve(runs: list[Run], classes: list[str]) -> Curve:
    sizes, scores = np.array([run.size for run in runs]), np.array([run.scores for run in runs]).T
    steps, seeds = np.unique(sizes, return_counts=True)
    # Seeds are often spared where runs cost most, so enough sizes with enough seeds will do.
    repeats = int(np.sort(seeds)[-curve.FEWEST_SIZES :][0])

    def trend(values: Array) -> Trend:
        known = np.isfinite(values)
        points = [_spread(values[sizes == size]) for size in steps]
        if fit := curve.fit(sizes[known], values[known]):
            return {"points": points, "fit": _law(fit), "verdict": fit.verdict(repeats)}
        return {"points": points, "fit": None, "verdict": curve.NOISY if known.any() else None}

    return {
        **_names(runs[0]),
        "sizes": steps.tolist(),
        "seeds": seeds.tolist(),
        "enough_runs": len(steps) >= curve.FEWEST_SIZES and repeats >= curve.FEWEST_SEEDS,
        "overall": trend(scores[0]),
        "by_class": dict(zip(classes, map(trend, scores[1:]), strict=True)),
    }


def _law(fit: curve.Fit) -> FittedLaw:
    return {
        "size": fit.size,
        "score": fit.score,
        "exponent": fit.exponent,
        "slope": fit.slope,
        "gain": fit.gain,
        "interval": list(fit.interval) if fit.interval else None,
    }
