"""A description's figures, after Gao et al.'s Figs. 2, 5, 6 and 16."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lidartools.core.tally import Summary
from lidartools.render.figures.panel import (
    EDGED,
    INK,
    Panel,
    color_legend,
    name_ticks,
    numbers,
    rows_height,
    short,
)
from lidartools.render.results.description import is_labelled

_MOST_CURVES = 6


def figures(summary: Summary) -> list[Panel]:
    total = summary["total"]
    if not is_labelled(total):
        return []
    tall = rows_height(len(summary["classes"]))
    labelled = {name: scene for name, scene in summary["scenes"].items() if scene["descriptor"]}
    panels = [
        Panel("Class shares", partial(_shares, summary), tall),
        Panel("What holds each class", partial(_coverage, summary), tall),
    ]
    if len(labelled) > 1:
        height = max(rows_height(len(labelled)), rows_height(min(len(summary["classes"]), 20)))
        panels.append(Panel("Scene descriptors", partial(_scenes, summary, labelled), height, True))
    if total["range"] and len(total["range"]["edges"]) > 1:
        panels.append(Panel("Labelled data within each range", partial(_ranges, total["range"])))
    if summary["instances"]:
        commonest = sorted(
            summary["instances"], key=lambda name: -summary["instances"][name]["count"]
        )
        names = commonest[:_MOST_CURVES]
        panels.append(Panel("Instances in a frame", partial(_in_frame, summary, names)))
        panels.append(Panel("Points in an instance", partial(_sizes, summary, names)))
        if len(labelled) > 1 and any((total["instances_per_frame"] or {}).values()):
            draw = partial(_dynamic, summary, labelled)
            panels.append(
                Panel("Instances per frame, by scene", draw, min(rows_height(len(labelled)), 5))
            )
    return panels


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
    name_ticks(axes, "y", summary["classes"])
    axes.grid(axis="x")
    labels = [f"by voxel ({summary['voxel_size']:g} m)", "by point"]
    axes.legend([bars, dots], labels, loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2)


def _coverage(summary: Summary, axes: Axes) -> None:
    coverage = summary["coverage"].values()
    for key, marker in (("frames", "o"), ("scenes", "s"), ("objects", "x")):
        counts = numbers(found[key] or None for found in coverage)
        axes.plot(counts, range(len(counts)), marker, markersize=5, fillstyle="none", label=key)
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
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=4)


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
    for kind, marker in (("point", "o"), ("voxel", "s")):
        if shares := ranges[f"cumulative_{kind}_share"]:
            axes.plot(ranges["edges"], [0, *shares[:-1]], marker=marker, label=f"{kind}s")
    axes.set(xlabel="range (m)", ylabel="cumulative share", ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    axes.legend(loc="lower right")


def _curves(summary: Summary, axes: Axes, curves: dict[str, np.ndarray]) -> None:
    lines = [
        axes.plot(
            values,
            marker=marker,
            markersize=4,
            markeredgecolor=INK,
            markeredgewidth=0.4,
            color=summary["colors"][name],
        )[0]
        for (name, values), marker in zip(curves.items(), "osD^vP", strict=False)
    ]
    axes.legend(lines, list(map(short, curves)))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")


def _in_frame(summary: Summary, names: list[str], axes: Axes) -> None:
    frames = summary["total"]["instance_frames"]
    _curves(
        summary,
        axes,
        {n: numbers(summary["instances"][n]["frames_by_count"]) / frames for n in names},
    )
    axes.set(xlabel="instances in the frame", ylabel="share of frames")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _sizes(summary: Summary, names: list[str], axes: Axes) -> None:
    found = [summary["instances"][name] for name in names]
    _curves(
        summary,
        axes,
        {
            n: numbers(f["by_size"]).cumsum()[:-1] / f["count"]
            for n, f in zip(names, found, strict=True)
        },
    )
    edges = found[0]["size_edges"][1:]
    axes.set_xticks(range(len(edges)), map(str, edges))
    axes.axvline(edges.index(120), color=INK, linewidth=0.8, linestyle=":")
    axes.set(xlabel="points", ylabel="share of instances with fewer", ylim=(0, 1.03))
