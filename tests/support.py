"""Running the real command line, and writing small datasets for it to read."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import in_process
import numpy as np

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parent.parent
IDENTITY = "1 0 0 0 0 1 0 0 0 0 1 0"


def environment(**more):
    return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **more}


def shell(line, status=0, env=None, **settings):
    """A line of bash, in which any failing stage fails the whole."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=environment(**(env or {})),
        timeout=600,
        **settings,
    )
    done.stdout, done.stderr = (
        text.decode(errors="replace") for text in (done.stdout, done.stderr)
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def command(*arguments):
    return shlex.join(["lidartools", *map(str, arguments)])


def run(*arguments, status=0, **settings):
    """One command. It runs in this process, unless it has `settings` or starts workers."""
    if settings or "--scheduler" in arguments:
        return shell(command(*arguments), status, **settings)
    done = in_process.run(list(map(str, arguments)))
    assert status is None or done.returncode == status, done.stderr
    return done


def result(*arguments, **settings):
    """A command's JSON."""
    return json.loads(run(*arguments, "--format", "json", **settings).stdout)


def piped(line, **settings):
    """The JSON of the last stage of a pipeline."""
    return json.loads(shell(f"{line} --format json", **settings).stdout)


def error(*arguments, status=1, **settings):
    """The message of a command that must fail, and print no result."""
    done = run(*arguments, status=status, **settings)
    assert not done.stdout
    return done.stderr


def spread(count):
    """Points a metre apart, so each in its own voxel."""
    return np.column_stack([np.arange(count) + 1.25, np.full(count, 0.25), np.full(count, -0.25)])


def write_ids(path, ids):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.array(ids, "<u4").tofile(path)


def write_frame(root, ids=None, xyz=None, predictions=None, scene="00", frame=0, intensity=0.5):
    """One frame in the SemanticKITTI layout. Returns its sequence's folder."""
    folder, name = Path(root) / "sequences" / scene, f"{frame:06d}"
    xyz = spread(len(ids)) if xyz is None else np.reshape(xyz, (-1, 3))
    (folder / "velodyne").mkdir(parents=True, exist_ok=True)
    scan = np.column_stack([xyz, np.broadcast_to(intensity, len(xyz))])
    scan.astype("<f4").tofile(folder / "velodyne" / f"{name}.bin")
    for kind, values in (("labels", ids), ("predictions", predictions)):
        if values is not None:
            write_ids(folder / kind / f"{name}.label", values)
    return folder


def write_predictions(root, ids, scene="00", frame=0):
    write_ids(Path(root) / "sequences" / scene / "predictions" / f"{frame:06d}.label", ids)


def assert_close(found, expected, tolerance, where=""):
    """Everything in `expected` is in `found`: whole numbers exactly, the rest to a tolerance."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_close(found[key], value, tolerance, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for position, value in enumerate(expected):
            assert_close(found[position], value, tolerance, f"{where}/{position}")
    elif isinstance(expected, float):
        assert found is not None and abs(found - expected) <= tolerance, (where, found, expected)
    else:
        assert found == expected, (where, found, expected)
