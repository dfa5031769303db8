"""The networks through `train` and `predict`."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import environment, run

import lidartools
from lidartools.store.models import read_model

pytest.importorskip("torch")

#: The command line, which says when its second step begins and then waits for its input to close.
PAUSING = """
import sys
from lidartools.cli.main import main
from lidartools.learn.networks import loop
step = loop._step
def pausing(network, optimiser, batches, run, rate):
    if run["step"] == 1:
        print(flush=True)
        sys.stdin.read()
    step(network, optimiser, batches, run, rate)
loop._step = pausing
main()
"""


def one_frame(drives):
    return drives, "--split", "train", "--frames", "0:1"


@pytest.mark.parametrize(
    "options",
    [
        ("pointnet2", "--minutes", 0.01),
        ("squeezesegv2", "--epochs", 1, "--crf", "--loss", "focal+geo"),
        ("spg", "--epochs", 1),
    ],
    ids=lambda options: options[0],
)
def test_train_then_predict(drives, options):
    run("train", *one_frame(drives), "-j", 1, "--model", *options, "-o", "m.h5")
    trained = read_model(Path("m.h5"))
    assert trained.finished and trained.settings["step"] > 0
    assert any("crf" in name for name in trained.arrays) == ("--crf" in options)
    run("predict", drives, "--split", "valid", "--frames", "0:1", "--model", "m.h5", "-o", "p.h5")
    frame = lidartools.open("p.h5")[0]
    assert len(frame["prediction"]) == len(frame["xyz"])
    assert 1 <= frame["prediction"].min() <= frame["prediction"].max() <= len(trained.label_set)


def test_sigterm_leaves_a_checkpoint_to_resume(drives):
    options = {"model": "spg", "epochs": 4, "device": "cpu", "threads": 1}
    train = "train", *one_frame(drives), *(f"--{name}={value}" for name, value in options.items())
    line = [sys.executable, "-c", PAUSING, *map(str, train), "-o", "m.h5"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(line, env=environment(), **pipes) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM and not Path("m.h5").exists()
    assert read_model(Path("m.checkpoint.h5")).settings["step"] == 2
    run(*train, "-o", "m.h5", "--resume")
    lidartools.train(drives, output="whole.h5", split="train", frames="0:1", **options)
    resumed, whole = (read_model(Path(name)).arrays for name in ("m.h5", "whole.h5"))
    assert all((values == resumed[name]).all() for name, values in whole.items())
    assert not Path("m.checkpoint.h5").exists()
