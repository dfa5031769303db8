import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, shell, write_frame, write_predictions
from writers import write_text

EXAMPLES = ROOT / "examples"


def test_the_survey_builds_in_parallel_from_a_copy_and_terrain_is_a_choice():
    shutil.copytree(EXAMPLES / "survey", "copy")
    for scene, ids in (("00", [10, 40, 72, 72]), ("01", [30, 70, 70, 50])):
        write_frame("my kitti", ids, scene=scene)
    write_frame("poss", [4 | 1 << 16, 7, 22, 14])
    write_text("s3d/a_intensity_rgb.txt", *[[1, 2, 3]] * 4, xyz=np.eye(3))
    Path("s3d/a_intensity_rgb.labels").write_text("1\n2\n6\n")
    make = "make -s -j3 -C copy KITTI='../my kitti'"
    printed = shell(f"{make} POSS=../poss SEMANTIC3D=../s3d").stdout
    assert all(
        words in printed
        for words in ("2505M", "8.29", "1921M", "are not the dataset", "reconstruction")
    )
    assert all(
        Path("copy/terrain-ignore", name).exists()
        for name in ("report.html", "distances.png", "semantic3d.png")
    )
    shell(f"{make} TERRAIN=vegetation terrain-vegetation/tables.txt")
    for choice, name, ground, vegetation in (
        ("ignore", "semantickitti", 1, 2),
        ("vegetation", "semantickitti", 1, 4),
        ("ignore", "semantic3d", 2, 0),
    ):
        counts = json.loads(Path(f"copy/terrain-{choice}/{name}.json").read_text())["total"][
            "class_points"
        ]
        assert (counts["ground"], counts["vegetation"]) == (ground, vegetation)


def test_the_demo_ends_at_a_report_of_the_whole_product():
    printed = shell(f"make -j2 -f {EXAMPLES}/demo/Makefile").stdout
    assert "report.html" in printed and len(printed.splitlines()) < 15
    page = Path("report.html").read_text()
    for words in ("What the data holds", "How alike", "a forest", "400 answers", "may be wrong"):
        assert words in page
    assert Path("questions.html").exists() and Path("suspects.html").exists()


def test_the_tour_runs():
    assert "width 1024: mIoU 0.9" in shell(f"{sys.executable} {EXAMPLES}/python/tour.py").stdout
    assert Path("report.html").exists()


def test_a_data_loader_feeds_a_network_whose_predictions_become_a_submission():
    pytest.importorskip("torch")
    printed = shell(f"{sys.executable} {EXAMPLES}/python/torch_loader.py").stdout
    assert float(printed.partition("\naccuracy")[2].split()[0]) > 0.5
    assert "sequences/03/predictions/000003.label" in zipfile.ZipFile("submission.zip").namelist()


#: Runs each job at once, as sbatch would have it run.
SBATCH = """#!/usr/bin/env bash
tasks=0
while [[ $1 == --* ]]; do
  [[ $1 == --array=* ]] && tasks=${1#*=}
  shift
done
script=$(cat)
for task in ${tasks//,/ }; do
  SLURM_ARRAY_TASK_ID=$task bash -c "$script" job "${@:2}" >/dev/null || exit
done
echo 1
"""


def test_the_slurm_example_redoes_what_is_missing_or_out_of_date():
    Path("sbatch").write_text(SBATCH)
    Path("sbatch").chmod(0o755)
    for frame in range(2):
        write_frame("data", [10, 40], frame=frame)
        write_predictions("my run", [10, 40], frame=frame)
    line = f"PATH=$PWD:$PATH {EXAMPLES}/slurm/submit.sh 'my run/s.json' evaluate data 'my run'"

    def submit():
        said = shell(f"SHARDS=2 {line}").stderr
        return said.split()[1], json.loads(Path("my run/s.json").read_text())["accuracy"]

    assert submit() == ("2", 1)
    next(Path("my run").glob("*.parts/*/1.h5")).unlink()
    assert submit() == ("1", 1)
    write_predictions("my run", [10, 10], frame=1)
    assert submit() == ("2", 0.75)
    assert "Set SHARDS to 1000 or fewer" in shell(f"SHARDS=5000 {line}", 2).stderr
