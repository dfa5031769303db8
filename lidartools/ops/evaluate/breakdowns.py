"""One model's scores by range, instance size, scene and frame, and what else options add."""

from collections.abc import Collection

import numpy as np

from lidartools.core.rules import RULES
from lidartools.ops.evaluate.calibration import summarise_calibration
from lidartools.ops.evaluate.model_tally import ModelTally
from lidartools.ops.evaluate.scores import measure
from lidartools.ops.evaluate.segments import summarise_panoptic
from lidartools.ops.evaluate.shape import (
    BinScores,
    Breakdowns,
    FrameScores,
    PartScores,
    SceneScores,
)
from lidartools.ops.evaluate.side_by_side import mean_over, shared_by_parts
from lidartools.ops.summaries import ClassScores, as_json


def breakdowns(model: ModelTally, iou: ClassScores) -> Breakdowns:
    """The other model may lack instances or probabilities, and then lacks what needs them."""
    settings = model.settings
    found: Breakdowns = {}
    if "range" in settings["by"]:
        found["by_range"] = _binned(model, "confusion", settings["range_edges"], model.unit)
    if "instance-size" in settings["by"]:
        found["by_instance_size"] = _binned(model, "by_size", settings["size_edges"], 1)
    if "scene" in settings["by"]:
        found["by_scene"] = _scenes(model)
    if "frame" in settings["by"]:
        found["by_frame"] = _frames(model)
    if settings["border"]:
        found["border"] = model.score("border", RULES["bonnetal"], 1)
    if settings["panoptic"] and not model.count("frames_without_instances"):
        found["panoptic"] = summarise_panoptic(model.total("panoptic"), iou, model.shown)
    if settings.get("calibration") and (calibration := summarise_calibration(model)):
        found["calibration"] = calibration
    return found


def _binned(model: ModelTally, name: str, edges: list[float], unit: int) -> list[BinScores]:
    of_bins = model.score_bins(name, len(edges), unit)
    bins: list[BinScores] = [
        {"from": low, "to": high, **scores}
        for low, high, scores in zip(edges, [*edges[1:], None], of_bins, strict=True)
    ]
    _add_shared_means(bins)
    return bins


def _scenes(model: ModelTally) -> dict[str, SceneScores]:
    scenes: dict[str, SceneScores] = {}
    for part in model.parts:
        scores = model.score("confusion", model.rule, model.unit, [part])
        scenes[part.scene.name] = {"frames": len(part.frames), **scores}
    _add_shared_means(scenes.values())
    return scenes


def _frames(model: ModelTally) -> list[FrameScores]:
    """The worst first, by an IoU in which a class weighs as much as it has points."""
    scores = measure(np.concatenate(model.outcomes()) // model.unit, model.rule)
    names = [(part.scene.name, name) for part in model.parts for name in part.frames]
    return [
        {
            "scene": names[i][0],
            "frame": names[i][1],
            "labelled_points": int(scores["support"][i].sum()),
            "classes_present": int(np.count_nonzero(scores["support"][i])),
            "fwiou": as_json(scores["fwiou"][i]),
            "miou_present": as_json(scores["miou_present"][i]),
            "miou": as_json(scores["miou"][i]),
            "accuracy": as_json(scores["accuracy"][i]),
        }
        for i in np.argsort(scores["fwiou"], kind="stable")
    ]


def _add_shared_means(parts: Collection[PartScores]) -> None:
    shared = shared_by_parts(parts)
    for part in parts:
        part["miou_shared"] = mean_over(part, shared)
