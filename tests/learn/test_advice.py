"""What `split` and `project-range` advise works when it is followed."""

import re
from pathlib import Path

import pytest
from support import error, run, write_frame


def write_tile(name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("x,y,z,label\n0,0,0,1\n1,0,0,2\n")


@pytest.mark.parametrize("options", [(), ("--within",), ("--within", "--gap", 0)])
def test_one_tile_is_told_to_become_several(options):
    write_tile("tiles/a.csv")
    message = error("split", "tiles", *options, "-o", "lists")
    assert "single frame" in message and "--within" not in message and "scenes" not in message
    write_tile("tiles/b.csv")
    run("split", "tiles", "-o", "lists")


@pytest.mark.parametrize(
    "stated", [(), ("--within",), ("--within", "--test", 0.95), ("--test-scenes", "00*")]
)
@pytest.mark.parametrize("posed", [True, False])
def test_one_scene_is_told_how_to_divide_it(drives, stated, posed):
    for frame in range(4):
        write_frame("data", [10, 40], frame=frame)
    source = (drives, "--scenes", "00*") if posed else ("data",)
    message = error("split", *source, *stated, "-o", "lists")
    advised = re.search(r"give (--within( --\w+ [\d.]*\d)*)", message)[1].split()
    kept = () if "in place of" in message else stated
    run("split", *source, *kept, *advised, "-o", "lists")
    assert "whole scenes" not in message


def test_tiles_are_told_to_leave_out_within():
    write_tile("tiles/a.csv")
    write_tile("tiles/b.csv")
    assert "leave out --within" in error("split", "tiles", "--within", "-o", "lists")
    assert "not all" in error("split", "tiles", "--test-scenes", "*", "-o", "lists")
    run("split", "tiles", "--test-scenes", "a*", "-o", "lists")


@pytest.mark.parametrize(
    ("stated", "words", "followed"),
    [
        ("--residuals 1 --rows ring", "--rows uniform", "--residuals 1 --rows uniform"),
        ("--rows beams --height 7", "--rows uniform", "--rows uniform --height 7"),
        ("--fov-up -30", "--fov-up 3 --fov-down -25", "--fov-up 3 --fov-down -25"),
    ],
)
def test_range_images(drives, stated, words, followed):
    project = "project-range", drives, "--frames", 1, "-o", "out.h5"
    assert words in error(*project, *stated.split(), status=2)
    run(*project, *followed.split())


def test_a_cloud_file_is_led_to_a_range_image():
    write_tile("a.csv")
    project = ["project-range", "a.csv", "-o", "out.h5"]
    assert "--sensor" in error(*project, status=2)
    project += ["--sensor", "vlp16"]
    assert "--origin" in error(*project)
    project += ["--origin", "0,0,1"]
    assert "Leave out --residuals" in error(*project, "--residuals", 1)
    run(*project)
