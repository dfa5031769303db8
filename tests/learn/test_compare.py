import json
from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, write_frame

import lidartools
from lidartools.ops.compare import curve

CAR, ROAD = 10, 40
SIZES = np.array([0.125, 0.25, 0.5, 0.75, 1])
#: mIoU by size, from Table VII of Gao et al., "Are We Hungry for 3D LiDAR Data?".
SURVEY = {
    "PointNet++": [19.7, 21.2, 21.5, 21.5, 21.9],
    "SPG": [13.2, 14.5, 15.2, 15.8, 17.1],
    "SqueezeSegV2": [24.4, 28.2, 32.6, 34.5, 37.2],
}


def score(right, points=100, scene="00", labels=None, **tags):
    """A file in which `right` of a frame's car points are found, and all of its road."""
    name = "-".join(map(str, [scene, right, *tags.values()]))
    found = [CAR] * right + [0] * (points - right) + [ROAD] * 5
    write_frame(name, [CAR] * points + [ROAD] * 5, predictions=found, scene=scene)
    tags = {key: str(value) for key, value in tags.items()}
    lidartools.evaluate(name, labels=labels or "common", tags=tags).save(f"{name}.json")
    return f"{name}.json"


def fitted(sizes, scores):
    return curve.Laws(sizes, scores).fit


def test_a_mix_weighs_its_test_sets_equally():
    files = [
        score(900, 1000, "00", train="urban", test="urban"),
        score(1, 10, "01", train="urban", test="rural"),
        score(500, 1000, "00", train="rural", test="urban"),
        score(7, 10, "01", train="rural", test="rural"),
    ]
    found = result("compare", *files, "-o", "c.html", "-o", "c.csv")
    cells = {(cell["train"], cell["test"]): cell for cell in found["cells"]}
    assert cells["urban", "balanced mix"]["iou"]["vehicle"] == pytest.approx(0.5)
    assert cells["urban", "rural"]["iou"]["person"] is None
    box = found["robustness"][0]
    assert [box["min"], box["median"], box["max"]] == pytest.approx([0.55, 0.75, 0.95])
    assert "Robustness" in Path("c.html").read_text()


def test_a_curve_has_a_verdict_for_each_class():
    files = [
        score(round(80 - 20 * size**-0.5) + seed - 1, size=size, seed=seed, model="$_$")
        for size in SIZES
        for seed in range(3)
    ]
    (found,) = result("compare", *files, "-o", "c.png", "-o", "c.h5", "-o", "c.csv")["curves"]
    verdicts = {name: trend["verdict"] for name, trend in found["by_class"].items()}
    assert [verdicts[k] for k in ("vehicle", "ground", "person")] == ["still rising", "level", None]
    low, high = found["by_class"]["vehicle"]["fit"]["interval"]
    assert low < 0.2 * (1 - 2**-0.5) < high
    assert found["overall"]["points"][0]["sd"] == pytest.approx(0.005)
    run("report", "c.h5", "-o", "report.html")
    assert "Still rising: vehicle" in Path("report.html").read_text()
    (alone,) = lidartools.compare(*files[::3])["curves"]
    assert alone["overall"]["verdict"] == "too noisy to tell"


def test_scores_that_do_not_belong_together_are_refused():
    first = score(50, model="a")
    assert "different frames" in error("compare", first, score(50, scene="01", model="b"))
    assert "different frames" in error("compare", first, score(50, 60, model="c"))
    assert "classes" in error("compare", first, score(50, labels="semantickitti", model="d"))
    assert "same tags" in error("compare", first, first)
    assert "size=big" in error("compare", score(50, size="big"))
    Path("edited.json").write_text(json.dumps({"kind": "scores"}))
    assert "edited.json" in error("compare", first, "edited.json")


@pytest.mark.parametrize("exponent", [0.1, 0.5, 1.5])
def test_the_fit_recovers_a_known_law(exponent):
    fit = fitted(SIZES, 0.6 - 0.02 * SIZES**-exponent)
    assert fit.exponent == pytest.approx(exponent, rel=0.02)
    assert fit.gain == pytest.approx(0.02 * (1 - 2**-exponent), rel=0.03)


@pytest.mark.parametrize(("scale", "exponent"), [(0.1, 0.3), (0.03, 1.0), (0, 1.0)])
def test_the_interval_covers_the_true_gain(scale, exponent):
    random, sizes = np.random.default_rng(0), np.repeat(SIZES, 3)
    truth, gain = 0.6 - scale * sizes**-exponent, scale * (1 - 2**-exponent)
    fits = [fitted(sizes, truth + random.normal(0, 0.01, 15)) for _ in range(400)]
    assert 0.9 <= np.mean([fit.interval[0] <= gain <= fit.interval[1] for fit in fits]) < 0.99


def test_noise_gets_no_verdict():
    sizes = np.repeat(SIZES, 3)
    assert fitted(sizes, 0.5 + np.tile([-0.1, 0, 0.1], 5)).verdict(3) == "too noisy to tell"
    assert fitted(sizes, np.zeros(15)).verdict(3) == "too noisy to tell"


def test_a_curve_that_rose_once_is_not_still_rising():
    scores = np.repeat([0.25, 0.6, 0.65, 0.65, 0.65], 3) + np.tile([-0.05, 0, 0.05], 5)
    assert fitted(np.repeat(SIZES, 3), scores).verdict(3) != "still rising"


@pytest.mark.parametrize("scores", SURVEY.values())
def test_the_surveys_last_column_follows_from_the_others(scores):
    fit = fitted(SIZES[:4], np.array(scores[:4]) / 100)
    assert 100 * fit.at(1.0) == pytest.approx(scores[4], abs=1.3)
    assert 100 * fit.at(1.0) > scores[3]
