"""Files, pipes and redirection."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import termios
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import BIN, command, error, piped, result, run, shell, write_frame

import lidartools
from lidartools.cli.main import SECTIONS
from lidartools.core.content import BLOCK_POINTS


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lidartools", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_heavy_libraries_load_only_when_needed():
    assert not imported("--help") & {"numpy", "numba", "h5py"}
    write_frame("data", [10])
    assert "numba" not in imported("convert", "data", "--shard", "0/1", "-o", "out.h5")
    assert "numba" not in imported("info", "out.h5") | imported("merge", "out.h5", "-o", "all.h5")
    assert imported("describe", "data") & {"numba", "torch", "matplotlib", "h5py"} == {"numba"}


@pytest.mark.parametrize("name", [name for names in SECTIONS.values() for name in names])
def test_help_shows_an_example(name):
    assert f"lidartools {name} " in run(name, "--help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    "line",
    [
        "lidartools describe < a.h5",
        "cat a.h5 | lidartools describe",
        "lidartools describe <(cat a.h5)",
        "lidartools convert a.h5 > b.h5 && lidartools describe b.h5",
        "lidartools convert a.h5 | tee b.h5 > /dev/null && lidartools describe b.h5",
        "lidartools convert a.h5 --compress -o b.h5 && lidartools describe b.h5",
        "lidartools convert a.h5 --frames :2 -o b.h5 && (cat b.h5; lidartools convert a.h5 "
        "--frames 2:) | lidartools voxelize | lidartools describe",
        "(lidartools convert a.h5 --split train; lidartools convert a.h5 --split valid) | "
        "lidartools convert -o b.h5 && lidartools describe b.h5",
    ],
)
def test_every_way_in_gives_the_same_result(drives, line):
    shutil.copy(drives, "a.h5")
    assert piped(line) == result("describe", drives)


@pytest.mark.parametrize(
    "line",
    [
        "convert",
        "voxelize",
        "project-range",
        "project-bev",
        "sample",
        "unproject --truth",
        "describe",
        "evaluate",
        "check",
    ],
)
def test_every_command_takes_the_whole_selection(predicted, line):
    Path("list.txt").write_text("00-urban\n01-rural\n03-highway\n")
    selection = "--split train --scenes '0[023]*' --frames 1: --frames-from list.txt --shard 0/2"
    shell(f"lidartools {line} {predicted} {selection} -o out.h5")
    assert result("info", "out.h5")["frames"] == 2


def test_a_run_in_a_pipe_must_belong_together(drives):
    run("convert", drives, "--labels", "common", "--split", "valid", "-o", "common.h5")
    assert "given twice" in shell(f"cat {drives} {drives} | lidartools info", status=1).stderr
    assert "label sets" in shell(f"cat {drives} common.h5 | lidartools info", status=1).stderr


def test_another_tool_finds_an_explanation_in_a_stream_and_plain_data_in_a_file(drives):
    shell(f"lidartools convert {drives} | cat > stream.h5; lidartools convert stream.h5 > plain.h5")
    with h5py.File("stream.h5") as stream, h5py.File("plain.h5") as plain:
        assert "lidartools convert" in stream.attrs["note"]
        assert "points" not in stream
        xyz = plain["points/xyz"]
        assert (xyz.dtype, xyz.chunks, xyz.fletcher32, xyz.compression) == (
            np.float32,
            (16384, 3),
            True,
            None,
        )
        assert plain["points/offsets"][-1] == len(xyz)
    if shutil.which("h5dump"):
        assert '"03-highway"' in shell("h5dump -d /frames/scene plain.h5").stdout


def test_a_frame_of_several_blocks_takes_every_path():
    random = np.random.default_rng(0)
    count = 2 * BLOCK_POINTS + 5
    xyz = (random.normal(size=(count, 3)) * [8, 8, 1]).astype(np.float32)
    ids = np.where(xyz[:, 0] > 1, 10, 40)
    write_frame("data", ids, xyz)
    write_frame("data", [10], frame=1)
    direct = result("describe", "data")
    assert direct["scenes"]["00"]["class_points"]["car"] == (ids == 10).sum() + 1
    assert direct["total"]["voxels"] == len(np.unique(np.floor(xyz * 2) @ [1e6, 1e3, 1])) + 1
    assert (
        piped("lidartools convert data | lidartools voxelize --order z | lidartools describe")
        == direct
    )
    assert (
        piped("lidartools voxelize data | lidartools unproject --truth | lidartools evaluate")[
            "accuracy"
        ]
        == 1
    )
    shell("lidartools convert data | lidartools convert -o out.h5")
    assert np.array_equal(lidartools.open("out.h5")[0]["xyz"], xyz)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("lidartools describe", "standard input is empty"),
        ("lidartools convert a.h5 >> b.h5", "appended"),
        ("lidartools convert a.h5 -o a.h5", "an input"),
        ("ln -s a.h5 b.h5; lidartools describe a.h5 -o b.h5", "an input"),
        ("lidartools voxelize -o a.h5 < a.h5", "an input"),
        ("lidartools evaluate b=a.h5 -o a.h5", "an input"),
        ("lidartools describe a.h5 -o a.doc", ".json"),
        ("lidartools convert a.h5 --to ply", "needs -o"),
    ],
)
def test_bad_usage_exits_2_and_changes_nothing(predicted, line, words):
    shutil.copy(predicted, "a.h5")
    assert words in shell(line, status=2).stderr
    assert Path("a.h5").read_bytes() == predicted.read_bytes()


def test_messages_never_land_inside_a_redirected_file(drives):
    shell(f"lidartools convert {drives} > out.h5 2>&1", status=2)
    assert "2>&1" in Path("out.h5").read_text()


@pytest.mark.parametrize(
    ("name", "end", "words"), [("convert", "stdout", "-o FILE"), ("describe", "stdin", "no input")]
)
def test_a_terminal_gives_and_takes_no_frames(drives, name, end, words):
    _, terminal = pty.openpty()
    arguments = [BIN / "lidartools", name, *[drives] * (end == "stdout")]
    done = subprocess.run(
        arguments, stderr=subprocess.PIPE, text=True, **{end: terminal}, timeout=60
    )
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_closed_pipe_ends_the_command_quietly(drives):
    done = shell(
        f"{command('convert', drives)} | head -c 10 > /dev/null", status=128 + signal.SIGPIPE
    )
    assert done.stderr == ""


def test_a_device_or_named_pipe_is_written_to_and_not_replaced(drives):
    os.mkfifo("pipe")
    assert piped(f"lidartools convert {drives} -o pipe & lidartools info pipe")["frames"] == 20
    assert Path("pipe").is_fifo()


def test_progress_is_a_bar_on_a_terminal_and_plain_lines_elsewhere(drives):
    hurried = (
        "from lidartools.run import progress as p; p.BAR_AFTER = p.LINE_EVERY = 0; import "
        "lidartools.__main__"
    )
    arguments = [sys.executable, "-c", hurried, "info", drives]
    assert (
        "lidartools: 20 of 20 frames\n"
        in subprocess.run(arguments, capture_output=True, text=True).stderr
    )
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"/20 [" in os.read(screen, 2**16)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"version": 99}, "format version 99"), ({"format": None}, "not a complete")],
)
def test_newer_and_unfinished_files_are_refused(drives, change, words):
    shutil.copy(drives, "a.h5")
    with h5py.File("a.h5", "a") as file:
        for key, value in change.items():
            del file.attrs[key]
            file.attrs.update({key: value} if value else {})
    assert words in error("info", "a.h5")


def test_predictions_that_the_user_adds_are_read_and_checked(drives):
    shutil.copy(drives, "a.h5")
    with h5py.File("a.h5", "a") as file:
        file["points/prediction"] = file["points/label"][()].astype(np.int64)
    assert result("evaluate", "a.h5")["accuracy"] == 1
    with h5py.File("a.h5", "a") as file:
        file["points/prediction"][5] = 40
    assert "/points/prediction must hold integers from 0 to 19" in error("evaluate", "a.h5")


def test_info_says_what_a_result_holds_and_other_commands_refuse_it(drives):
    run("describe", drives, "-o", "described.h5")
    found = result("info", "described.h5")
    assert (found["kind"], found["frames"], len(found["scenes"])) == ("description", 20, 4)
    assert "holds a result" in error("voxelize", "described.h5", "-o", "out.h5")
