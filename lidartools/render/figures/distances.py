"""Figures of distances, after Gao et al.'s Figs. 7 and 8."""

from functools import partial
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.ops.distance.geometry import DIFFERS
from lidartools.render.figures.panel import (
    EDGED,
    INK,
    SERIES,
    Panel,
    name_ticks,
    numbers,
    rows_height,
    short,
)
from lidartools.render.results.distances import TITLES, by_z_score, known, leading, spreads

_MOST_BOXES = 16
_MOST_PAIRS = 6
#: By the first word of a box's name. Those between sources have a third colour.
_BOX_COLORS = {"noise:": "#d5d8dc", "within": SERIES[5]}


def figures(summary: Summary) -> list[Panel]:
    keys = known(summary)
    panels = [Panel(TITLES[key], partial(_matrix, summary, summary[key]), 4.6) for key in keys]
    for key in (leading(summary), "dynamic_distance"):
        if boxes := spreads(summary, key):
            kept = dict([*boxes.items()][: _MOST_BOXES - 1] + [*boxes.items()][-1:])
            title = f"{TITLES[key]}: spread"
            panels.append(Panel(title, partial(_boxes, kept), max(2.4, 1.2 + 0.3 * len(kept))))
    if summary["class_extremes"] and (varying := by_z_score(summary)):
        height = rows_height(len(varying))
        panels.append(
            Panel(
                "Each class's largest z-score, and the points behind it",
                partial(_classes, summary),
                height,
                True,
            )
        )
    return panels


def geometry_figures(summary: Summary) -> list[Panel]:
    panels = [Panel("Distance by geometry", partial(_matrix, summary, summary["distance"]), 4.6)]
    if pairs := summary["between_sources"][:_MOST_PAIRS]:
        panels.append(Panel("What differs between sources", partial(_aspects, pairs), 4.6))
    return panels


def _aspects(pairs: list[Summary], axes: Axes) -> None:
    thickness = 0.8 / len(pairs)
    for number, (pair, color) in enumerate(zip(pairs, SERIES, strict=False)):
        sizes = list(pair["aspects"].values())
        bars = axes.barh(
            np.arange(len(sizes)) - 0.4 + (number + 0.5) * thickness,
            [size or 0 for size in sizes],
            thickness,
            color=color,
            label=" to ".join(map(short, pair["sources"])),
        )
        labels = ["unknown" if size is None else f"{size:.2f}" for size in sizes]
        axes.bar_label(bars, labels, padding=3, fontsize=7)
    axes.axvline(DIFFERS, color=INK, linewidth=0.8, linestyle=":")
    name_ticks(axes, "y", list(pairs[0]["aspects"]))
    axes.margins(x=0.15)
    axes.set_xlabel("difference (an aspect differs from the dotted line on)")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), fontsize=7)


def _matrix(summary: Summary, matrix: list[list[float | None]], axes: Axes) -> None:
    image = axes.imshow(numbers(matrix), cmap="Blues", vmin=0, interpolation="nearest")
    image.set_cmap(image.get_cmap().with_extremes(bad="#d9d2c5"))
    axes.figure.colorbar(image, ax=axes, shrink=0.75)
    blocks = [(source, len(list(run))) for source, run in groupby(summary["scene_sources"])]
    names = summary["scenes"]
    if 1 < len(blocks) <= _MOST_BOXES and not summary["group"]:
        ends = np.cumsum([size for _, size in blocks])
        for end in ends[:-1]:
            axes.axhline(end - 0.5, color=INK, linewidth=0.8)
            axes.axvline(end - 0.5, color=INK, linewidth=0.8)
        middles = [end - size / 2 - 0.5 for end, (_, size) in zip(ends, blocks, strict=True)]
        axes.set_xticks(
            middles,
            [short(source) for source, _ in blocks],
            rotation=45,
            ha="right",
            rotation_mode="anchor",
            fontsize=8,
        )
        names = [
            name.removeprefix(f"{source}/")
            for name, source in zip(names, summary["scene_sources"], strict=True)
        ]
    else:
        name_ticks(axes, "x", names, 32)
    name_ticks(axes, "y", names, 32)
    axes.spines[:].set_visible(True)


def _boxes(boxes: dict[str, Summary], axes: Axes) -> None:
    keys = {
        "whislo": "min",
        "q1": "q1",
        "med": "median",
        "q3": "q3",
        "whishi": "max",
        "mean": "mean",
    }
    drawn = axes.bxp(
        [{ours: spread[theirs] for ours, theirs in keys.items()} for spread in boxes.values()],
        range(len(boxes)),
        widths=0.55,
        orientation="horizontal",
        showfliers=False,
        patch_artist=True,
        medianprops={"color": INK},
    )
    for name, box in zip(boxes, drawn["boxes"], strict=True):
        box.set_facecolor(_BOX_COLORS.get(name.partition(" ")[0], SERIES[4]))
    name_ticks(axes, "y", list(boxes))
    axes.set_xlim(left=0)
    axes.set_xlabel("distance (least, quartiles, greatest)")
    axes.grid(axis="x")


def _classes(summary: Summary, axes: Axes) -> None:
    ranked = by_z_score(summary)[:48]
    bars = axes.barh(
        range(len(ranked)),
        [abs(found["largest_z"]) for _, found in ranked],
        color=[summary["colors"].get(name, INK) for name, _ in ranked],
        **EDGED,
    )
    labels = [f"{found['points_there']:,} in {short(found['in_scene'])}" for _, found in ranked]
    axes.bar_label(bars, labels, padding=3, fontsize=7)
    name_ticks(axes, "y", [name for name, _ in ranked])
    axes.margins(x=0.25)
    axes.set_xlabel("size of the z-score")
