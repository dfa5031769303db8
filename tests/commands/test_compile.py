"""After `compile`, no command compiles, for this user or for all."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, shell, write_frame

import lidartools
from lidartools.kernels.catalogue import all_kernels

EVALUATE = "evaluate data --format json"


@pytest.fixture
def cache():
    """A copy of a full cache, less the kernels that `evaluate` needs."""
    write_frame("data", [10, 40, 40], predictions=[10, 10, 40])
    full = lidartools.compile()
    copy = Path(shutil.copytree(full, Path("cache", full.name)))
    for path in copy.glob("labels.*"):
        path.unlink()
    return {"LIDARTOOLS_CACHE": "cache"}


def test_every_kernel_in_the_source_is_listed():
    written = sum(path.read_text().count("\n@kernel\n") for path in ROOT.glob("lidartools/**/*.py"))
    assert len({function for function, _ in all_kernels()}) == written


def test_it_compiles_what_is_missing_and_then_nothing_compiles(cache):
    assert "compiling" in shell("lidartools compile", env=cache).stderr
    assert shell(f"lidartools {EVALUATE}", env=cache).stderr == ""
    assert len(list(Path("cache").glob("*/*"))) == len(all_kernels())


def test_shared_kernels_serve_a_user_who_has_no_cache(cache):
    Path("environment").mkdir()
    Path("installed.py").write_text(
        "import sys; from lidartools.cli.main import main; import numba\n"
        "sys.prefix = 'environment'; main()"
    )
    shell(f"umask 077; {sys.executable} installed.py compile --shared", env=cache)
    homeless = {"LIDARTOOLS_CACHE": "/dev/null/cache"}
    assert shell(f"{sys.executable} installed.py {EVALUATE}", env=homeless).stderr == ""
    modes = {path.stat().st_mode & 0o777 for path in Path("environment").rglob("*")}
    assert modes == {0o755, 0o644}


def test_a_cache_that_cannot_be_written_is_an_error():
    done = shell("lidartools compile", status=1, env={"LIDARTOOLS_CACHE": os.devnull})
    assert "Set LIDARTOOLS_CACHE" in done.stderr
