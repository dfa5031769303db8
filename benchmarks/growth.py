"""Time and memory as the numbers of frames and scenes grow."""

from benchmarks.data import Inputs
from benchmarks.measure import duration, heading, row, shell

#: Scenes, frames in each, and how many of the lines to run: the pipeline takes minutes.
SIZES = ((100, 40, 3), (100, 120, 2), (100, 400, 2), (1000, 40, 3))
LINES = {
    "`describe`": "lidartools describe .",
    "`evaluate --by scene`": "lidartools evaluate . . --by scene",
    "`convert | voxelize | describe | distance`": (
        "lidartools convert . | lidartools voxelize | lidartools describe | lidartools distance"
    ),
}


def run(inputs: Inputs) -> None:
    heading("scenes", "frames", *LINES)
    for scenes, frames, lines in SIZES:
        root = inputs.linked(
            inputs.predicted, (f"{number:04d}" for number in range(scenes)), frames
        )
        runs = (shell(line, root) for line in list(LINES.values())[:lines])
        cells = (f"{duration(run.seconds)}, {run.megabytes:,.0f} MB" for run in runs)
        row(f"{scenes:,}", f"{scenes * frames:,}", *cells, *[""] * (len(LINES) - lines))
