"""Shared nodes: no home, many first runs, no locks, few CPUs, and absurd requests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, environment, piped, run, shell, write_frame

from lidartools.run.cpus import usable_cpus

EVALUATE = "lidartools evaluate data --format json"


@pytest.fixture
def answer():
    write_frame("data", [10, 40, 40], predictions=[10, 10, 40])
    return shell(EVALUATE).stdout


def test_a_read_only_install_with_no_home_compiles_and_runs(answer):
    shutil.copytree(
        ROOT / "lidartools", "site/lidartools", ignore=shutil.ignore_patterns("__pycache__")
    )
    shell("chmod -R a-w site")
    before = sorted(Path().rglob("*"))
    as_user = "setpriv --bounding-set -dac_override " * (os.geteuid() == 0)
    line = f"{as_user}env -u XDG_CACHE_HOME -u LIDARTOOLS_CACHE {sys.executable} -m {EVALUATE}"
    done = shell(line, env={"HOME": "/dev/null/home", "PYTHONPATH": "site"})
    assert (done.stdout, "compiling" in done.stderr) == (answer, True)
    assert sorted(Path().rglob("*")) == before
    shell("chmod -R u+w site")


def test_six_first_runs_at_once_and_then_a_damaged_cache(answer):
    cache = {"LIDARTOOLS_CACHE": "cache"}
    runs = [
        subprocess.Popen(
            EVALUATE.split(), stdout=subprocess.PIPE, text=True, env=environment(**cache)
        )
        for _ in range(6)
    ]
    assert [(process.stdout.read(), process.wait()) for process in runs] == [(answer, 0)] * 6
    done = shell(EVALUATE, env=cache)
    assert (done.stdout, done.stderr) == (answer, "")

    files = list(Path("cache").glob("*/*"))
    assert files
    for path in files:
        content = bytearray(path.read_bytes())
        content[len(content) // 3] ^= 1
        path.write_bytes(content)
    for compiles in (True, False):
        done = shell(EVALUATE, env=cache)
        assert (done.stdout, "compiling" in done.stderr) == (answer, compiles)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_file_system_that_refuses_locks(answer):
    Path("refuse.c").write_text(
        "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }\n"
    )
    shell("cc -shared -fPIC refuse.c -o refuse.so")
    without = {"LD_PRELOAD": str(Path("refuse.so").resolve())}
    shell(
        f"""{sys.executable} -c 'import h5py; h5py.File("x.h5", "w")' 2> /dev/null""",
        env=without,
        status=1,
    )
    assert (
        shell(
            "lidartools convert data -o out.h5 && lidartools evaluate out.h5 --format json",
            env=without,
        ).stdout
        == answer
    )


def test_one_cpu(answer):
    pinned = f"taskset -c {min(os.sched_getaffinity(0))}"
    assert shell(f"{pinned} {EVALUATE}").stdout == answer
    count = f"{sys.executable} -c 'from lidartools.run.cpus import *; print(usable_cpus())'"
    assert shell(f"{pinned} {count}; SLURM_CPUS_PER_TASK=1 {count}").stdout == "1\n1\n"


@pytest.mark.parametrize(
    ("own", "files", "cpus"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        (
            "3:cpu,cpuacct:/job",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            },
            1,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_cgroup_quota_bounds_the_threads(own, files, cpus, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64))
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    for name, text in {
        "proc/self/cgroup": own,
        **{f"sys/fs/cgroup/{n}": t for n, t in files.items()},
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    assert usable_cpus(Path()) == cpus


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("project-range data --height 10000 --width 100000", 2),
        ("project-bev data --size 0.001", 2),
        ("voxelize data --size 0", 2),
        ("voxelize data --size 1e-12", 2),
        ("describe data --size nan", 2),
        ("evaluate data --voxels 0", 2),
        ("describe data -j 100000", 2),
        ("simulate --frames 100000000", 2),
        ("describe data --labels many.yaml", 1),
        ("describe data --labels bomb.yaml", 1),
        ("describe data --labels deep.yaml", 1),
        ("describe many.csv", 1),
        ("voxelize far.csv", 1),
    ],
)
def test_absurd_requests_are_refused_with_the_limit(arguments, status):
    write_frame("data", [10], predictions=[10])
    Path("many.yaml").write_text("classes:\n" + "".join(f"  c{i}: [{i}]\n" for i in range(10**5)))
    Path("many.csv").write_text("x,y,z,label\n" + "".join(f"1,2,3,{i}\n" for i in range(10**5)))
    Path("far.csv").write_text("x,y,z\n1e300,0,0\n")
    levels = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
    Path("bomb.yaml").write_text(f"a0: &a0 [x]\n{levels}classes: *a12\n")
    Path("deep.yaml").write_text("classes: " + "[" * 100 + "]" * 100)
    assert (
        "limit"
        in shell(f"ulimit -d 1500000; lidartools {arguments} -o out.h5", status=status).stderr
    )


def peak_megabytes(line):
    """Of the largest process of a pipeline."""
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1], shell=True, check=True, "
        "stdout=s.DEVNULL); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return (
        int(subprocess.check_output([sys.executable, "-c", measure, line], env=environment()))
        / 1024
    )


@pytest.mark.parametrize(
    "line",
    [
        "lidartools describe {} -j 2",
        "lidartools convert {} -j 2 | lidartools voxelize -j 2 | lidartools describe -j 2",
    ],
)
def test_four_hundred_scans_take_nearly_the_memory_of_ten(line):
    run("simulate", "--kinds", "urban", "--frames", 1, "-o", "scan.h5")
    run("convert", "scan.h5", "--to", "semantickitti", "-o", "one")
    for count in (10, 400):
        for kind in ("velodyne/{:06d}.bin", "labels/{:06d}.label"):
            Path(f"{count}/00", kind).parent.mkdir(parents=True)
            for frame in range(count):
                os.link(f"one/sequences/00/{kind.format(0)}", f"{count}/00/{kind.format(frame)}")
    assert piped(line.format(10))["total"]["frames"] == 10
    assert peak_megabytes(line.format(400)) < peak_megabytes(line.format(10)) + 80
