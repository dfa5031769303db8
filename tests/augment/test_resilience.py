"""`compare` on scores of corrupted frames."""

import csv
import io

import numpy as np
import pytest
from support import error, result, run, write_frame

import lidartools

#: Accuracy in percent: clean, then each corruption's levels.
ACCURACY = {
    "base": {"clean": 80, "fog:light": 70, "fog:heavy": 50, "crosstalk:light": 40},
    "new": {"clean": 90, "fog:light": 85, "fog:heavy": 75, "crosstalk:light": 70},
}


def score(path, percent, **tags):
    # Corruption changes which points there are.
    points = 100 if tags["corruption"] == "clean" else 200
    right = np.arange(points) < percent * points / 100
    frames = lidartools.from_arrays(
        label=np.full(points, 10), prediction=np.where(right, 10, 40), label_set="semantickitti"
    )
    tags = {key: value for key, value in tags.items() if value != "clean"}
    lidartools.evaluate(frames, tag=tags).save(path)
    return path


@pytest.fixture
def files():
    """Only their names tell the models apart."""
    return [
        score(f"{model}-{corruption.replace(':', '-')}.json", percent, corruption=corruption)
        for model, own in ACCURACY.items()
        for corruption, percent in own.items()
    ]


def compared(*files):
    return result("compare", *files, "--metric", "accuracy")


def test_rates_and_errors_are_robo3d_s(files):
    found = compared(*files)
    assert [(cell["model"], cell["mean"]) for cell in found["cells"]] == [
        ("base", 0.8),
        ("new", 0.9),
    ]
    base, new = found["resilience"]
    assert base["mean_resilience_rate"] == pytest.approx(((70 + 50) / (2 * 80) + 40 / 80) / 2)
    assert base["mean_corruption_error"] == 1
    assert new["mean_corruption_error"] == pytest.approx(((15 + 25) / (30 + 50) + 30 / 60) / 2)
    assert list(new["by_corruption"]["fog"]["levels"].items()) == [("light", 0.85), ("heavy", 0.75)]

    text = run("compare", *files, "--metric", "accuracy", "--format", "md").stdout
    assert "new keeps 83.3%" in text and "least under crosstalk: 77.8%" in text
    assert "| new | 83.3 | 50.0 | 90.0 | 70.0 | 80.0 |" in text
    table = run("compare", *files, "--metric", "accuracy", "--format", "csv").stdout
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["level"] == "heavy"]
    assert [(row["model"], row["mean"]) for row in rows] == [("base", "0.5"), ("new", "0.75")]


def test_a_model_that_skips_a_level_gets_no_mean(files):
    _, new = compared(*(file for file in files if file != "new-fog-heavy.json"))["resilience"]
    assert new["mean_resilience_rate"] is new["by_corruption"]["fog"]["mean"] is None
    assert new["by_corruption"]["crosstalk"]["resilience_rate"] == pytest.approx(70 / 90)


def test_only_seeds_that_were_corrupted_count_as_clean():
    runs = [("clean", 0, 80), ("clean", 1, 60), ("fog", 0, 40)]
    files = [score(f"{c}{seed}.json", n, corruption=c, seed=seed) for c, seed, n in runs]
    assert compared(*files)["resilience"][0]["mean_resilience_rate"] == 0.5


def test_resilience_needs_clean_scores_and_one_corruption_is_a_test_set(files):
    assert "on clean ones" in error("compare", *files[1:4])
    assert "new-fog-light.json is a score on" in error("compare", *files[:4], *files[5:])
    found = compared(files[1], files[5])
    assert not found["resilience"] and len(found["cells"]) == 2


def scored(path, corrupt=None, **selection):
    """Ideal predictions, made after any corruption."""
    frames = lidartools.open("data", **selection)
    frames = lidartools.augment(frames, corrupt=corrupt) if corrupt else frames
    images = lidartools.project_range(frames, width=16)
    lidartools.evaluate(lidartools.unproject(images, truth=True)).save(path)
    return path


def test_corrupted_frames_must_be_the_clean_ones():
    for scene, frame in (("08", 0), ("08", 1), ("00", 0)):
        write_frame("data", [10, 40], scene=scene, frame=frame)
    clean = scored("clean.json", scenes="08", frames=":1")
    assert compared(clean, scored("same.json", "crosstalk:1", scenes="08", frames=":1"))[
        "resilience"
    ]
    for other in ({"scenes": "08", "frames": "1:"}, {"scenes": "00"}):
        corrupted = scored("other.json", "crosstalk:1", **other)
        assert "on different frames" in error("compare", clean, corrupted)


def test_predictions_from_before_a_corruption_are_no_score_under_it():
    xyz = [[5, 0, 0], [0, 5, 0]]
    frames = lidartools.from_arrays(xyz, label=[1, 2], prediction=[1, 2], sensor="vlp16")
    lidartools.augment(frames, corrupt="motion-blur:3").save("noisy.h5")
    stale = lidartools.evaluate("noisy.h5")
    assert not stale["tags"] and "before the frames were corrupted" in stale["scored"]
    fresh = lidartools.unproject(lidartools.project_range("noisy.h5", width=16), truth=True)
    assert lidartools.evaluate(fresh)["tags"] == {"corruption": "motion-blur:heavy"}
    assert lidartools.evaluate("noisy.h5", fresh)["tags"] == {"corruption": "motion-blur:heavy"}
