"""Shards of different runs never merge, those of copies do, and no stage replaces an input."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import IDENTITY, error, result, run, shell, write_frame, write_predictions

from lidartools.sources import identity

FRAMES = 6


def write_dataset(root, last_label=40, last_prediction=40):
    for frame in range(FRAMES):
        last = frame == FRAMES - 1
        write_frame(root, [10, last_label if last else 40], frame=frame)
        write_predictions(f"{root}-p", [10, last_prediction if last else 40], frame=frame)


def refusal(*lines):
    """What merge says of one shard from each line, in which {} is the option."""
    for index, line in enumerate(lines):
        shell(f"lidartools {line.format(f'--shard {index}/2')} -o {index}.h5")
    return error("merge", "0.h5", "1.h5", "-o", "merged.h5")


def test_other_data_under_the_same_frame_names_is_refused():
    write_dataset("a")
    write_dataset("b", last_label=50)
    assert "labels in 00/000005 differ" in refusal("describe a {}", "describe b {}")
    assert "differ" in refusal(
        "convert a | lidartools voxelize {}", "convert b | lidartools voxelize {}"
    )


@pytest.mark.parametrize(
    "line",
    [
        "evaluate a RUN-p {}",
        "evaluate RUN.h5 {}",
        "convert RUN.h5 {} | lidartools evaluate",
        "convert a {} | lidartools evaluate - RUN-p",
        "convert a {} | lidartools evaluate - RUN.h5",
        "convert a | lidartools evaluate - a-p --against RUN-p {}",
    ],
)
def test_another_models_predictions_are_refused(line):
    write_dataset("a")
    write_dataset("b", last_prediction=10)
    for name in "ab":
        run("convert", "a", "--predictions", f"{name}-p", "-o", f"{name}.h5")
    assert "prediction" in refusal(line.replace("RUN", "a"), line.replace("RUN", "b"))


@pytest.mark.parametrize("option", ["--intensity-scale 2", "--sensor vlp16", "--ignore-ids 10"])
def test_other_options_at_any_stage_are_refused(option):
    write_dataset("a")
    assert "another run" in refusal("convert a {}", f"convert a {{}} {option}")
    line = "convert a {} | lidartools convert"
    assert "another run" in refusal(line, f"{line} {option}")


@pytest.mark.parametrize(
    "line", ["evaluate a RUN-p {}", "evaluate a RUN.h5 {}", "evaluate RUN.h5 {}"]
)
def test_one_other_frame_among_many_is_refused(line, monkeypatch):
    monkeypatch.setattr(identity, "_MOST_POINTS", 1)
    write_dataset("a")
    write_dataset("b")
    write_predictions("b-p", [10, 10], frame=2)
    for index, name in enumerate("ab"):
        run("convert", "a", "--predictions", f"{name}-p", "-o", f"{name}.h5")
        run(*line.replace("RUN", name).format(f"--shard {index}/2").split(), "-o", f"{index}.h5")
    assert "another run" in error("merge", "0.h5", "1.h5")


def test_other_poses_are_refused():
    for name, x in (("a", 0), ("b", 5)):
        write_dataset(name)
        Path(name, "sequences/00/calib.txt").write_text(f"Tr: {IDENTITY}\n")
        Path(name, "sequences/00/poses.txt").write_text(f"1 0 0 {x} 0 1 0 0 0 0 1 0\n" * FRAMES)
    assert "poses.txt" in refusal("convert a {}", "convert b {}")


def test_other_classes_for_a_layer_are_refused():
    write_dataset("a")
    for name, number in (("cars", 1), ("roads", 9)):
        Path(name, "00").mkdir(parents=True)
        for frame in range(FRAMES):
            np.save(f"{name}/00/{frame:06d}.npy", [number, number])
    line = "voxelize a {} | lidartools unproject - "
    assert "voxels predictions" in refusal(line + "cars", line + "roads")


def test_copies_on_other_nodes_merge_with_whatever_each_holds():
    write_dataset("a")
    Path("ids.yaml").write_text("10: car\n40: road\n")
    for name in ("a", "a-p"):
        shutil.copytree(name, f"node/{name}", copy_function=shutil.copy)
    shutil.copy("ids.yaml", "node")
    write_frame("node/a", [10, 10], scene="01")
    run("convert", "a", "-o", "a.h5")
    for index, (truth, place) in enumerate((("a", "."), ("node/a", "node"), ("a.h5", "."))):
        options = "--prediction-ids", f"{place}/ids.yaml", "--scenes", "00", "--shard", f"{index}/3"
        run("evaluate", truth, f"{place}/a-p", *options, "-o", f"{index}.h5")
    assert result("merge", "0.h5", "1.h5", "2.h5")["labelled_points"] == 2 * FRAMES


def test_a_damaged_frame_stops_only_its_own_shard_and_the_rest_merge_once_it_is_mended():
    write_dataset("a")
    Path("a/sequences/00/labels/000005.label").write_bytes(b"abc")
    run("describe", "a", "--shard", "0/2", "-o", "0.h5")
    error("describe", "a", "--shard", "1/2", "-o", "1.h5")
    write_dataset("a")
    run("describe", "a", "--shard", "1/2", "-o", "1.h5")
    assert result("merge", "0.h5", "1.h5") == result("describe", "a")


@pytest.mark.parametrize(
    "line",
    [
        "voxelize a.h5 | lidartools describe -o a.h5",
        "voxelize < a.h5 | lidartools sample | lidartools convert -o a.h5",
        "convert a.h5 | lidartools voxelize --accumulate --frames 0 -o a.h5",
        "convert a --predictions p.h5 | lidartools evaluate -o p.h5",
        "convert export --scenes 00 | lidartools convert --to semantickitti -o export",
        "convert clouds | lidartools describe -o clouds/00/000001.csv",
        "select a --count 1 -o a/sequences/00/times.txt",
        "convert a | lidartools select --count 1 -o a/sequences/00/times.txt",
    ],
)
def test_a_pipelines_inputs_are_inputs(line):
    write_dataset("a")
    Path("a/sequences/00/times.txt").write_text("0\n" * FRAMES)
    run("convert", "a", "-o", "a.h5")
    run("convert", "a", "--predictions", "a-p", "-o", "p.h5")
    run("convert", "a", "--to", "semantickitti", "-o", "export")
    run("convert", "a", "--to", "csv", "-o", "clouds")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "an input" in shell(f"lidartools {line}", 2).stderr
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_what_an_earlier_command_read_may_be_replaced_later():
    write_dataset("a")
    run("convert", "a", "-o", "a.h5")
    shell("lidartools voxelize a.h5 | cat > saved.h5")
    run("convert", "saved.h5", "-o", "a.h5")
    for _ in range(2):
        run("describe", "a", "-o", "a/description.json")
