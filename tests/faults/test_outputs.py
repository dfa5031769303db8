"""An output is what was asked for, and replaces nothing that should stay."""

import os
import shutil
import sys
from pathlib import Path

import laspy
import numpy as np
import pytest
from support import IDENTITY, error, result, run, shell, write_frame
from writers import table, write_las, write_ply

import lidartools
from lidartools.store import atomic


@pytest.fixture
def dataset():
    for scene in ("00", "08"):
        for frame in range(3):
            folder = write_frame("data", [10, 40, 40 + 10 * (frame % 2)], scene=scene, frame=frame)
        (folder / "poses.txt").write_text("".join(f"1 0 0 {x} 0 1 0 0 0 0 1 0\n" for x in range(3)))
        (folder / "times.txt").write_text("0\n0.1\n0.2\n")
        (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    return "data"


def contents(folder):
    files = [p for p in Path(folder).rglob("*") if p.is_file() and not p.name.startswith(".")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize("format", ["semantickitti", "ply", "csv"])
@pytest.mark.parametrize("order", [(2, 0, 1, 3, 1), tuple(range(8))])
def test_shards_add_up_to_the_whole_export(dataset, format, order):
    run("convert", dataset, "--to", format, "-o", "whole")
    for index in order:
        run("convert", dataset, "--shard", f"{index}/{max(order) + 1}", "--to", format, "-o", "out")
    assert contents("out") == contents("whole")
    run("convert", dataset, "--scenes", "08", "--to", format, "-o", "out")
    assert len(lidartools.open("out")) == 3


def test_shards_that_run_at_once_add_up_or_are_refused(dataset):
    run("convert", dataset, "--to", "semantickitti", "-o", "whole")
    convert = "lidartools convert data --shard $i/4"
    shell(f"for i in 0 1 2 3; do {convert} --to semantickitti -o out & done; wait")
    assert contents("out") == contents("whole")
    refusals = shell(f"for i in 0 1 2 3; do {convert} -o out.h5 & done; wait").stderr
    assert refusals.count("would replace") == 3
    assert not list(Path().glob(f"*{atomic.SUFFIX}"))


def test_a_shard_never_replaces_another_export(dataset):
    export = "convert", dataset, "--to", "semantickitti", "-o"
    run(*export, "out", "--shard", "0/2")
    assert "another export" in error(
        *export, "out", "--shard", "1/2", "--labels", "common", status=2
    )
    run(*export, "out", "--shard", "0/2", "--labels", "common")
    run(*export, "whole")
    assert "another export" in error(*export, "whole", "--shard", "0/2", status=2)


def test_shards_that_number_their_own_scenes_are_refused_with_two_ways_out():
    for name in "ab":
        write_ply(f"tiles/{name}.ply", table(label=[1, 2, 3]))
    export = "convert", "tiles", "--to", "semantickitti"
    run(*export, "--shard", "0/2", "-o", "out")
    assert "cannot add up" in error(*export, "--shard", "1/2", "-o", "out", status=2)
    for index in range(2):
        run(*export, "--shard", f"{index}/2", "-o", f"out-{index}")
        run("convert", "tiles", "--shard", f"{index}/2", "-o", f"{index}.h5")
    shell("lidartools merge 0.h5 1.h5 | lidartools convert --to semantickitti -o out")
    assert len(lidartools.open("out")) == 2


@pytest.mark.parametrize(
    ("command", "ending"),
    [("convert", "h5"), ("convert", "laz"), ("convert", "csv"), ("describe", "h5")],
)
def test_one_file_takes_one_shard(dataset, command, ending):
    for _ in range(2):
        run(command, dataset, "--shard", "0/6", "-o", f"out.{ending}")
    before = Path(f"out.{ending}").read_bytes()
    message = error(command, dataset, "--shard", "1/6", "-o", f"out.{ending}", status=2)
    assert f"out-1.{ending}" in message
    assert Path(f"out.{ending}").read_bytes() == before
    run(command, dataset, "--shard", "1/6", "-o", f"out-1.{ending}")


@pytest.mark.parametrize("shard", [(), ("--shard", "0/2")])
def test_an_edited_file_is_never_deleted(dataset, shard):
    export = "convert", dataset, "--to", "semantickitti", "-o", "out"
    for index in range(2):
        run(*export, "--shard", f"{index}/2")
    shutil.move(shutil.copytree("out", "copy", copy_function=shutil.copyfile), "moved")
    run(*export[:-1], "moved")

    labels = Path("out/sequences/00/labels/000000.label")
    before = labels.stat()
    np.uint32([70, 70, 70]).tofile(labels)
    os.utime(labels, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "000000.label has changed" in error(*export, *shard, status=2)
    assert np.fromfile(labels, "u4").tolist() == [70, 70, 70]
    labels.rename("mine.label")
    run(*export, *shard)


def test_a_folder_whose_manifest_has_only_names_is_left_alone(dataset):
    export = "convert", dataset, "--to", "ply", "-o", "out"
    run(*export)
    Path("out/.lidartools-export").write_bytes(b"\0".join(map(os.fsencode, contents("out"))))
    assert "remove it" in error(*export, status=2)
    shutil.rmtree("out")
    run(*export)


HANG_UP = """
import os, pathlib, signal, sys, threading, time
from lidartools.cli.main import main
from lidartools.store import atomic

replace = pathlib.Path.replace
def hang_up_after(path, target):
    replace(path, target)
    if path.name == "out":
        os.kill(os.getpid(), signal.SIGHUP)
        time.sleep(0.2)
pathlib.Path.replace = hang_up_after
atomic._exchange = lambda new, old: False
threading.Thread(target=time.sleep, args=[9], daemon=True).start()
main()
"""


def test_a_hang_up_between_two_renames_leaves_a_whole_folder(dataset):
    run("convert", dataset, "--to", "ply", "-o", "out")
    Path("hang_up.py").write_text(HANG_UP)
    done = shell(f"{sys.executable} hang_up.py convert data --to ply -o out; echo $?")
    assert done.stdout == "129\n"
    assert len(lidartools.open("out")) == 6
    assert not list(Path().glob(f"*{atomic.SUFFIX}"))


def test_folders_change_places_in_one_step():
    for name in ("old", "new"):
        Path(name).mkdir()
        Path(name, name).touch()
    if not atomic._exchange(Path("new"), Path("old")):
        pytest.skip("this file system cannot exchange folders")
    assert Path("old/new").exists()
    assert Path("new/old").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("project-bev -o bev.jpg", "cannot be written as .jpg"),
        ("convert -o out.e57", "cannot be written as .e57"),
        ("convert -o out.copc.laz", "COPC"),
        ("convert --to semantickitti -o out.zip", "does not end"),
        ("convert --to ply -o out.tif", "does not end"),
        ("voxelize -o out.laz", "--as-points"),
        ("project-bev -o out.npz", "bev layer"),
        ("project-range -o out.npz", "range_image layer"),
        ("convert --compress -o out.ply", "--compress"),
        ("convert --compress -o /dev/null", "--compress"),
        ("convert --color label -o out.h5", "--color"),
        ("convert --color label --to semantickitti -o out", "--color"),
        ("sample --drop-points -o out.ply", "--drop-points"),
    ],
)
def test_no_ending_lies_and_no_option_is_ignored(arguments, words):
    write_las("tile.las", [2, 2, 6])
    assert words in error(*arguments.split(), "tile.las", status=2)
    assert [path.name for path in Path().iterdir()] == ["tile.las"]


def test_the_ways_out_of_those_refusals_work():
    write_las("tile.las", [2, 2, 6])
    for name in ("frames", "voxels-0.5", "frames.HDF5"):
        run("voxelize", "tile.las", "-o", name)
        assert result("info", name)["points"] == 3
    run("voxelize", "tile.las", "--as-points", "--size", 1000, "-o", "thin.laz")
    shell("lidartools voxelize tile.las -o /dev/stdout | lidartools convert -o all.laz")
    assert [len(laspy.read(name).points) for name in ("thin.laz", "all.laz")] == [1, 3]
    write_frame("scan", [10] * 5000)
    run("convert", "scan", "-o", "plain.npz")
    run("convert", "scan", "--compress", "-o", "small.npz")
    assert Path("small.npz").stat().st_size < Path("plain.npz").stat().st_size / 2


def test_a_sample_written_as_a_cloud_is_the_sampled_points():
    write_las("tile.las", [2, 5, 6], height=[1, 2, 3])
    run("sample", "tile.las", "--points", 2, "-o", "sample.laz")
    index = np.sort(lidartools.sample("tile.las", points=2)[0]["sample"]["index"])
    assert np.array_equal(
        laspy.read("sample.laz").points.array, laspy.read("tile.las").points.array[index]
    )


def test_the_inputs_of_every_part_of_a_pipe_are_spared():
    for name in "ab":
        write_las(f"{name}.las", [2, 2, 6])
    before = Path("b.las").read_bytes()
    both = "(lidartools convert a.las; lidartools convert b.las)"
    assert "an input" in shell(f"{both} | lidartools convert -o b.las", status=2).stderr
    assert Path("b.las").read_bytes() == before
