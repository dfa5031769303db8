"""Scores of each tile, with its place, and the map of errors."""

import numpy as np

from lidartools.core.rules import RULES
from lidartools.core.tally import Tally
from lidartools.ops.evaluate.ground.error_map import ErrorGrid
from lidartools.ops.evaluate.ground.rows import BOUNDS, ground_rows, in_own_units
from lidartools.ops.evaluate.ground.shape import GroundScores, TileScores
from lidartools.ops.evaluate.scores import measure
from lidartools.ops.summaries import ShownClasses, as_json


def summarise_ground(tally: Tally, shown: ShownClasses) -> GroundScores:
    summary: GroundScores = {}
    systems = list(dict.fromkeys(p.scene.crs for p in tally.scenes.values() if p.scene.crs))
    if tiles := _tiles(tally, shown, systems):
        summary["tiles"], summary["tile_crs"] = tiles, systems
    if tally.settings.get("map"):
        summary["map"] = ErrorGrid(tally).summary()
    return summary


def _tiles(tally: Tally, shown: ShownClasses, systems: list[str]) -> list[TileScores]:
    rule, unit = RULES[tally.settings["rule"]], tally.settings["unit"]
    tiles: list[TileScores] = []
    for part in tally.scenes.values():
        scene, bounds = part.scene, ground_rows(part)[:, BOUNDS]
        if scene.scan or np.isnan(bounds).all():
            continue
        scores = measure(part.rows("outcomes")[:, :, shown.numbers - 1] // unit, rule)
        tiles += [
            {
                "scene": scene.name,
                "frame": name,
                "bounds": in_own_units(scene, bounds[i]),
                "crs": systems.index(scene.crs) if scene.crs else None,
                "labelled_points": int(scores["support"][i].sum()),
                "accuracy": as_json(scores["accuracy"][i]),
                "fwiou": as_json(scores["fwiou"][i]),
                "miou_present": as_json(scores["miou_present"][i]),
                "iou": shown.by_name(scores["iou"][i]),
            }
            for i, name in enumerate(part.frames)
            if not np.isnan(bounds[i]).any()
        ]
    return tiles
