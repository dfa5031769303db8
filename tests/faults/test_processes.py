"""Worker processes give what threads give, and none outlives its job."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from early_workers import hand_over
from support import ROOT, environment, error, run, shell, spread, write_frame

import lidartools
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.scene import Scene
from lidartools.run import cpus, pace, processes
from lidartools.run.progress import Progress
from lidartools.run.threads import map_frames


@pytest.fixture
def scans():
    for number in range(24):
        folder = write_frame("data", [10, 40], frame=number)
    return folder


@pytest.fixture
def no_workers(monkeypatch):
    monkeypatch.setattr(processes.Workers, "start", lambda *_: pytest.fail("workers started"))


def test_scores_are_those_of_one_thread(predicted, monkeypatch):
    options = {"by": "range,scene,region", "regions": 2, "ci": True, "frames": ":3"}
    alone = lidartools.evaluate(predicted, **options, threads=1)
    runs = hand_over(monkeypatch.setattr, workers=2, after=2)
    shared = lidartools.evaluate(predicted, **options, threads=64)
    assert [number for run in runs for number in run] == list(range(2, 12))
    assert shared.text("json") == alone.text("json")
    assert shared["by_region"]


def test_lazy_frames_and_shards_are_described_as_on_one_thread(drives, monkeypatch):
    voxels = lidartools.voxelize(lidartools.open(drives, frames=":1"))
    alone = lidartools.describe(voxels, shard=(1, 2), threads=1)
    runs = hand_over(monkeypatch.setattr, workers=1)
    assert lidartools.describe(voxels, shard=(1, 2), threads=64).summary == alone.summary
    assert runs


def test_faults_and_warnings_come_once(scans, monkeypatch):
    (scans / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n" * 24)
    for number in (1, 20):
        write_frame("data", [10, 7], scene="01", frame=number)
    for number in range(40):
        later = write_frame("data", [10, 40], scene="02", frame=number)
    (later / "poses.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0\n" * 40)
    alone = run("check", "data", "-j", 1, status=1)
    runs = hand_over(monkeypatch.setattr, workers=2, after=1)
    shared = run("check", "data", "-j", 64, status=1)
    assert len(runs) > 4
    assert alone.stderr.count("poses are unknown") == 2 and "01/000020" in alone.stdout
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)


def test_the_error_is_that_of_the_first_bad_frame(scans, monkeypatch):
    for number in (9, 12):
        write_frame("data", [10, 7], frame=number)
    alone = error("describe", "data", "-j", 1)
    runs = hand_over(monkeypatch.setattr, workers=2)
    assert error("describe", "data", "-j", 64, "-o", "out.h5") == alone
    assert "000009" in alone and runs and not Path("out.h5").exists()


def test_on_threads_a_frame_that_cannot_open_does_not_overtake_an_earlier_error():
    def fail(message):
        raise DataError(message)

    scene = Scene("scene", None)
    content = lidartools.from_arrays(spread(1)).source().frames[0].open
    frames = [
        Frame(scene, "0", frozenset(), content),
        Frame(scene, "1", frozenset(), lambda: fail("later")),
    ]
    with pytest.raises(DataError, match="earlier"):
        list(map_frames(frames, lambda *_: fail("earlier"), 4, Progress(2)))


def test_workers_that_find_other_frames_get_no_work(scans, monkeypatch):
    runs, start = hand_over(monkeypatch.setattr, workers=1), processes.Workers.start

    def start_after_a_change(*arguments):
        write_frame("data", [10], frame=24)
        start(*arguments)

    monkeypatch.setattr(processes.Workers, "start", start_after_a_change)
    done = run("info", "data", "-j", 8, "--format", "json")
    assert '"frames": 24' in done.stdout and not runs
    assert "threads do all the work" in done.stderr and "has changed" in done.stderr


@pytest.mark.parametrize("entry", [str, os.getcwd])
def test_workers_import_nothing_from_the_working_folder(scans, monkeypatch, entry):
    for module in ("sitecustomize", "select", "numpy"):
        Path(f"{module}.py").write_text("open('imported', 'w')")
    monkeypatch.setattr(sys, "path", [entry(), *sys.path])
    runs = hand_over(monkeypatch.setattr, workers=1)
    assert lidartools.info("data", threads=8)["frames"] == 24
    assert runs and not Path("imported").exists()


def test_a_saved_pipe_is_not_spooled_by_every_worker(scans, no_workers, monkeypatch):
    shell("lidartools convert data | cat > stream.h5")
    hand_over(monkeypatch.setattr, workers=2)
    assert lidartools.info("stream.h5", shard=(0, 2), threads=64)["frames"] == 12


def test_small_jobs_start_no_workers(scans, no_workers):
    assert lidartools.info("data", threads=64)["frames"] == 24


def test_what_only_this_process_has_stays_on_threads(scans, drives, no_workers, monkeypatch):
    hand_over(monkeypatch.setattr, workers=2)
    arrays = lidartools.from_arrays(spread(3), label=np.ones(3))
    assert lidartools.info(lidartools.open(arrays), threads=64)["frames"] == 1
    with drives.open("rb") as file:
        assert lidartools.info(f"/dev/fd/{file.fileno()}", threads=64)["frames"] == 20
    outlet, inlet = os.pipe()
    os.write(inlet, b"00/000003\n")
    os.close(inlet)
    assert lidartools.info("data", frames_from=f"/dev/fd/{outlet}", threads=64)["frames"] == 1
    os.close(outlet)
    monkeypatch.setattr(sys, "executable", "/usr/bin/qgis")
    assert lidartools.info("data", threads=64)["frames"] == 24


#: It has no main guard, so a worker that ran it would start workers of its own.
SCRIPT = """
import sys, early_workers, lidartools
from lidartools.api import info
from lidartools.cli.main import main
early_workers.hand_over(setattr, workers=2)
info._info = early_workers.stalling_info
if sys.argv[1:]:
    main()
try:
    lidartools.info("data", threads=8)
except KeyboardInterrupt:
    print("interrupted", flush=True)
    sys.stdin.read()
"""


def stalled(*arguments):
    """The script, and the ids of its two workers once both are in the middle of a run."""
    Path("script.py").write_text(SCRIPT)
    process = subprocess.Popen(
        [sys.executable, "script.py", *arguments],
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        text=True,
        env=environment(PYTHONPATH=os.pathsep.join([str(ROOT / "tests"), *sys.path])),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(marks := list(Path().glob("worker-*"))) < 2:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process, [int(mark.name.removeprefix("worker-")) for mark in marks]


@pytest.mark.parametrize(
    ("victim", "number"),
    [("parent", signal.SIGKILL), ("parent", signal.SIGTERM), ("worker", signal.SIGKILL)],
)
def test_a_kill_leaves_no_worker_and_no_output(scans, victim, number):
    process, workers = stalled("info", "data", "-j", "8", "-o", "out.json")
    os.kill(process.pid if victim == "parent" else workers[0], number)
    # The workers share its standard error, which therefore ends only when they have.
    _, messages = process.communicate(timeout=120)
    assert not list(Path().glob("*out.json*"))
    if victim == "parent":
        assert process.returncode == -number and not messages
    else:
        assert process.returncode == 1 and messages.count("\n") == 1
        assert "a worker process was killed" in messages and "smaller -j" in messages


def test_ctrl_c_in_python_ends_the_workers_and_not_the_session(scans):
    process, workers = stalled()
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)
    assert process.communicate(timeout=120) == ("", "")


@pytest.mark.parametrize(
    ("threads", "cores", "frames", "gigabytes", "workers"),
    [
        (64, 3, 1_000_000, 256, 32),
        (64, 3, 1_000, 256, 0),
        (64, 3, 4_000, 256, 12),
        (64, 3, 1_000_000, 10, 5),
        (64, 3, 1_000_000, 3, 0),
        (8, 7, 1_000_000, 256, 0),
        (512, 3, 1_000_000, 256, 64),
    ],
)
def test_workers_are_bounded_by_work_memory_and_cores(
    threads, cores, frames, gigabytes, workers, monkeypatch
):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(cpus, "usable_memory", lambda: gigabytes * 2**30)
    monkeypatch.setattr(pace, "_peak_memory", lambda: 2**30)
    speed = pace.Speed(0.001, cores, 0)
    assert pace.workers_worth_starting(threads, speed, frames, start_seconds=1) == workers


def test_by_default_busy_cores_are_left_to_others(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(64)), raising=False)
    monkeypatch.setattr(cpus, "usable_cpus", lambda: 64)
    crowded = pace.Speed(0.001, 1, other_cores=60)
    assert [pace.threads_to_share(stated, crowded) for stated in (None, 32)] == [4, 32]


def test_the_machine_is_read_from_its_files(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {1}, raising=False)
    for name, text in {
        "proc/stat": "cpu 9 9 9 9\ncpu0 5 5 5 5\ncpu1 100 20 30 4000 7\nctxt 5",
        "proc/meminfo": "MemAvailable:    2000 kB",
        "proc/self/cgroup": "0::/job/step",
        "sys/fs/cgroup/job/memory.max": "1000000",
        "sys/fs/cgroup/job/step/memory.max": "max",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    assert cpus.busy_seconds(Path()) == 150 / os.sysconf("SC_CLK_TCK")
    assert cpus.usable_memory(Path()) == 1_000_000
    Path("sys/fs/cgroup/job/memory.max").write_text("max\n")
    assert cpus.usable_memory(Path()) == 2_048_000
