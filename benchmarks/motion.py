"""`filter` beside `voxelize`, and `register` beside KISS-ICP alone."""

import shlex

import numpy as np

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import agree, beside, heading, shell

_ALONE = """
import pathlib, numpy as np
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP
kiss = KissICP(load_config(None))
for path in sorted(pathlib.Path("drive/sequences/00/velodyne").iterdir()):
    scan = np.fromfile(path, np.float32).reshape(-1, 4)[:, :3].astype(np.float64)
    kiss.register_frame(scan, np.zeros(0))
"""


def run(inputs: Inputs) -> None:
    def seconds(line: str) -> float:
        return shell(line, inputs.scratch, rounds=2).seconds

    heading("work", "ours", "beside", "theirs", "ratio")
    scans = shlex.quote(str(inputs.linked(inputs.scans, ["00"], 200)))
    voxelize = seconds(f"lidartools voxelize {scans} > /dev/null")
    for tests in (
        "--range 2,60",
        "--outside -2,2,-1,1,-2,1 --where 'label!=car and intensity>0.1'",
    ):
        ours = seconds(f"lidartools filter {scans} {tests} > /dev/null")
        beside(f"`filter {tests}`, 200 scans", ours, "`voxelize`", voxelize)

    drive = lidartools.simulate(kinds="urban", frames=60, interval=0.1)
    drive.save(inputs.scratch / "drive", to="semantickitti")
    ours = seconds("lidartools register drive --replace -o posed.h5")
    alone = seconds(f"python -c {shlex.quote(_ALONE)}")
    true = np.linalg.solve(drive[0]["pose"], drive[-1]["pose"])[:3, 3]
    found = lidartools.open(inputs.scratch / "posed.h5")[-1]["pose"][:3, 3]
    agree(np.linalg.norm(found - true) < 0.015 * np.linalg.norm(true), "the last pose")
    beside("`register`, 60 simulated scans", ours, "KISS-ICP alone", alone, floor=True)
