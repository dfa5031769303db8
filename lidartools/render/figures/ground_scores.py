"""Scores drawn in place: by tile, and the map of errors."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.render.figures.ground import COLORS, as_map, map_height, tile_map
from lidartools.render.figures.panel import Panel
from lidartools.render.gis import scored_footprints


def figures(summary: Summary) -> list[Panel]:
    accuracies = [tile["accuracy"] for tile in summary.get("tiles", ())]
    footprints = scored_footprints(summary)
    panels = tile_map("Accuracy by tile", "tiles", footprints, accuracies, "{:.1%}".format)
    if grid := summary.get("map"):
        title = f"Accuracy in cells of {grid['size'] * grid['overview_cells']:g} m"
        panels.append(Panel(title, partial(_errors, grid), map_height(grid["bounds"]), name="map"))
    return panels


def _errors(grid: Summary, axes: Axes) -> None:
    percent = np.array(grid["overview"], float)
    west, south, east, north = grid["bounds"]
    # The overview's last squares reach past the map.
    rows, columns = np.multiply(percent.shape, grid["overview_cells"])
    right = west + (east - west) * columns / grid["columns"]
    bottom = north - (north - south) * rows / grid["rows"]
    image = axes.imshow(
        percent, COLORS, vmin=0, vmax=100, extent=(west, right, bottom, north), interpolation="none"
    )
    as_map(axes, grid["bounds"], image, "{:.0f}%".format)
