"""Jobs that are killed, and disks that fill."""

import fcntl
import os
import random
import shutil
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest
from support import BIN, environment, error, result, run, shell

from lidartools.store.atomic import SUFFIX

SIGNALS = [signal.SIGKILL, signal.SIGTERM, signal.SIGINT]


def start(*arguments, **settings):
    """With SIGINT as a foreground job has it, whatever started the tests."""
    return subprocess.Popen(
        [BIN / "lidartools", *map(str, arguments)],
        stderr=subprocess.PIPE,
        env=environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **settings,
    )


def leftovers():
    return list(Path().glob(f".*{SUFFIX}"))


def kill_while_writing(process, number, seed):
    while not leftovers():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    time.sleep(random.Random(seed).uniform(0, 0.4))
    process.send_signal(number)


def assert_clean(number, *names):
    assert sorted(path.name for path in Path().iterdir() if path not in leftovers()) == sorted(
        names
    )
    assert bool(leftovers()) == (number == signal.SIGKILL)


ENDLESS = "simulate", "--sensor", "vlp16", "--frames", 2000


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("stage", range(3))
def test_a_stage_killed_at_a_random_moment_leaves_the_target_as_it_was(stage, number):
    Path("out.h5").write_text("older")
    stages = [start(*ENDLESS, stdout=subprocess.PIPE)]
    stages.append(start("convert", stdin=stages[0].stdout, stdout=subprocess.PIPE))
    stages.append(start("voxelize", "-o", "out.h5", stdin=stages[1].stdout))
    for process in stages[:2]:
        process.stdout.close()
    kill_while_writing(stages[stage], number, f"{stage} {number}")
    for position, process in enumerate(stages):
        message = process.stderr.read().decode()
        assert process.wait() == (
            -number if position == stage else -signal.SIGPIPE if position < stage else 1
        )
        assert "Traceback" not in message
        assert ("ends early" in message) == (position > stage)
    assert Path("out.h5").read_text() == "older"
    assert_clean(number if stage == 2 else None, "out.h5")


def blocked_on_a_full_pipe(drives):
    """A stage in the middle of a part, whose pages the pipe holds unread."""
    process = start("convert", drives, stdout=subprocess.PIPE)
    before, waiting = 0, 0
    while waiting < 2**15 or waiting != before:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)
        unread = fcntl.ioctl(process.stdout, termios.FIONREAD, bytes(4))
        before, waiting = waiting, int.from_bytes(unread, sys.byteorder)
    return process


@pytest.mark.parametrize("number", SIGNALS)
def test_a_stage_killed_while_the_pipe_holds_its_pages_fails_the_next(drives, number):
    process = blocked_on_a_full_pipe(drives)
    process.send_signal(number)
    assert process.wait() == -number
    Path("rest").write_bytes(process.stdout.read())
    assert "ends early" in error("info", "rest")


def test_a_stage_that_is_stopped_at_a_full_pipe_goes_on_where_it_was(drives):
    process = blocked_on_a_full_pipe(drives)
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    first = process.stdout.read(1000)
    process.send_signal(signal.SIGCONT)
    Path("stream").write_bytes(first + process.stdout.read())
    assert process.wait() == 0
    assert result("describe", "stream") == result("describe", drives)


def test_a_stage_at_a_full_pipe_ends_quietly_when_its_reader_dies(drives):
    process = blocked_on_a_full_pipe(drives)
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize("number", SIGNALS)
def test_a_killed_export_leaves_the_older_folder(drives, number):
    run("convert", drives, "--frames", 0, "--to", "semantickitti", "-o", "out")
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    run("convert", drives, "--to", "semantickitti", "-o", "data")
    for frame in range(5, 3000):
        for kind in ("velodyne/{:06d}.bin", "labels/{:06d}.label"):
            os.link(
                f"data/sequences/00/{kind.format(0)}", f"data/sequences/00/{kind.format(frame)}"
            )
    for name in ("poses.txt", "times.txt"):
        Path("data/sequences/00", name).unlink()
    process = start("convert", "data", "--to", "csv", "-o", "out")
    kill_while_writing(process, number, number)
    assert process.wait() == -number
    assert {path: path.read_bytes() for path in Path("out").rglob("*.*")} == before
    assert_clean(number, "data", "out")


def test_a_shard_that_is_killed_and_run_again_merges_into_the_single_run(drives):
    process = start("describe", "--shard", "1/3", "-o", "1.h5", stdin=subprocess.PIPE)
    process.stdin.write(drives.read_bytes()[: 2**21])
    process.kill()
    assert (process.wait(), Path("1.h5").exists()) == (-signal.SIGKILL, False)
    for index in range(3):
        run("describe", drives, "--shard", f"{index}/3", "-o", f"{index}.h5")
    assert result("merge", "0.h5", "1.h5", "2.h5") == result("describe", drives)


def test_an_upstream_failure_fails_a_stage_that_needed_only_the_first_frame(drives):
    line = (
        f"lidartools convert {drives} | head -c -100 | lidartools convert --scenes 00-urban "
        "--frames 0 | lidartools info"
    )
    done = shell(line, status=1)
    assert (done.stdout, done.stderr.count("ends early")) == ("", 2)


#: Under a limit on the size of files, Python would leave cut .pyc files that break later imports.
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}


@pytest.mark.parametrize(
    "arguments",
    [
        "convert {} -o out.h5",
        "describe {} -o out.h5",
        "describe {} -o out.json",
        "convert {} --to ply -o out",
        "convert {} --scenes 00-urban --frames 0 -o out.laz",
    ],
)
def test_a_full_disk_leaves_the_target_as_it_was(drives, arguments):
    target = Path(arguments.split()[-1])
    if target.suffix:
        target.write_text("older")
    done = shell(f"ulimit -f 8; lidartools {arguments.format(drives)}", status=1, env=NO_BYTECODE)
    assert f"cannot write {target}" in done.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["older"] * bool(target.suffix)


def test_a_full_device_and_a_failed_redirection_are_errors(drives):
    assert "No space left" in shell(f"lidartools convert {drives} > /dev/full", status=1).stderr
    assert "No space left" in shell(f"lidartools info {drives} > /dev/full", status=1).stderr
    shell(f"ulimit -f 500; lidartools convert {drives} > out.h5", status=1, env=NO_BYTECODE)
    assert Path("out.h5").stat().st_size == 0


def test_an_unwritable_or_missing_folder_is_refused(drives):
    Path("locked").mkdir(0o555)
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere, and setpriv is not installed")
    as_user = "setpriv --bounding-set -dac_override " * (os.geteuid() == 0)
    assert (
        "not writable"
        in shell(f"{as_user}lidartools convert {drives} -o locked/out.h5", status=1).stderr
    )
    assert (
        "does not exist"
        in shell(f"lidartools describe {drives} -o nowhere/out.h5", status=1).stderr
    )
