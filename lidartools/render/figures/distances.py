"""Figures of distances, after Gao et al.'s Figs. 7 and 8."""

from functools import partial
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.ops.distance.geometry import DIFFERS
from lidartools.ops.distance.shape import Matrix
from lidartools.render.figures.panel import (
    EDGED,
    INK,
    SERIES,
    Panel,
    name_ticks,
    numbers,
    rows_height,
    short_names,
)
from lidartools.render.results.distance_tables import LIKENESS, TITLES, by_z_score, known, spreads

_MOST_BOXES = 16
_MOST_PAIRS = 6
_LONGEST_BESIDE_A_BAR = 10
#: By the first word of a box's name. Those between sources have a third colour.
_BOX_COLORS = {"noise:": "#d5d8dc", "within": SERIES[5]}
_HATCHES = ("", "////", "....", "xxxx", "||||", "----")
_SPREAD_NAMES = {
    LIKENESS: "spread",
    "distance": "distance-spread",
    "dynamic_distance": "dynamic-distance-spread",
}


def figures(summary: Summary) -> list[Panel]:
    panels = [
        _matrix_panel(TITLES[key], key.replace("_", "-"), summary, summary[key])
        for key in known(summary)
    ]
    for key, name in _SPREAD_NAMES.items():
        if boxes := spreads(summary, key):
            kept = dict([*boxes.items()][: _MOST_BOXES - 1] + [*boxes.items()][-1:])
            draw, height = partial(_boxes, TITLES[key], kept), max(2.0, 1.2 + 0.3 * len(kept))
            panels.append(Panel(f"{TITLES[key]}: spread", draw, height, name=name))
    if summary["class_extremes"] and (varying := by_z_score(summary)):
        draw, height = partial(_classes, summary), rows_height(len(varying))
        wide = max(map(len, summary["scenes"])) > _LONGEST_BESIDE_A_BAR
        panels.append(Panel("Each class's largest z-score", draw, height, wide, name="z-scores"))
    return panels


def geometry_figures(summary: Summary) -> list[Panel]:
    panels = [_matrix_panel("Distance by geometry", "distance", summary, summary["distance"])]
    if pairs := summary["between_sources"][:_MOST_PAIRS]:
        draw, height = partial(_aspects, pairs), 2.2 + 0.5 * len(pairs)
        panels.append(Panel("What differs between sources", draw, height, name="aspects"))
    return panels


def _matrix_panel(title: str, name: str, summary: Summary, matrix: Matrix) -> Panel:
    return Panel(title, partial(_matrix, title, summary, matrix), 3.9, name=name)


def _in_a_label(title: str) -> str:
    """Without its capital, unless that is a person's name."""
    return title if title == TITLES[LIKENESS] else title.lower()


def _aspects(pairs: list[Summary], axes: Axes) -> None:
    thickness = 0.8 / len(pairs)
    called = short_names(name for pair in pairs for name in pair["sources"])
    for number, (pair, color) in enumerate(zip(pairs, SERIES, strict=False)):
        sizes = list(pair["aspects"].values())
        bars = axes.barh(
            np.arange(len(sizes)) - 0.4 + (number + 0.5) * thickness,
            [size or 0 for size in sizes],
            thickness,
            color=color,
            hatch=_HATCHES[number],
            edgecolor="white",
            linewidth=0,
        )
        labels = ["unknown" if size is None else f"{size:.2f}" for size in sizes]
        axes.bar_label(bars, labels, padding=3, fontsize="x-small")
    axes.axvline(DIFFERS, color=INK, linewidth=0.8, linestyle=":")
    name_ticks(axes, "y", list(pairs[0]["aspects"]))
    axes.margins(x=0.15)
    axes.set_xlabel("difference (dotted: where it starts to count)")
    labels = [" to ".join(called[name] for name in pair["sources"]) for pair in pairs]
    axes.figure.legend([bars[0] for bars in axes.containers], labels, loc="outside lower center")


def _matrix(title: str, summary: Summary, matrix: Matrix, axes: Axes) -> None:
    image = axes.imshow(
        numbers(matrix), cmap="Blues", vmin=0, interpolation="nearest", aspect="auto"
    )
    image.set_cmap(image.get_cmap().with_extremes(bad="#d9d2c5"))
    axes.figure.colorbar(image, ax=axes, pad=0.02, label=_in_a_label(title))
    blocks = [(source, len(list(run))) for source, run in groupby(summary["scene_sources"])]
    names = summary["scenes"]
    if 1 < len(blocks) <= min(_MOST_BOXES, len(names) - 1) and not summary["group"]:
        called = short_names(summary["scene_sources"])
        ends = np.cumsum([size for _, size in blocks])
        for end in ends[:-1]:
            axes.axhline(end - 0.5, color=INK, linewidth=0.8)
            axes.axvline(end - 0.5, color=INK, linewidth=0.8)
        middles = [end - size / 2 - 0.5 for end, (_, size) in zip(ends, blocks, strict=True)]
        axes.set_xticks(
            middles,
            [called[source] for source, _ in blocks],
            rotation=45,
            ha="right",
            rotation_mode="anchor",
            fontsize="small",
        )
        names = [
            name.removeprefix(f"{source}/")
            for name, source in zip(names, summary["scene_sources"], strict=True)
        ]
    else:
        name_ticks(axes, "x", names, 32)
    name_ticks(axes, "y", names, 32)
    axes.spines[:].set_visible(True)


def _boxes(title: str, boxes: dict[str, Summary], axes: Axes) -> None:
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
    axes.set_xlabel(f"{_in_a_label(title)}\n(least, quartiles, greatest)")
    axes.grid(axis="x")


def _classes(summary: Summary, axes: Axes) -> None:
    ranked = by_z_score(summary)[:48]
    bars = axes.barh(
        range(len(ranked)),
        [abs(found["largest_z"]) for _, found in ranked],
        color=[summary["colors"].get(name, INK) for name, _ in ranked],
        **EDGED,
    )
    called = short_names(summary["scenes"])
    labels = [
        f"{found['points_there']:,} in {called.get(found['in_scene'], '')}" for _, found in ranked
    ]
    axes.bar_label(bars, labels, padding=3, fontsize="x-small")
    name_ticks(axes, "y", [name for name, _ in ranked])
    axes.margins(x=0.45)
    axes.set_xlabel("largest z-score, and the points behind it")
