"""A description's figures, after Gao et al.'s Figs. 2, 5, 6 and 16."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from lidartools.core.tally import Summary
from lidartools.render.figures import delivery
from lidartools.render.figures.panel import (
    EDGED,
    INK,
    Panel,
    color_legend,
    curve_style,
    name_ticks,
    numbers,
    rows_height,
    short_names,
)
from lidartools.render.results.description import is_labelled

_MOST_CURVES = 6
_LONGEST_IN_A_ROW = 14


def figures(summary: Summary) -> list[Panel]:
    total, panels = summary["total"], delivery.figures(summary)
    if not is_labelled(total):
        return panels
    tall = rows_height(len(summary["classes"]))
    labelled = {name: scene for name, scene in summary["scenes"].items() if scene["descriptor"]}
    panels += [
        Panel("Class shares", partial(_shares, summary), tall, name="class-shares"),
        Panel("What holds each class", partial(_coverage, summary), tall, name="coverage"),
    ]
    if len(labelled) > 1:
        height = max(rows_height(len(labelled)), rows_height(min(len(summary["classes"]), 20)))
        draw = partial(_scenes, summary, labelled)
        panels.append(Panel("Scene descriptors", draw, height, wide=True, name="descriptors"))
    if total["range"] and len(total["range"]["edges"]) > 1:
        draw = partial(_ranges, total["range"])
        panels.append(Panel("Labelled data within each range", draw, name="range"))
    return panels + _instances(summary, labelled) if summary["instances"] else panels


def _instances(summary: Summary, scenes: dict[str, Summary]) -> list[Panel]:
    commonest = sorted(summary["instances"], key=lambda name: -summary["instances"][name]["count"])
    names = commonest[:_MOST_CURVES]
    panels = [
        Panel(
            "Instances in a frame", partial(_in_frame, summary, names), name="instances-in-frame"
        ),
        Panel("Points in an instance", partial(_sizes, summary, names), name="instance-sizes"),
    ]
    if len(scenes) > 1 and any((summary["total"]["instances_per_frame"] or {}).values()):
        draw, height = partial(_dynamic, summary, scenes), min(rows_height(len(scenes)), 5)
        panels.append(
            Panel("Instances per frame, by scene", draw, height, name="instances-by-scene")
        )
    return panels


def _legend_below(axes: Axes, handles: list[Any], labels: list[str], columns: int = 3) -> None:
    """Clear of the axis's label, however tall the panel is."""
    columns = columns if max(map(len, labels)) <= _LONGEST_IN_A_ROW else 2
    axes.figure.legend(handles, labels, loc="outside lower center", ncols=columns, columnspacing=1)


def _shares(summary: Summary, axes: Axes) -> None:
    by_voxel, by_point = (
        100 * numbers(summary["total"][key].values()) for key in ("descriptor", "class_shares")
    )
    rows = np.arange(len(by_voxel))
    bars = axes.barh(rows, by_voxel, 0.72, color=list(summary["colors"].values()), **EDGED)
    (dots,) = axes.plot(
        np.where(by_point > 0, by_point, np.nan), rows, "D", color=INK, markersize=4.5, mec="white"
    )
    axes.set(xscale="log", xlabel="share of labelled data (%)")
    axes.set_xlim(min(by_voxel[by_voxel > 0].min(), by_point[by_point > 0].min()) / 3, 100)
    axes.xaxis.set_major_locator(LogLocator(numticks=6))
    name_ticks(axes, "y", summary["classes"])
    axes.grid(axis="x")
    labels = [f"by voxel ({summary['voxel_size']:g} m)", "by point"]
    _legend_below(axes, [bars, dots], labels)


def _coverage(summary: Summary, axes: Axes) -> None:
    coverage = summary["coverage"].values()
    for key, marker in (("frames", "o"), ("scenes", "s"), ("objects", "x")):
        counts = numbers(found[key] or None for found in coverage)
        label = key if np.isfinite(counts).any() else None
        axes.plot(counts, range(len(counts)), marker, markersize=5, fillstyle="none", label=label)
    thin = [row for row, found in enumerate(coverage) if found["thin"]]
    for row in thin:
        axes.axhspan(
            row - 0.5,
            row + 0.5,
            color="#fdebd0",
            linewidth=0,
            zorder=0,
            label="thin" if row == thin[0] else None,
        )
    axes.set(xscale="log", xlabel="how many hold the class")
    axes.set_xlim(0.8, max(axes.get_xlim()[1], 11))
    name_ticks(axes, "y", summary["classes"])
    axes.grid(axis="x")
    _legend_below(axes, *axes.get_legend_handles_labels(), columns=4)


def _stack(axes: Axes, values: np.ndarray, scenes: list[str], colors: dict[str, str]) -> None:
    """A row for each scene, as one shape for each class however many scenes there are."""
    ends = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0))).repeat(2, axis=0)
    rows = (np.arange(len(scenes))[:, None] + [-0.5, 0.5]).reshape(-1)
    for column, color in enumerate(colors.values()):
        axes.fill_betweenx(rows, ends[:, column], ends[:, column + 1], color=color, linewidth=0)
    if len(scenes) <= 60:
        for row in range(1, len(scenes)):
            axes.axhline(row - 0.5, color="white", linewidth=1.5)
    axes.set_xlim(0, ends.max())
    name_ticks(axes, "y", scenes, 30)
    color_legend(axes, colors)


def _scenes(summary: Summary, scenes: dict[str, Summary], axes: Axes) -> None:
    shares = numbers(list(scene["descriptor"].values()) for scene in scenes.values())
    _stack(axes, shares, list(scenes), summary["colors"])
    axes.set_xlabel("share of voxels")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _dynamic(summary: Summary, scenes: dict[str, Summary], axes: Axes) -> None:
    names = [name for name, count in summary["total"]["instances_per_frame"].items() if count]
    counts = numbers(
        [(s["instances_per_frame"] or {}).get(name, 0) for name in names] for s in scenes.values()
    )
    _stack(axes, counts, list(scenes), {name: summary["colors"][name] for name in names})
    axes.set_xlabel("mean instances per frame")


def _ranges(ranges: Summary, axes: Axes) -> None:
    for number, kind in enumerate(("point", "voxel")):
        if shares := ranges[f"cumulative_{kind}_share"]:
            axes.plot(ranges["edges"], [0, *shares[:-1]], label=f"{kind}s", **curve_style(number))
    axes.set(xlabel="range (m)", ylabel="share of labelled data within it", ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    axes.legend(loc="lower right")


def _curves(axes: Axes, curves: dict[str, np.ndarray]) -> None:
    """Not in the classes' colours, of which several are blue."""
    lines = [
        axes.plot(values, **curve_style(number, len(values)))[0]
        for number, values in enumerate(curves.values())
    ]
    _legend_below(axes, lines, list(short_names(curves).values()))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")


def _in_frame(summary: Summary, names: list[str], axes: Axes) -> None:
    frames = summary["total"]["instance_frames"]
    _curves(
        axes,
        {n: numbers(summary["instances"][n]["frames_by_count"]) / frames for n in names},
    )
    axes.set(xlabel="instances in the frame", ylabel="share of frames")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _sizes(summary: Summary, names: list[str], axes: Axes) -> None:
    found = [summary["instances"][name] for name in names]
    _curves(
        axes,
        {
            n: numbers(f["by_size"]).cumsum()[:-1] / f["count"]
            for n, f in zip(names, found, strict=True)
        },
    )
    edges = found[0]["size_edges"][1:]
    axes.set_xticks(range(len(edges)), map(str, edges))
    axes.axvline(edges.index(120), color=INK, linewidth=0.8, linestyle=":")
    axes.set(xlabel="points in an instance", ylabel="share of instances with fewer", ylim=(0, 1.03))
