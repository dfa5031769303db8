"""The tables, boxes and curves of an experiment."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import UsageError
from lidartools.core.tally import Summary
from lidartools.ops.compare import curve
from lidartools.ops.compare.runs import Run, as_runs, balanced, plain_tests, shared_classes
from lidartools.ops.evaluate.scores import OVERALL, known_mean
from lidartools.ops.summaries import as_json

BALANCED = "balanced mix"


def compare(results: list[tuple[str, Summary]], metric: str) -> Summary:
    """`results` are scores, each with the name of its file."""
    if metric not in OVERALL:
        raise UsageError(f"--metric takes {', '.join(OVERALL)}")
    classes, first = shared_classes(results), results[0][1]
    runs, tests = as_runs(results, classes, metric), plain_tests(results)
    runs += balanced(runs, tests, BALANCED)
    series = _grouped(runs, "model", "train", "test")
    cells = [_cell(own, classes) for own in series]
    sources = {(s["name"], s["dataset"]): s for _, summary in results for s in summary["sources"]}
    return {
        "kind": "comparison",
        "label_set": first["label_set"],
        "classes": classes,
        "rule": first["rule"],
        "voxel_size": first["voxel_size"],
        "metric": metric,
        "sources": list(sources.values()),
        "results": len(results),
        "seen_in_training": [label for label, s in results if s.get("frames_seen_in_training")],
        **{f"{key}s": _distinct(c[key] for c in cells) for key in ("model", "train", "test")},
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


def _names(run: Run) -> Summary:
    return {"model": run.model, "train": run.train, "test": run.test}


def _spread(scores: Array) -> Summary:
    known = scores[np.isfinite(scores)]
    return {
        "mean": as_json(known_mean(scores)),
        "sd": float(known.std(ddof=1)) if len(known) > 1 else None,
        "min": float(known.min()) if len(known) else None,
        "max": float(known.max()) if len(known) else None,
    }


def _cell(runs: list[Run], classes: list[str]) -> Summary:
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


def _robustness(cells: list[Summary], tests: list[str]) -> list[Summary]:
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


def _curve(runs: list[Run], classes: list[str]) -> Summary:
    sizes, scores = np.array([run.size for run in runs]), np.array([run.scores for run in runs]).T
    steps, seeds = np.unique(sizes, return_counts=True)
    # Seeds are often spared where runs cost most, so enough sizes with enough seeds will do.
    repeats = int(np.sort(seeds)[-curve.FEWEST_SIZES :][0])

    def trend(values: Array) -> Summary:
        known = np.isfinite(values)
        fit = curve.fit(sizes[known], values[known])
        return {
            "points": [_spread(values[sizes == size]) for size in steps],
            "fit": fit and {**asdict(fit), "interval": fit.interval and list(fit.interval)},
            "verdict": fit.verdict(repeats) if fit else curve.NOISY if known.any() else None,
        }

    return {
        **_names(runs[0]),
        "sizes": steps.tolist(),
        "seeds": seeds.tolist(),
        "enough_runs": len(steps) >= curve.FEWEST_SIZES and repeats >= curve.FEWEST_SEEDS,
        "overall": trend(scores[0]),
        "by_class": dict(zip(classes, map(trend, scores[1:]), strict=True)),
    }
