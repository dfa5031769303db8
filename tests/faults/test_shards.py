"""Shards, on threads and on Dask, give exactly what one run gives."""

import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import h5py
import pytest
from distributed import Client
from support import BIN, environment, error, result, run, shell

import lidartools


def datasets(path):
    """Every dataset of a file but its header, which records the commands."""
    found = {}

    def note(name, node):
        if isinstance(node, h5py.Dataset) and not name.endswith("header"):
            found[name] = node.shape, node[()].tobytes()

    with h5py.File(path) as file:
        file.visititems(note)
    return found


# Nine shards of eight frames leave one empty.
@pytest.mark.parametrize(("count", "frames"), [(1, ":2"), (3, ":"), (9, ":2")])
@pytest.mark.parametrize(
    ("operation", "options"),
    [
        ("describe", {"pixels": True}),
        (
            "evaluate",
            {
                "by": ("range", "scene", "frame", "instance-size"),
                "ci": True,
                "block_frames": 2,
                "border": True,
            },
        ),
        ("info", {}),
        ("check", {}),
        ("voxelize", {}),
        ("voxelize", {"accumulate": True}),
        ("project_range", {"residuals": 1}),
        ("sample", {"points": 9}),
    ],
)
def test_merged_shards_equal_one_run(predicted, operation, options, count, frames):
    operate = partial(getattr(lidartools, operation), frames=frames)
    operate(predicted, threads=1, **options).save("whole.h5")
    for index in range(count):
        operate(predicted, shard=(index, count), threads=2, **options).save(f"{index}.h5")
    lidartools.merge(*(f"{index * 7 % count}.h5" for index in reversed(range(count)))).save(
        "merged.h5"
    )
    assert datasets("merged.h5") == datasets("whole.h5")


def test_a_shard_stays_one_through_a_pipeline_even_an_empty_one(drives, predicted):
    chain = "lidartools project-range | lidartools voxelize | lidartools evaluate -"
    for index in range(3):
        shell(
            f"lidartools convert {drives} --scenes 01-rural --frames :2 --shard {index}/3 | "
            f"{chain} {predicted} -o {index}.h5"
        )
    whole = result("evaluate", drives, predicted, "--scenes", "01-rural", "--frames", ":2")
    assert result("merge", "2.h5", "0.h5", "1.h5") == whole


def test_merge_names_the_shard_that_is_missing_repeated_or_from_another_run(drives):
    for index in range(3):
        run("describe", drives, "--shard", f"{index}/3", "-o", f"{index}.h5")
    assert "shard 1 of 3 is missing" in error("merge", "0.h5", "2.h5")
    assert "shard 2 (2.h5) overlaps" in error("merge", "0.h5", "1.h5", "2.h5", "2.h5")
    for options, words in (
        (["--size", 1], "settings"),
        (["--split", "train"], "list of frames"),
        (["--labels", "common"], "label set"),
    ):
        run("describe", drives, "--shard", "1/3", *options, "-o", "other.h5")
        message = error("merge", "0.h5", "other.h5", "2.h5")
        assert "shard 1 (other.h5)" in message
        assert words in message
    assert "not a shard" in error("merge", drives, "-o", "out.h5")


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("lidartools describe {drives} CHOICE SHARD", ["", "--origin 5,0,0"]),
        ("lidartools voxelize {drives} --as-points --size CHOICE SHARD | lidartools info", "12"),
        (
            "lidartools unproject {predicted} --truth --method CHOICE SHARD | lidartools evaluate",
            ["pixel", "knn"],
        ),
    ],
)
def test_shards_that_were_made_differently_do_not_merge(drives, predicted, line, choices):
    for index, choice in enumerate(choices):
        own = line.replace("CHOICE", choice).replace("SHARD", f"--frames 0 --shard {index}/2")
        shell(own.format(drives=drives, predicted=predicted) + f" -o {index}.h5")
    assert "settings differ" in error("merge", "0.h5", "1.h5")


def test_a_shard_is_not_accumulated_as_if_it_held_whole_scenes(drives):
    run("convert", drives, "--shard", "0/3", "-o", "part.h5")
    assert "parts of scenes" in error("voxelize", "part.h5", "--accumulate", "-o", "out.h5")


def test_a_local_cluster_gives_the_same_results_and_frames(drives):
    assert result("describe", drives, "--scheduler", "local") == result("describe", drives)
    run("voxelize", drives, "--scheduler", "local", "-o", "cluster.h5")
    run("voxelize", drives, "-o", "here.h5")
    assert datasets("cluster.h5") == datasets("here.h5")
    assert sorted(path.name for path in Path().iterdir()) == ["cluster.h5", "here.h5"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def cluster():
    """A real scheduler on loopback: its client, and a function that starts a worker."""
    with ExitStack() as stack:

        def start(*arguments, **env):
            common = (
                "--scheduler-file",
                "scheduler.json",
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            )
            process = subprocess.Popen(
                [BIN / "dask", *arguments, *common],
                env=environment(**env),
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        def worker(setup=""):
            count = len(client.nthreads())
            Path(f"setup{count}.py").write_text(setup)
            process = start(
                "worker", "--nthreads", "1", "--no-nanny", "--preload", f"setup{count}.py"
            )
            wait_for(lambda: len(client.nthreads()) > count)
            return process

        start("scheduler", "--port", "0")
        wait_for(Path("scheduler.json").exists)
        client = stack.enter_context(Client(scheduler_file="scheduler.json", set_as_default=False))
        yield client, worker


def test_a_worker_killed_in_the_middle_of_a_shard_changes_nothing(cluster, drives):
    client, start_worker = cluster
    start_worker()
    doomed = start_worker(
        "import os, signal\nfrom lidartools.ops.describe.tally import Describe\n"
        "tally, calls = Describe.tally, []\n"
        "def dying(*arguments):\n"
        "    calls.append(0)\n"
        "    return os.kill(os.getpid(), signal.SIGKILL) if len(calls) == 2 else "
        "tally(*arguments)\n"
        "Describe.tally = dying\n"
    )
    assert result("describe", drives, "--scheduler", client.scheduler.address) == result(
        "describe", drives
    )
    assert doomed.wait(10) == -signal.SIGKILL


def test_another_version_on_a_worker_is_an_error(cluster, drives):
    cluster[1]("from lidartools.core import version\nversion.VERSION = '0.0.1'\n")
    assert "lidartools is 0.0.1 on worker" in error(
        "describe", drives, "--scheduler", "scheduler.json"
    )


def test_a_scheduler_that_cannot_be_reached_is_an_error(drives):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        assert f"cannot reach the Dask scheduler at {address}" in error(
            "describe", drives, "--scheduler", address
        )
    assert (
        "not a pipe" in shell(f"lidartools describe --scheduler local < {drives}", status=2).stderr
    )
