"""Figures of scores."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from lidartools.core.errors import plural
from lidartools.core.tally import Summary
from lidartools.ops.summaries import ratio
from lidartools.render.figures.panel import (
    EDGED,
    INK,
    MOST_NAMES,
    Panel,
    name_ticks,
    numbers,
    rows_height,
)
from lidartools.render.results.breakdowns import breakdowns, ranked_frames, shared_means
from lidartools.render.results.scores import NAMES
from lidartools.render.table import show


def figures(summary: Summary) -> list[Panel]:
    if summary["miou"] is None:
        return []
    tall = rows_height(len(summary["classes"])) + 0.5
    panels = [
        Panel(f"IoU, with support (mIoU {summary['miou']:.3f})", partial(_iou, summary), tall),
        Panel("Where each true class goes", partial(_confusion, summary), tall),
    ]
    panels += [
        Panel(f"By {title}", partial(_parts, title, parts))
        for title, parts in breakdowns(summary).items()
    ]
    if "by_frame" in summary:
        panels.append(Panel("Frames, from the worst", partial(_frames, summary["by_frame"])))
    if "panoptic" in summary:
        panels.append(
            Panel(
                f"Panoptic quality (PQ {show(summary['panoptic']['pq'], 'score')})",
                partial(_panoptic, summary),
                tall,
            )
        )
    if "against" in summary:
        panels.append(Panel("IoU less the other model's", partial(_against, summary), tall))
    return panels


def _class_bars(
    summary: Summary, axes: Axes, values: Summary, intervals: Summary | None = None
) -> None:
    rows = range(len(values))
    axes.barh(
        rows,
        np.nan_to_num(numbers(values.values())),
        0.72,
        color=list(summary["colors"].values()),
        **EDGED,
    )
    if intervals:
        low, high = numbers(pair or (None, None) for pair in intervals.values()).T
        axes.hlines(rows, low, high, INK, linewidth=1.2)
    name_ticks(axes, "y", summary["classes"])
    axes.grid(axis="x")


def _iou(summary: Summary, axes: Axes) -> None:
    intervals = summary.get("ci", {}).get("iou")
    _class_bars(summary, axes, summary["iou"], intervals)
    if len(summary["classes"]) <= MOST_NAMES:
        for row, support in enumerate(summary["support"].values()):
            axes.text(
                1.2, row, f"{support:,}", ha="right", va="center", fontsize=7, color="#555555"
            )
    axes.set(
        xlim=(0, 1.2),
        xticks=np.linspace(0, 1, 6),
        xlabel="IoU, with 95% intervals" if intervals else "IoU",
    )


def _confusion(summary: Summary, axes: Axes) -> None:
    counts = np.roll(numbers(summary["confusion"])[1:], -1, axis=1)
    names = [*summary["classes"], "(ignored)"] if counts[:, -1].any() else summary["classes"]
    shares = ratio(counts, counts.sum(axis=1, keepdims=True))[:, : len(names)]
    image = axes.imshow(
        shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest"
    )
    image.set_cmap(image.get_cmap().with_extremes(bad="#d9d2c5"))
    axes.figure.colorbar(image, ax=axes, shrink=0.75, label="share of the true class")
    name_ticks(axes, "x", names)
    name_ticks(axes, "y", summary["classes"])
    axes.set(xlabel="predicted", ylabel="truth")


def _parts(title: str, parts: dict[str, Summary], axes: Axes) -> None:
    line = "" if title == "scene" else "-"
    size = 5 if len(parts) < 60 else 2
    for key, marker in (("accuracy", "o"), ("fwiou", "^")):
        values = numbers(part[key] for part in parts.values())
        axes.plot(values, marker + line, markersize=size, label=NAMES[key])
    shared, means = shared_means(parts)
    if shared:
        label = f"mIoU of the {plural(len(shared), 'class')} in all"
        axes.plot(numbers(means), "s" + line, markersize=size, label=label)
    name_ticks(axes, "x", list(parts), 24)
    axes.set(xlabel=title, ylim=(0, 1.03))
    axes.grid(axis="y")
    axes.legend()


def _frames(frames: list[Summary], axes: Axes) -> None:
    rank, ranked = ranked_frames(frames)
    for key in dict.fromkeys(["accuracy", rank]):
        values = numbers(frame[key] for frame in ranked)
        axes.plot(
            range(1, len(frames) + 1),
            values,
            ".",
            markersize=7 if len(frames) < 100 else 2,
            label=NAMES[key],
        )
    axes.set(xlabel=f"rank by {NAMES[rank]}", ylim=(0, 1.03))
    axes.grid(axis="y")
    axes.legend()


def _panoptic(summary: Summary, axes: Axes) -> None:
    _class_bars(summary, axes, summary["panoptic"]["class_pq"])
    for kind, marker in (("sq", "o"), ("rq", "x")):
        values = numbers(summary["panoptic"][f"class_{kind}"].values())
        axes.plot(
            values,
            range(len(values)),
            marker,
            color=INK,
            fillstyle="none",
            markersize=4,
            label=kind.upper(),
        )
    axes.set(xlim=(0, 1.02), xlabel="PQ")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2)


def _against(summary: Summary, axes: Axes) -> None:
    against = summary["against"]
    _class_bars(summary, axes, against["difference"]["iou"], against["ci"]["iou"])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlabel("difference in IoU")
