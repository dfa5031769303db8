"""What measuring a sensor costs: for one scan, and in the commands that do it."""

import shlex

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import duration, heading, race, row, shell
from lidartools.core.labels import NO_LABELS
from lidartools.core.scene import Provenance, Scene
from lidartools.ops.sensor.layout import layout_of
from lidartools.ops.sensor.profile import profile_of
from lidartools.ops.sensor.returns import Returns
from lidartools.run.threads import keep_freed_memory

_SCENE = Scene("scans", Provenance("scans", "arrays", NO_LABELS, {}), scan=True)


def run(inputs: Inputs) -> None:
    keep_freed_memory()
    frames = lidartools.open(inputs.scans)
    scans = [frames.read(index, "xyz", "intensity") for index in range(len(frames))]
    layout, profile = race(
        (lambda scan: layout_of(Returns(_SCENE, scan)), scans),
        (lambda scan: profile_of(Returns(_SCENE, scan)), scans),
        rounds=3,
    )
    heading("work", "time")
    row("the beams of one scan (three for each source)", duration(layout))
    row("the profile of one scan (up to 32 for each source)", duration(profile))
    drive = shlex.quote(str(inputs.linked(inputs.scans, ["00", "01"], 500)))
    for command in ("describe", "distance --by geometry"):
        seconds = shell(f"lidartools {command} {drive}", inputs.scratch, rounds=2).seconds
        row(f"`{command}`, 1,000 scans", duration(seconds))
