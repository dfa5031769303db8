"""examples/labelling/Makefile, on a tiny map."""

import csv
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, run, shell

import lidartools

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
MAKE = f"make -f {ROOT}/examples/labelling/Makefile PYTHON={sys.executable} DATA=map.h5 COUNT=10"


@pytest.fixture(autouse=True)
def road_and_wall():
    along, across = np.divmod(np.arange(400), 20)
    road = np.column_stack([along, across, 0 * along])
    xyz = np.vstack([road, road[:, [0, 2, 1]] + [0, 30, 0]]) / 2
    lidartools.from_arrays(xyz, label=np.repeat([40, 50], 400), label_set="semantickitti").save(
        "map.h5"
    )


def quality():
    assert Path("results/quality.png").stat().st_size
    with Path("results/quality.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_rounds_with_the_truth():
    shell(f"{MAKE} ROUNDS=1 METHODS=active results/quality.png")
    (row,) = quality()
    assert row["answers"] == "10" and float(row["accuracy"]) > 0.9

    further = shell(f"{MAKE} ROUNDS=3 METHODS=active --dry-run").stdout
    earlier = "--answers results/active/round1.csv --answers results/active/round2.csv"
    assert f"{earlier} -o results/active/round3.csv" in further
    assert f"{earlier} --answers results/active/round3.csv -o results/labelled.h5" in further
    assert "-o results/active/round1.csv" not in further


def test_a_persons_answers_are_measured_by_checks_and_are_never_lost():
    Path("results/answers").mkdir(parents=True)
    for seed, name in enumerate(["check", "answers/round1"]):
        run("ask", "map.h5", "--count", 10, "--seed", seed, "--truth", "-o", f"results/{name}.csv")
        Path("results", f"{Path(name).name}.html").touch()
    checks = Path("results/check.csv")
    checks.write_text(checks.read_text().replace(",road\n", ",car\n", 2))
    answers = Path("results/answers/round1.csv").read_text()

    shell(f"{MAKE} WHO=person ROUNDS=1 results/quality.png")
    assert quality()[0]["accuracy"] == "0.8"
    shell(f"{MAKE} WHO=person clean")
    assert checks.exists() and Path("results/answers/round1.csv").read_text() == answers
