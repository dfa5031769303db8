"""`compare` says how many more frames a score needs, and which runs would settle a doubt."""

import csv
import io
from functools import cache

import numpy as np
import pytest
from scipy import optimize, stats
from support import error, result, run

import lidartools
from lidartools.ops.compare.curve import Laws

FRAMES = (100, 200, 400, 800)
SIZES = np.repeat([0.125, 0.25, 0.5, 1], 3)


def law(frames):
    return 0.8 - 3 * frames**-0.5


@cache
def perfect():
    scorer = lidartools.Scorer(classes=["road"])
    scorer.update([0], [0])
    return dict(scorer.compute())


def score(miou, trained_on=None, **tags):
    model = trained_on and {"model": "forest", "training_frames": trained_on}
    changes = {"miou": miou, "iou": {"road": miou}, "tags": tags, "model": model}
    return lidartools.Result(perfect() | changes)


def runs(scatter=0.002, tags=lambda frames: {"frames": frames}):
    return [
        score(law(frames) + scatter * (seed - 1), seed=seed, **tags(frames))
        for frames in FRAMES
        for seed in range(3)
    ]


def saved(results):
    for number, found in enumerate(results):
        found.save(f"{number}.json")
    return [f"{number}.json" for number in range(len(results))]


@pytest.mark.parametrize(
    "tags",
    [
        lambda frames: {"frames": frames},
        lambda frames: {"trained_on": frames},
        lambda frames: {"size": frames / 800, "trained_on": frames},
        lambda frames: {"size": FRAMES.index(frames) + 1, "frames": frames},
        lambda frames: {"size": frames / 800} | ({"frames": 800} if frames == 800 else {}),
    ],
)
def test_a_known_law_is_forecast_in_frames(tags):
    found = lidartools.compare(*runs(tags=tags), target=law(2500), more=1000)
    (curve,) = found["curves"]
    assert len(found["models"]) == 1 and curve["frames"] == list(FRAMES)
    assert curve["frames_needed"] == pytest.approx(2500, rel=0.01)
    low, high = curve["frames_needed_interval"]
    assert 800 < low < 2400 and 2600 < high < 10_000
    for trend in (curve["overall"], curve["by_class"]["road"]):
        assert trend["more"]["gain"] == pytest.approx(law(1800) - law(800), rel=0.01)
        assert trend["more"]["interval"][0] < trend["more"]["gain"] < trend["more"]["interval"][1]


def test_the_answer_comes_first_and_is_in_every_form():
    files, options = saved(runs()), ("--target", "74%", "--more", 1000)
    printed = run("compare", *files, *options, "-o", "c.h5", "-o", "c.csv").stdout
    first = next(line for line in printed.splitlines() if line.startswith("- "))
    assert "needs about 2,500 frames for 74% mIoU" in first
    assert "1,000 more frames would change mIoU by +3.5 points" in printed
    loaded = lidartools.load("c.h5")
    row = next(csv.DictReader(io.StringIO(loaded.text("csv"))))
    assert (row["frames"], int(row["frames_needed"])) == (
        "100",
        loaded["curves"][0]["frames_needed"],
    )
    assert [lidartools.compare(*runs(), target=t)["target"] for t in (74, 0.74)] == [0.74] * 2


def test_targets_that_are_out_of_reach_or_already_met():
    beyond = lidartools.compare(*runs(), target=0.9)
    assert (beyond["curves"][0]["reaches_target"], beyond["curves"][0]["frames_needed"]) == (
        False,
        None,
    )
    assert "does not reach 90% mIoU" in str(beyond)
    met = lidartools.compare(*runs(), target=law(300))
    assert met["curves"][0]["frames_needed"] == pytest.approx(300, abs=1)
    assert "already, with about 30" in str(met)
    assert "already at its smallest size, 100" in str(lidartools.compare(*runs(), target=0.1))


def test_without_frames_a_target_is_told_in_sizes_and_more_is_refused():
    files = saved(runs(tags=lambda frames: {"size": frames / 800}))
    (curve,) = result("compare", *files, "--target", law(2400))["curves"]
    assert curve["frames_needed"] is None and curve["size_needed"] == pytest.approx(3, rel=0.01)
    assert "--tag frames=N" in error("compare", *files, "--more", 10)
    assert "3 training sizes" in error("compare", *files[:6], "--target", 0.7)
    for option, value in (("--target", "high"), ("--target", 101), ("--target", 0), ("--more", 0)):
        assert option in error("compare", *files, option, value, status=2)


def test_frames_never_make_a_model_and_folds_are_seeds():
    assert len(lidartools.compare(score(0.5, frames=100), score(0.6, frames=101))["curves"]) == 1
    folds = lidartools.compare(*(score(0.5, 100 + seed, seed=seed) for seed in range(3)))
    assert [(cell["seeds"], cell["frames"]) for cell in folds["cells"]] == [(3, 101)]
    with pytest.raises(lidartools.DataError, match="frames=many"):
        lidartools.compare(score(0.5, frames="many"))
    with pytest.raises(lidartools.DataError, match="does not say how many frames"):
        lidartools.compare(score(0.5, frames=10), score(0.6, frames=20), score(0.7))


def test_the_interval_ends_where_an_f_test_rejects_the_size():
    scores = np.random.default_rng(1).normal(law(800 * SIZES), 0.002)

    def error_through(size, shift=0, target=0.72):
        def squares(exponent):
            steps = (SIZES + shift) ** -exponent - (size + shift) ** -exponent
            return np.linalg.lstsq(steps[:, None], scores - target)[1][0]

        return optimize.minimize_scalar(squares, bounds=(1e-4, 3)).fun

    needed, ends = Laws(SIZES, scores).size_for(0.72)
    (limit, scale, exponent), _ = optimize.curve_fit(
        lambda s, a, b, c: a - b * s**-c, SIZES, scores
    )
    assert needed == pytest.approx((scale / (limit - 0.72)) ** (1 / exponent), rel=0.005)
    for end in ends:
        least = min(error_through(end, shift / 8) for shift in (0, 0.1, 0.25, 0.5, 1, 2))
        statistic = (least / error_through(needed) - 1) * 9
        assert statistic == pytest.approx(stats.f.ppf(0.95, 1, 9), rel=0.03)


def test_the_interval_holds_the_true_size():
    random, holds = np.random.default_rng(0), []
    for _ in range(60):
        _, (low, high) = Laws(SIZES, random.normal(law(800 * SIZES), 0.005)).size_for(law(2400))
        holds.append(low <= 3 <= (high or np.inf))
    assert np.mean(holds) >= 0.9


@pytest.mark.parametrize("kept", [slice(None), slice(None, None, 3), slice(6, None, 3)])
def test_the_advised_runs_settle_a_noisy_curve(kept):
    made = runs(scatter=0.04)[kept]
    found = lidartools.compare(*made)
    (curve,) = found["curves"]
    assert curve["overall"]["verdict"] == "too noisy to tell"
    scatter = 0.04 if curve["enough_runs"] else 0.001
    for step in curve["runs_to_settle"]:
        assert f"{step['runs']} at {step['frames']} frames" in " ".join(str(found).split())
        for seed in range(step["runs"]):
            miou = law(step["frames"]) + scatter * (seed % 3 - 1)
            made.append(score(miou, frames=step["frames"], seed=10 + seed))
    (curve,) = lidartools.compare(*made)["curves"]
    assert curve["enough_runs"]
    if scatter == 0.04:
        assert (curve["overall"]["verdict"], curve["runs_to_settle"]) == ("still rising", [])


def test_hopeless_noise_is_not_sent_more_seeds():
    made = [score(0.5 + 0.1 * (s - 1), frames=f, seed=s) for f in FRAMES for s in range(3)]
    assert "unlikely to settle it" in " ".join(str(lidartools.compare(*made)).split())
    (curve,) = lidartools.compare(*made[::4], made[-2])["curves"]
    assert sum(step["runs"] for step in curve["runs_to_settle"]) == 6
