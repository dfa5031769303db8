"""What someone meets between their predictions and their paper: defaults, advice and length."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, write_frame, write_predictions

import lidartools
from lidartools.core.errors import DataError

CAR, ROAD = 10, 40
KITTI = ("--label-set", "semantickitti")


def test_advice_about_a_late_id_of_the_other_model_works():
    for frame in range(12):
        write_frame("truth", [CAR, ROAD], frame=frame)
        write_predictions("first", [CAR, ROAD], frame=frame)
        write_predictions("other", [CAR, ROAD if frame < 11 else 7], frame=frame)
    scoring = ("evaluate", "truth", "first", *KITTI, "--against", "other")
    message = error(*scoring)
    assert "000011" in message and "--against-ids" in message and "--prediction-ids" not in message
    Path("ids.yaml").write_text("10: car\n40: road\n7: road\n")
    assert result(*scoring, "--against-ids", "ids.yaml")["against"]["other"]["accuracy"] == 1

    # A fault of the first model still names the first model's option.
    message = error("evaluate", "truth", "other", *KITTI, "--against", "first")
    assert "--prediction-ids" in message and "--against-ids" not in message


def test_the_commonest_error_leads_to_its_place():
    for scene in ("00", "01"):
        write_frame("truth", [CAR, ROAD, ROAD], scene=scene)
    write_predictions("model", [CAR, CAR, ROAD], scene="01")
    scoring = ("evaluate", "truth", "model", *KITTI)
    assert "region` finds where" in " ".join(run(*scoring).stdout.split())
    printed = run(*scoring, "--by", "region", "-o", "scores.h5").stdout
    assert "finds where" not in " ".join(printed.split())

    (line,) = (line for line in printed.splitlines() if "lidartools view" in line)
    assert run(*line.split()[1:]).stderr == ""
    assert "lidartools report" in error("view", "scores.h5", "-o", "page.html")


@pytest.mark.parametrize(("ids", "color"), [([CAR, CAR], "height"), ([CAR, ROAD], "label")])
def test_labels_that_are_all_alike_are_not_the_default_colour(ids, color):
    write_frame("truth", ids)
    run("view", "truth", *KITTI, "-o", "usual.html")
    run("view", "truth", *KITTI, "-o", "stated.html", "--color", color)
    assert Path("usual.html").read_bytes() == Path("stated.html").read_bytes()


@pytest.mark.parametrize(("east", "are_rooms"), [(0, True), (500_000, False)])
def test_commands_agree_on_which_clouds_have_coordinates_of_their_own(east, are_rooms):
    xyz = np.random.default_rng(0).uniform(0, 10, (4000, 3)) + np.array([east, 0, 0])
    clouds = [lidartools.from_arrays(xyz, scene=name) for name in ("hall", "office")]
    lidartools.open(*clouds).save("clouds.h5")
    assert ("Left out" in run("view", "clouds.h5", "-o", "map.svg").stderr) == are_rooms
    area = result("describe", "clouds.h5")["total"]["ground"]["area"]
    assert area == pytest.approx(200 if are_rooms else 100, rel=0.1)


def test_info_and_labels_fit_a_screen():
    known = [10, 11, 13, 15, 16, 18, 20, 30, 31, 32, 40, 44, 48, 49]
    write_frame("known", known)
    write_frame("unknown", [*known, 7])
    assert "parking" not in run("info", "known", *KITTI).stdout
    assert "parking" in run("info", "known", *KITTI, "--all").stdout
    assert "parking" in run("info", "unknown", *KITTI).stdout

    assert len(run("labels", "semantickitti").stdout.splitlines()) <= 40
    assert "Map into cross-7" in run("labels", "semantickitti", "--all").stdout
    assert "Map into common" in run("labels", "semantickitti", "--into", "common").stdout


def test_a_scorer_refuses_a_mask_and_its_advice_works():
    scorer, label = lidartools.Scorer(classes=2), np.ma.array([0, 1], mask=[False, True])
    with pytest.raises(DataError, match=r"filled\(255\)"):
        scorer.update(label, [0, 0])
    scorer.update(label.filled(255), [0, 0])
    assert scorer.compute()["accuracy"] == 1
    with pytest.raises(DataError, match="score 2 and score 1 have the same tags"):
        lidartools.compare(scorer.compute(), scorer.compute())


def test_a_figure_of_classes_has_no_empty_rows():
    write_frame("truth", [CAR, ROAD])
    for name, ids in {"a": [CAR, ROAD], "b": [CAR, CAR]}.items():
        write_predictions(name, ids)
        run("evaluate", "truth", name, *KITTI, "-o", f"{name}.h5")
    run("compare", "a.h5", "b.h5", "--figure", "classes", "-o", "classes.svg")
    drawn = Path("classes.svg").read_text()
    assert "road" in drawn and "vegetation" not in drawn


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_a_table_of_ablations_with_greek_letters_compiles():
    scorer = lidartools.Scorer(classes=2)
    scorer.update([0, 1], [0, 1])
    names = ["λ=0.1", "(AF)²-S3Net", "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", "a→b ≤≥≈\N{MINUS SIGN}"]
    lidartools.compare(*((name, scorer.compute()) for name in names)).save("table.tex")
    assert r"$\lambda$=0.1" in Path("table.tex").read_text("utf-8")
    Path("paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{table}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout
