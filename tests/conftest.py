import gc
import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only tests that start no shell")


def pytest_collection_finish():
    """Spares the garbage collector its walks over everything that collecting has imported."""
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        slow = [item for item in items if {"shell", "piped"} & set(item.function.__code__.co_names)]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    """Tests name their files by short relative paths."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    """Real recordings, which may not be copied into the project."""
    if not os.environ.get("LIDARTOOLS_TEST_DATA"):
        pytest.skip("LIDARTOOLS_TEST_DATA is not set")
    return Path(os.environ["LIDARTOOLS_TEST_DATA"]).resolve() / "data"


@pytest.fixture(scope="session")
def kitti(data):
    return data / "semantickitti"


@pytest.fixture(scope="session")
def expected(data):
    return lambda name: json.loads((data.parent / "expected" / f"{name}.json").read_text())


@pytest.fixture(scope="session")
def drives(tmp_path_factory):
    """Four simulated scenes of five 16-beam frames, as HDF5."""
    path = tmp_path_factory.mktemp("simulated") / "drives.h5"
    run("simulate", "--sensor", "vlp16", "--frames", 5, "-o", path)
    return path


@pytest.fixture(scope="session")
def predicted(drives):
    """The same, with the truth sent through a coarse range image as predictions."""
    images, path = drives.with_name("images.h5"), drives.with_name("predicted.h5")
    run("project-range", drives, "--width", 128, "-o", images)
    run("unproject", images, "--truth", "-o", path)
    return path
