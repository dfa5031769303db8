"""A label set's colours, as a legend."""

from matplotlib.axes import Axes

from lidartools.core.tally import Summary
from lidartools.render.figures.panel import Panel, color_legend


def figures(summary: Summary) -> list[Panel]:
    colors = {name: entry["color"] for name, entry in summary.get("classes", {}).items()}

    def draw(axes: Axes) -> None:
        color_legend(axes, colors, loc="upper left", ncols=3)
        axes.set_axis_off()

    height = 0.6 + 0.08 * min(len(colors), 60)
    return [Panel("Classes", draw, height, name="classes")] if colors else []
