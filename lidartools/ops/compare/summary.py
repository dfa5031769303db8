"""The tables, boxes and curves of an experiment."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any, get_args

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import UsageError, listed
from lidartools.ops.compare.comparable import all_classes, classes_in_mean, plain_tests
from lidartools.ops.compare.learning import Questions, learning_curves
from lidartools.ops.compare.naming import Given, model_names, run_tags
from lidartools.ops.compare.resilience import clean_results, resilience
from lidartools.ops.compare.runs import Run, as_runs, balanced, grouped, names_of, over_seeds
from lidartools.ops.compare.shape import Cell, Comparison, Interval, Metric, Robustness
from lidartools.ops.evaluate.scores import known_mean
from lidartools.ops.summaries import as_json

BALANCED = "balanced mix"


def as_metric(name: str) -> Metric:
    for metric in get_args(Metric):
        if metric == name:
            return metric
    raise UsageError(f"--metric takes {', '.join(get_args(Metric))}")


def compare(
    results: list[Given], metric: Metric, questions: Questions, beside_published: bool
) -> Comparison:
    classes, clean = all_classes(results), clean_results(results)
    tests, in_mean = plain_tests(clean), classes_in_mean(clean, metric)
    every_run = as_runs(results, model_names(results, beside_published), classes, metric, in_mean)
    runs = [run for run in every_run if run.corruption == run_tags(clean[0].scores)["corruption"]]
    under_corruption = resilience(every_run) if len(clean) < len(results) else []
    runs += balanced(runs, tests, BALANCED)
    series = grouped(runs, "model", "train", "test")
    cells = [_cell(own, classes) for own in series]
    scores = [given.scores for given in results]
    sources = {(s["name"], s["dataset"]): s for given in clean for s in given.scores["sources"]}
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
        "seen_in_training": [g.label for g in results if g.scores["frames_seen_in_training"]],
        "model_labelled": [g.label for g in results if g.scores.get("model_labelled_points")],
        "models": _distinct(cell["model"] for cell in cells),
        "trains": _distinct(cell["train"] for cell in cells),
        "tests": _distinct(cell["test"] for cell in cells),
        "cells": cells,
        "robustness": _robustness(cells, tests),
        "resilience": under_corruption,
        "curves": learning_curves(series, classes, questions),
        "published": [],
        "target": questions.target,
        "more": questions.more,
    }


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _cell(runs: list[Run], classes: list[str]) -> Cell:
    """One model, training set and test set, at the largest size, over its seeds."""
    size = max(run.size for run in runs)
    seeds = [run for run in runs if run.size == size]
    scores = np.array([run.scores for run in seeds]).T
    frames = [run.frames for run in seeds if run.frames]
    # One run's interval is not that of a mean over several.
    overall, *by_class = (_interval(ends, len(seeds) == 1) for ends in seeds[0].intervals)
    return {
        **names_of(runs[0]),
        "size": size,
        "frames": round(fmean(frames)) if frames else None,
        "seeds": len(seeds),
        "seen_in_training": any(run.seen for run in seeds),
        **over_seeds(scores[0]),
        "interval": overall,
        "iou": dict(zip(classes, as_json(known_mean(scores[1:])), strict=True)),
        "iou_sd": {n: over_seeds(own)["sd"] for n, own in zip(classes, scores[1:], strict=True)},
        "iou_interval": dict(zip(classes, by_class, strict=True)),
    }


def _interval(ends: Array, applies: bool) -> Interval | None:
    return ends.tolist() if applies and np.isfinite(ends).all() else None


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
