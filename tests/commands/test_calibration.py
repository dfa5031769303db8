"""`evaluate --calibration`, against the definitions in plain NumPy."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import rankdata
from support import error, result, run, write_frame

import lidartools

#: The raw ids of the first three classes of SemanticKITTI, after the ignored one.
RAW = np.array([0, 10, 11, 15])
CLASSES, POINTS = 19, 3000


def write_model(folder="model", sharpness=2.0):
    """Three frames, and probabilities for them. Returns the truth, those, and the ranges."""
    random, parts = np.random.default_rng(0), []
    Path(folder, "00").mkdir(parents=True)
    for frame in range(3):
        truth, xyz = random.integers(0, 4, POINTS), random.uniform(-30, 30, (POINTS, 3))
        write_frame("data", RAW[truth], xyz, frame=frame)
        logits = random.normal(size=(POINTS, CLASSES))
        logits[np.arange(POINTS), truth - 1] += 2.5
        scores = np.exp(sharpness * logits)
        scores = (scores / scores.sum(axis=1, keepdims=True)).astype(np.float16)
        np.save(f"{folder}/00/{frame:06d}.npy", scores)
        parts.append((truth, scores.astype(float), np.linalg.norm(xyz, axis=1)))
    truth, scores, ranges = map(np.concatenate, zip(*parts, strict=True))
    return truth[truth > 0], scores[truth > 0], ranges[truth > 0]


def ece(confidence, right):
    bins = np.digitize(confidence, np.arange(1, 10) / 10)
    return sum(
        (bins == b).mean() * abs(confidence[bins == b].mean() - right[bins == b].mean())
        for b in np.unique(bins)
    )


def test_ece_overall_by_class_and_by_range():
    truth, scores, ranges = write_model()
    confidence, predicted = scores.max(axis=1), scores.argmax(axis=1) + 1
    right = predicted == truth
    found = result("evaluate", "data", "model", "--calibration")["calibration"]
    assert found["ece"] == pytest.approx(ece(confidence, right), abs=1e-12)
    assert found["confidence"] == pytest.approx(confidence.mean(), abs=1e-12)
    counts = np.histogram(confidence, np.arange(11) / 10)[0]
    assert [part["points"] for part in found["bins"]] == counts.tolist()
    parts = [(part, predicted == n) for n, part in enumerate(found["by_class"].values(), 1)]
    parts += [(p, (ranges >= p["from"]) & (ranges < (p["to"] or 99))) for p in found["by_range"]]
    assert len(parts) == CLASSES + 6
    for part, chosen in parts:
        assert part["points"] == chosen.sum()
        if chosen.any():
            assert part["ece"] == pytest.approx(ece(confidence[chosen], right[chosen]), abs=1e-12)


def test_how_well_low_confidence_finds_the_errors():
    truth, scores, _ = write_model()
    confidence, wrong = scores.max(axis=1), scores.argmax(axis=1) + 1 != truth
    found = result("evaluate", "data", "model", "--calibration")["calibration"]["error_detection"]
    errors, others = wrong.sum(), (~wrong).sum()
    auroc = (rankdata(-confidence)[wrong].sum() - errors * (errors + 1) / 2) / (errors * others)
    assert found["auroc"] == pytest.approx(auroc, abs=1e-4)
    precisions = [wrong[confidence <= level].mean() for level in confidence[wrong]]
    assert found["average_precision"] == pytest.approx(np.mean(precisions), abs=1e-3)
    least_confident = np.argsort(confidence)[: len(confidence) // 10]
    assert found["errors_found"][10] == pytest.approx(
        wrong[least_confident].sum() / errors, abs=2e-3
    )


def test_shards_merge_exactly_and_two_models_stand_side_by_side():
    write_model("sharp", 4)
    write_model("soft", 1)
    arguments = ["evaluate", "data", "sharp", "--against", "soft", "--calibration"]
    for shard in range(2):
        run(*arguments, "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    whole = result(*arguments)
    assert result("merge", "1.h5", "0.h5") == whole
    alone = result("evaluate", "data", "soft", "--calibration")
    assert whole["against"]["calibration"] == alone["calibration"]
    printed = " ".join(run(*arguments).stdout.split())
    assert "is overconfident" in printed.split("soft: ECE")[0]
    assert "is underconfident" in printed.split("soft: ECE")[1]


def test_points_without_probabilities_are_left_out_and_counted():
    write_frame("data", [10, 10, 10, 0])
    scores = np.zeros((4, CLASSES), np.float32)
    scores[[0, 3], 0], scores[1, :2] = 1, [0.25, 0.75]
    Path("model/00").mkdir(parents=True)
    np.save("model/00/000000.npy", scores)
    found = lidartools.evaluate("data", "model", calibration=True)
    calibration = found["calibration"]
    assert (calibration["points"], calibration["without_probability"]) == (2, 1)
    assert (calibration["ece"], calibration["bins"][9]["points"]) == (0.375, 1)
    assert "1 labelled point." in " ".join(str(found).split())


def test_classes_alone_are_refused(predicted):
    assert "no probabilities" in error("evaluate", predicted, "--calibration")
    assert "not --voxels" in error("evaluate", predicted, "--calibration", "--voxels", 1, status=2)
