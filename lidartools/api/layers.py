"""Functions that give frames: opening, simulating, and adding layers."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lidartools.api.frames import Frames
from lidartools.core.errors import UsageError
from lidartools.core.sensor import load_sensor
from lidartools.core.source import Source
from lidartools.ops import reshape
from lidartools.ops import unproject as way_back
from lidartools.ops.grids import Grid, make_grid
from lidartools.ops.operation import LayerOp, add_layers
from lidartools.ops.project_bev import Plan, Polar, ProjectBev, make_plan
from lidartools.ops.project_range import ProjectRange, choose_view
from lidartools.ops.residuals import Residuals
from lidartools.ops.sample import Sample
from lidartools.ops.simulate import drive
from lidartools.ops.simulate.street import KINDS
from lidartools.ops.voxelize import Voxelize
from lidartools.sources.layer_predictions import LayerPredictions
from lidartools.sources.opening import narrow, open_source, open_whole, settle
from lidartools.sources.predictions import Pairing
from lidartools.sources.request import Input, Request


def open(
    *sources: Input, predictions: Input | None = None, partial: bool = False, **options: Any
) -> Frames:
    """The frames of any source, with `predictions` joined to them. Saving them is `convert`."""
    request = Request.of(sources, options)
    if predictions is None:
        return Frames(request, open_source)
    return Frames(request, _WithPredictions(predictions, partial), (predictions,))


class _WithPredictions:
    def __init__(self, predictions: Input, partial: bool) -> None:
        self._target, self._partial = Request((predictions,)).inputs()[0][1], partial

    def __call__(self, request: Request) -> Source:
        pairing = Pairing(request, self._partial, need_labels=False)
        whole = open_whole(replace(request, prediction_field=None))
        return narrow(whole, request, pairing.joining(whole, self._target))


def simulate(
    *,
    kinds: tuple[str, ...] = tuple(KINDS),
    scenes: int | None = None,
    frames: int = 10,
    sensor: str | Path = "hdl64e",
    interval: float = 0.5,
    seed: int = 0,
    **options: Any,
) -> Frames:
    """Synthetic drives, `frames` frames each, `interval` seconds apart. One of each kind by
    default.
    """
    count = len(kinds) if scenes is None else scenes
    settings = tuple(kinds), count, frames, load_sensor(sensor), interval, seed
    return Frames(Request.of([_Simulation(settings)], options), open_source)


class _Simulation:
    def __init__(self, settings: tuple[Any, ...]) -> None:
        self._settings = settings

    def source(self) -> Source:
        return drive.simulate(*self._settings)

    def paths(self) -> list[Path]:
        return []


def voxelize(
    *sources: Input,
    size: float | tuple[float, ...] | None = None,
    grid: str | None = None,
    preset: str | None = None,
    cells: tuple[int, ...] | None = None,
    bounds: tuple[float, ...] | None = None,
    order: str | None = None,
    accumulate: bool = False,
    as_points: bool = False,
    **options: Any,
) -> Frames:
    """Add the `voxels` layer, by default of 0.5 m cubes."""
    chosen = make_grid(grid, size, preset, cells, bounds)
    if accumulate and chosen.settings["grid"] != "cartesian":
        raise UsageError("--accumulate makes a map, which has no centre for a cylindrical grid")
    return Frames(
        Request.of(sources, options), partial(_voxelize, chosen, order, accumulate, as_points)
    )


def _voxelize(
    grid: Grid, order: str | None, accumulate: bool, as_points: bool, request: Request
) -> Source:
    op = Voxelize(grid, order)
    whole = open_whole(request)
    source = (
        narrow(settle(whole), request, reshape.accumulate) if accumulate else narrow(whole, request)
    )
    return reshape.thin(source, grid, order) if as_points else add_layers(source, op)


def project_range(
    *sources: Input,
    sensor: str | Path | None = None,
    height: int | None = None,
    width: int | None = None,
    fov_up: float | None = None,
    fov_down: float | None = None,
    fov_horizontal: float | None = None,
    rows: str | None = None,
    residuals: int = 0,
    **options: Any,
) -> Frames:
    """Add the `range_image` layer. What is not given comes from the sensor, by default the
    source's.
    """
    view = {"height": height, "width": width, "fov_up": fov_up, "fov_down": fov_down}
    stated = {**view, "fov_horizontal": fov_horizontal, "rows": rows}
    return Frames(Request.of(sources, options), partial(_project_range, sensor, stated, residuals))


def _project_range(
    sensor: str | Path | None, stated: dict[str, Any], residuals: int, request: Request
) -> Source:
    named = load_sensor(sensor) if sensor else None
    whole = settle(open_whole(request)) if residuals else open_whole(request)
    source = narrow(whole, request)
    view = choose_view(source.sensors, named, **stated)
    return add_layers(
        source, ProjectRange(view, Residuals(whole, view, residuals) if residuals else None)
    )


def project_bev(
    *sources: Input,
    grid: str = "cartesian",
    size: float | None = None,
    cells: tuple[int, ...] | None = None,
    bounds: tuple[float, ...] | None = None,
    **options: Any,
) -> Frames:
    """Add the `bev` layer: by default 512 x 512 cells of 0.2 m about the sensor."""
    return Frames(
        Request.of(sources, options), partial(_project_bev, make_plan(grid, size, cells, bounds))
    )


def _project_bev(plan: Plan | Polar, request: Request) -> Source:
    return add_layers(open_source(request), ProjectBev(plan))


def sample(
    *sources: Input, method: str = "random", points: int = 16384, seed: int = 0, **options: Any
) -> Frames:
    """Add the `sample` layer: up to `points` different valid points of each frame."""
    return Frames(Request.of(sources, options), partial(_layered, Sample(method, points, seed)))


def _layered(op: LayerOp, request: Request) -> Source:
    return add_layers(open_source(request), op)


def unproject(
    source: Input = "-",
    predictions: str | Path | None = None,
    *,
    truth: bool = False,
    layer: str | None = None,
    method: str = "pixel",
    k: int = 5,
    window: int = 5,
    sigma: float = 1.0,
    cutoff: float = 1.0,
    **options: Any,
) -> Frames:
    """Give each point a prediction from classes per pixel, cell, voxel or sample."""
    if truth and predictions is not None:
        raise UsageError("give PREDICTIONS or --truth, not both")
    rule = way_back.Voting(method, k, window, sigma, cutoff)
    path = None if predictions is None else Path(predictions)
    build = partial(_unproject, path, truth, layer, rule)
    return Frames(Request.of([source], options), build, (path,) if path else ())


def _unproject(
    path: Path | None, truth: bool, named: str | None, rule: way_back.Voting, request: Request
) -> Source:
    whole = open_whole(request)
    source = narrow(whole, request)
    layer = way_back.choose_layer(source.header, named, rule.method)
    classes = (
        way_back.true_classes
        if truth
        else LayerPredictions(path, layer, whole, source, request.prediction_ids)
    )
    predicted = add_layers(source, way_back.Unproject(layer, classes, rule))
    return predicted.noting(f"unproject {layer} truth={truth} {rule}")
