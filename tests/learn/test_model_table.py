"""The paper's table: models in rows, named by tags or files, beside published ones."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, write_frame

import lidartools

CLASSES = ["car", "bicycle", "bicyclist", "other-vehicle", "traffic-sign"]


def score(path, found, **tags):
    """Of each class's 100 points, `found` are right and the rest have no prediction."""
    label = np.repeat(np.arange(5), 100)
    right = np.tile(np.arange(100), 5) < np.repeat(np.broadcast_to(found, 5), 100)
    scorer = lidartools.Scorer(classes=CLASSES)
    scorer.update(label, np.where(right, label, 255))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    scorer.compute(tag=tags).save(path)
    return path


def table(*arguments):
    """The first Markdown table's cells, by the first of each row."""
    text = run("compare", *arguments, "--format", "md").stdout
    lines = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0].splitlines()
    rows = [[cell.strip() for cell in line.strip("|").split(" | ")] for line in lines]
    return {row[0]: row[1:] for row in rows if row[0] != "---"}


def published(text, **tags):
    Path("paper.csv").write_text(text)
    return score("ours.json", 50, **tags), "--published", "paper.csv"


def test_models_are_rows_in_percent_with_the_best_in_bold():
    files = score("a.json", [90, 10, 0, 50, 60]), score("b.h5", [80, 30, 0, 50, 70])
    assert table(*files) == {
        "model": ["mIoU", *CLASSES],
        "a": ["42.0", "**90.0**", "10.0", "0.0", "**50.0**", "60.0"],
        "b": ["**46.0**", "80.0", "**30.0**", "0.0", "**50.0**", "**70.0**"],
    }
    printed = run("compare", *files).stdout
    assert printed.index("b has 46.0% mIoU, 4.0 points ahead of a") < printed.index("46.0*")
    assert "only in car: 10.0 points behind a" in printed


@pytest.mark.parametrize(("lead", "verdict"), [(4, "within"), (5, "beyond")])
def test_seeds_give_a_deviation_and_judge_the_lead(lead, verdict):
    # With a deviation of 2 over three seeds each, Welch's margin is 4.53.
    files = [
        score(f"{name}-seed{seed}.json", start + 2 * seed, seed=seed)
        for name, start in (("a", 50), ("b", 50 + lead))
        for seed in range(3)
    ]
    assert table(*files)["a"] == ["52.0 ±2.0"] * 6
    assert f"{verdict} the scatter" in lidartools.compare(*files).text("md")


def test_a_single_run_shows_its_interval():
    for name in "ab":
        for frame in range(8):
            right = 2 + frame if name == "a" else 9
            guesses = [10] * right + [40] * (20 - right)
            write_frame(name, [10] * 10 + [40] * 10, predictions=guesses, frame=frame)
        run("evaluate", name, "--labels", "common", "--ci", "--block-frames", 1, "-o", f"{name}.h5")
    low, high = lidartools.load("a.h5")["ci"]["miou"]
    assert table("a.h5", "b.h5")["a"][0].endswith(rf"\[{100 * low:.1f}, {100 * high:.1f}\]")


@pytest.mark.parametrize(
    ("files", "models"),
    [
        ({"s/a.json": {}, "s/b.json": {}}, ["a", "b"]),
        ({"r/a/scores.json": {}, "r/b/scores.json": {}}, ["a", "b"]),
        ({"x/a.json": {}, "y/a.json": {}, "y/b.json": {}}, ["x/a", "y/a", "y/b"]),
        ({"a/0.json": {"seed": 0}, "a/1.json": {"seed": 1}, "b/0.json": {"seed": 0}}, ["a", "b"]),
        ({"0.json": {"seed": 0}, "1.json": {"seed": 1}}, ["model"]),
        ({"v1.json": {"model": "m"}, "v2.json": {"model": "m"}}, ["v1", "v2"]),
        ({"a.json": {"model": "m"}, "b.json": {}}, ["m", "b"]),
        (
            {"a.json": {"model": "m"}, "b.json": {"model": "m"}, "c.json": {"model": "a"}},
            ["m (a)", "m (b)", "a"],
        ),
    ],
)
def test_models_are_named_after_their_files(files, models):
    paths = [score(path, 50, **tags) for path, tags in files.items()]
    assert result("compare", *paths)["models"] == models


def test_a_stated_name_is_obeyed():
    first, second = score("a.json", 50, model="x"), score("b.json", 60, model="x")
    assert result("compare", f"Ours={first}", second)["models"] == ["Ours", "x"]
    first, second = lidartools.load(first), lidartools.load(second)
    with pytest.raises(lidartools.DataError, match='"NAME", scores'):
        lidartools.compare(first, second)
    assert lidartools.compare(("a", first), ("b", second))["models"] == ["a", "b"]


def test_other_test_sets_and_training_frames_are_not_ranked_together():
    files = [
        score("a.json", 90, model="a", test="town"),
        score("b.json", 50, model="b", test="park"),
    ]
    assert "**" not in lidartools.compare(*files).text("md")
    seen = lidartools.Result(
        dict(lidartools.load(score("c.json", 90))) | {"frames_seen_in_training": 1}
    )
    seen.save("c.json")
    rows = table("c.json", score("d.json", 50), score("e.json", 60))
    assert rows["c (trained on these frames)"][0] == "90.0" and rows["e"][0] == "**60.0**"


@pytest.mark.parametrize(
    "text",
    [
        "model,miou,car,bicycle,bicyclist,other-vehicle,traffic-sign\nNet,0.6,0.9,0.005,,-,0.4\n",
        "Method,Year,mIoU (%),Cars,Bicycle,Bicyclist,o. veh.,Sign\n"
        "Net,2020,60,90,0.5,n/a,\u2013,40\n",
        "\ufeffTable 2\n\n;Mean IoU;IoU car;BICYCLE;Traffic Sign\nNet;60,0%;90 %;0,5%;**40**\n",
        "name\tmIoU\tcar\tbicycle\ttraffic_sign\nPoint-based\t\t\t\t\nNet\t60\t90\t.5\t40*\n",
    ],
)
def test_published_rows_as_people_type_them(text):
    (row,) = result("compare", *published(text))["published"]
    assert (row["model"], row["mean"]) == ("Net", 0.6)
    assert list(row["iou"].values()) == [0.9, 0.005, None, None, 0.4]


def test_published_rows_are_marked_and_each_has_its_own_unit():
    arguments = published("model,mIoU,car,FPS\nA,60 ± 0.5,40,12\nB,0.45,0.7,3\nC,,0.9,\n")
    rows = table(*arguments, "-o", "c.h5")
    assert [row[:2] for row in rows.values()][1:] == [
        ["**60.0** ±0.5", "40.0"], ["45.0", "**70.0**"], ["-", "0.9"], ["50.0", "50.0"],
    ]  # fmt: skip
    assert list(rows)[1:] == ["A †", "B †", "C †", "ours"]
    loaded = lidartools.load("c.h5")
    assert "the columns FPS" in str(loaded) and "† As published" in str(loaded)
    assert loaded.text("csv").count(",True") == 3 * 6
    assert "is, or holds, an input" in error("compare", *arguments, "-o", "paper.csv", status=2)


def test_a_mean_over_other_classes_or_on_another_test_set_is_not_ranked():
    heads = f"model,split,mIoU,{','.join(CLASSES)}\n"
    text = heads + "A,val,70,40,40,40,40,40\nB,Val,45,45,45,45,45,45\nC,test,99,,,,,\n"
    rows = table(*published(text, test="val"))
    assert {name: row[0] for name, row in rows.items()} == {
        "model": "mIoU", "A †": "70.0", "B †": "45.0", "ours": "**50.0**",
    }  # fmt: skip
    printed = " ".join(run("compare", *published(text, test="val")).stdout.split())
    assert "of A is over other classes" in printed and "rows on test stand apart" in printed


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "model,miou,car,bicycle"),
        ("model,mIoU\n", "no scores"),
        ("model,bicy.\nA,1\n", "bicycle or bicyclist"),
        ("model,trafic-sign\nA,1\n", "the class traffic-sign?"),
        ("model,car,Car\nA,1,2\n", "both stand for car"),
        ("model,mIoU\nA,good\n", "line 2: mIoU is 'good'"),
        ("model,mIoU\nA,631\n", "line 2"),
        ("model,mIoU\nA,-5\n", "line 2"),
        ("model,mIoU,car\nA,63,1,90,2\n", "5 cells"),
        ("model,mIoU,car\nA,63\n", "2 cells"),
        ("model,mIoU\nA,1\nA,2\n", "also on line 2"),
        ("model,mIoU\n,63\n", "no name"),
    ],
)
def test_a_doubtful_file_is_refused(text, advice):
    assert advice in error("compare", *published(text))


def test_the_latex_is_one_table_that_compiles():
    arguments = published('model,mIoU,car\n"A & B_2 \\input{x} 5%",60 ± 1,40\n')
    run("compare", *arguments, "-o", "table.tex")
    text = Path("table.tex").read_text()
    assert text.count(r"\begin{tabular}") == 1 and r"\textbf{60.0}" in text
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(paper + r"\begin{document}\input{table}\end{document}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout
