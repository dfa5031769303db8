"""The answers that other tools give for real SemanticKITTI scans."""

import h5py
import numpy as np
import pytest
from support import assert_close, command, error, piped, result, run, shell


@pytest.fixture(scope="module")
def converted(kitti, tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "kitti.h5"
    run("convert", kitti, "-o", path)
    return path


@pytest.fixture(params=["folder-1", "folder-2", "file-1", "file-2", "pipe-1", "pipe-2"])
def on_scans(request, kitti, converted):
    """A command's line, reading the scans in each way and with one thread or two."""
    way, threads = request.param.split("-")

    def line(name, *arguments):
        source = {"folder": kitti, "file": converted, "pipe": "-"}[way]
        own = command(name, source, *arguments, "-j", threads)
        return f"{command('convert', kitti)} | {own}" if way == "pipe" else own

    return line


def frames_of(file, group):
    keys = zip(file["frames/scene"].asstr(), file["frames/name"].asstr(), strict=True)
    offsets = file[f"{group}/offsets"][()]
    return {f"{s}/{n}": slice(*offsets[i : i + 2]) for i, (s, n) in enumerate(keys)}


def test_the_whole_chain_prints_the_distances(kitti, expected):
    chain = (
        f"lidartools convert {kitti} | lidartools voxelize | lidartools describe | lidartools "
        "distance"
    )
    printed = [line.split() for line in shell(chain).stdout.splitlines()]
    answer = expected("distance")
    for name, row in zip(answer["scenes"], answer["distance"], strict=True):
        assert [name, *(f"{value:.3f}" for value in row)] in printed
    assert_close(piped(chain), answer, 1e-7)


@pytest.mark.parametrize("suffix", ["", "-common"])
def test_describe_and_distance(on_scans, expected, suffix):
    labels = ["--labels", "common"] * bool(suffix)
    assert_close(piped(on_scans("describe", *labels)), expected(f"describe{suffix}"), 1e-8)
    assert_close(piped(on_scans("distance", *labels)), expected(f"distance{suffix}"), 1e-6)


def test_voxels_keep_their_description_under_other_labels_and_without_points(kitti, expected):
    chain = f"lidartools voxelize {kitti} --drop-points | lidartools describe --labels common"
    found, answer = piped(chain)["total"], expected("describe-common")["total"]
    assert_close(
        found, {key: answer[key] for key in ("voxels", "class_points", "descriptor")}, 1e-8
    )
    assert found["range"]["voxels"] == answer["range"]["voxels"]
    assert found["range"]["points"] is None


@pytest.mark.parametrize("size", ["0.05", "0.1", "0.5"])
def test_voxelize(on_scans, expected, size):
    shell(on_scans("voxelize", "--size", size, "--drop-points", "-o", "voxels.h5"))
    with h5py.File("voxels.h5") as file:
        label, count = file["voxels/label"][()], file["voxels/count"][()]
        found = {
            key: {
                "points": count[rows].sum(),
                size: {"voxels": len(label[rows]), "label_sum": label[rows].sum()},
            }
            for key, rows in frames_of(file, "voxels").items()
        }
    frames = expected("voxelize")["frames"]
    assert found == {key: {"points": f["points"], size: f[size]} for key, f in frames.items()}


def test_project_range(on_scans, expected):
    shell(on_scans("project-range", "-o", "images.h5"))
    answers = expected("project-range")["frames"]
    with h5py.File("images.h5") as file:
        pixel = file["points/row"][()].astype(np.int64) * 2048 + file["points/column"][()]
        frames = frames_of(file, "points")
        assert frames.keys() == answers.keys()
        for index, (key, rows) in zip(file["range_image/index"], frames.items(), strict=True):
            assert (index >= 0).sum() == answers[key]["filled"]
            assert pixel[rows].sum() == answers[key]["pixel_sum"]
            assert index[index >= 0].sum() == pytest.approx(answers[key]["index_sum"], rel=1e-6)


@pytest.mark.parametrize("model", ["squeezeseg", "squeezesegv3"])
def test_evaluate(on_scans, data, expected, model):
    partial = ["--partial"] * (model == "squeezesegv3")
    found = piped(on_scans("evaluate", data / "predictions" / model, "--by", "range", *partial))
    assert found["by_range"].pop()["to"] is None
    assert_close(found, expected("evaluate")[model], 1e-9)
    assert len(found["left_out"]) == 10
    assert found["missing"] == ["00/000009"] * len(partial)


def test_a_missing_prediction_is_an_error_unless_partial(kitti, data):
    message = error("evaluate", kitti, data / "predictions/squeezesegv3")
    assert "00/000009" in message
    assert "--partial" in message


def test_ids_from_zero_are_refused_until_named(kitti, data):
    arguments = "evaluate", kitti, data / "predictions/ids-from-zero", "--partial"
    assert "--prediction-ids zero-based" in error(*arguments)
    assert round(result(*arguments, "--prediction-ids", "zero-based")["miou"], 3) == 0.539


@pytest.mark.parametrize("width", [512, 1024, 2048])
@pytest.mark.parametrize(("method", "tolerance"), [("pixel", 1e-5), ("knn", 0.003)])
def test_round_trip_through_a_range_image(kitti, expected, width, method, tolerance):
    found = piped(
        f"lidartools project-range {kitti} --scenes 08 --width {width} | "
        f"lidartools unproject --truth --method {method} | lidartools evaluate"
    )
    assert_close(found, expected("round-trip")["range_image"][f"64x{width} {method}"], tolerance)


@pytest.mark.parametrize("size", ["0.05", "0.1", "0.5"])
def test_round_trip_through_voxels(kitti, expected, size):
    found = piped(
        f"lidartools voxelize {kitti} --scenes 08 --size {size} | lidartools unproject "
        "--truth | lidartools evaluate"
    )
    assert_close(found, expected("round-trip")["voxels"][size], 1e-5)
