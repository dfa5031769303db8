"""The share of a frame's time that holds Python's lock, which caps the gain from threads.

A frame of a few points costs all the Python and none of the kernels, so it bounds that share.
"""

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import duration, heading, row, shell

FRAMES = 4071
LINES = ("describe .", "evaluate . .", "evaluate . . --by range")


def write_tiny(inputs: Inputs) -> None:
    """The dataset `tiny` in the scratch folder: one frame of a few points."""
    scan = lidartools.open(inputs.predicted)[0]
    few = {name: scan[name][::8000] for name in ("xyz", "instance")}
    ids = scan["raw_label"][::8000]
    tiny = lidartools.from_arrays(
        **few, label=ids, prediction=ids, sensor="hdl64e", label_set="semantickitti"
    )
    tiny.save(inputs.scratch / "tiny", to="semantickitti")


def run(inputs: Inputs) -> None:
    write_tiny(inputs)

    def seconds(source: str, frames: int) -> list[float]:
        root = inputs.linked(inputs.scratch / source, ["08"], frames)
        return [shell(f"lidartools {line} -j 1", root, 2).seconds for line in LINES]

    heading(
        "on one thread", "start-up", "a frame", "of which Python, at most", "so threads gain up to"
    )
    cases = seconds("predicted", 2), seconds("predicted", FRAMES), seconds("tiny", FRAMES)
    for line, start, full, python in zip(LINES, *cases, strict=True):
        share = (python - start) / (full - start)
        name = f"`{line.replace(' .', '')}`"
        row(
            name,
            duration(start),
            duration((full - start) / FRAMES),
            f"{share:.0%}",
            f"{1 / share:.0f}x",
        )
