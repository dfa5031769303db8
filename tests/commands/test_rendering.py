"""Tables, figures and pages. The user's names must stay text in each."""

import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from support import error, result, run, shell, write_frame

import lidartools
from lidartools.render.figures.sheet import panels_of

NAMES = ["<b>", "=1+1", "[red]", "$a_b$", "50%", "|", "_x", "\x1b[2J"]
PLAIN = NAMES[:-1]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Each kind of result, with awkward names for scenes and for classes."""
    root = tmp_path_factory.mktemp("names")
    classes = {name: {"ids": [i], "dynamic": True} for i, name in enumerate(NAMES, 1)}
    (root / "set.yaml").write_text(json.dumps({"classes": classes}))
    random = np.random.default_rng(0)
    for name in NAMES:
        for frame in range(2):
            ids = random.integers(1, 9, (2, 60)) | 1 << 16
            write_frame(root / "data", ids[0], predictions=ids[1], scene=name, frame=frame)
    options = {"label_set": root / "set.yaml"}
    return {
        "description": lidartools.describe(root / "data", **options),
        "distances": lidartools.distance(root / "data", **options),
        "scores": lidartools.evaluate(
            root / "data",
            against=root / "data",
            by=("scene", "frame", "range"),
            panoptic=True,
            block_frames=1,
            **options,
        ),
        "info": lidartools.info(root / "data", **options),
        "labels": lidartools.labels(root / "set.yaml"),
    }


each_kind = pytest.mark.parametrize(
    "kind", ["description", "distances", "scores", "info", "labels"]
)


@each_kind
def test_names_stay_text_in_tables(results, kind):
    table, markdown, latex = (results[kind].text(format) for format in ("table", "md", "tex"))
    assert all(name in table for name in PLAIN)
    assert max(map(len, table.splitlines())) <= 80
    assert "\x1b" not in table + markdown + latex
    assert all(text in markdown for text in ("&lt;b&gt;", r"\[red\]", r"\$a\_b\$", r"\|"))
    assert all(
        text in latex for text in (r"\textless{}b", r"\$a\_b\$", r"50\%", "{[}red{]}", r"\textbar")
    )
    cells = {cell for row in csv.reader(io.StringIO(results[kind].text("csv"))) for cell in row}
    assert {"'=1+1", "<b>", "|"} <= cells
    assert not any(cell.startswith("=") for cell in cells)


@each_kind
def test_names_stay_text_in_figures(results, kind):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        results[kind].save("out.svg")
    assert set(PLAIN) <= set(ElementTree.parse("out.svg").getroot().itertext())


def drawn(summary):
    axes = {}
    with matplotlib.rc_context({"text.parse_math": False}):
        for panel in panels_of(summary):
            axes[panel.title.split(" (")[0]] = Figure().add_subplot()
            panel.draw(axes[panel.title.split(" (")[0]])
    return axes


def test_figures_of_a_description_draw_the_data_s_own_numbers(drives):
    frames = list(lidartools.open(drives))
    axes = drawn(lidartools.describe(drives).summary)
    label, xyz = (np.concatenate([frame[name] for frame in frames]) for name in ("label", "xyz"))
    shares = 100 * np.bincount(label, minlength=20)[1:] / len(label)
    assert np.nan_to_num(axes["Class shares"].lines[0].get_xdata()) == pytest.approx(shares)
    holding = np.sum(
        [np.bincount(frame["label"], minlength=20)[1:] > 0 for frame in frames], axis=0
    )
    assert (
        np.nan_to_num(axes["What holds each class"].lines[0].get_xdata()).tolist()
        == holding.tolist()
    )
    within = [
        (np.linalg.norm(xyz.astype(float), axis=1) < edge).mean() for edge in (0, 10, 30, 50, 70)
    ]
    assert axes["Labelled data within each range"].lines[0].get_ydata() == pytest.approx(within)

    cars = [np.unique(f["instance"][f["label"] == 1], return_counts=True)[1] for f in frames]
    (legend,) = axes["Instances in a frame"].figure.legends
    curve = [text.get_text() for text in legend.texts].index("car")
    assert axes["Instances in a frame"].lines[curve].get_ydata() == pytest.approx(
        np.bincount(list(map(len, cars))) / 20
    )
    assert axes["Points in an instance"].lines[curve].get_ydata()[3] == pytest.approx(
        (np.concatenate(cars) < 120).mean()
    )
    stack = axes["Instances per frame, by scene"].collections[0].get_paths()[0].vertices
    assert stack[stack[:, 1] == -0.5, 0].max() == np.mean(list(map(len, cars[:5])))


def test_figures_of_scores_and_distances_draw_the_data_s_own_numbers(predicted):
    truth, guess = (
        np.concatenate([f[name] for f in lidartools.open(predicted)])
        for name in ("label", "prediction")
    )
    axes = drawn(lidartools.evaluate(predicted).summary)
    iou = [
        ((truth == c) & (guess == c)).sum() / max(((truth == c) | (guess == c)).sum(), 1)
        for c in range(1, 20)
    ]
    assert [bar.get_width() for bar in axes["IoU, with support"].patches] == pytest.approx(iou)
    matrix = axes["Where each true class goes"]
    columns = [label.get_text() for label in matrix.get_xticklabels()]
    printed = {text.get_position(): text.get_text() for text in matrix.texts}
    assert printed[columns.index("car"), 0] == f"{100 * (guess[truth == 1] == 1).mean():.0f}"

    shares = np.array(
        [list(s["descriptor"].values()) for s in lidartools.describe(predicted)["scenes"].values()]
    )
    scores = (shares - shares.mean(axis=0)) / (shares.std(axis=0) + 1e-300)
    matrix = np.linalg.norm(scores[:, None] - scores, axis=2) / 19
    axes = drawn(lidartools.distance(predicted).summary)
    assert np.allclose(axes["Scene distance"].images[0].get_array(), matrix)
    box = axes["Scene distance: spread"].patches[0].get_path().vertices[:, 0]
    assert [box.min(), box.max()] == pytest.approx(
        np.quantile(matrix[np.triu_indices(4, 1)], [0.25, 0.75])
    )


def test_a_result_saves_by_every_ending(predicted):
    starts = {
        "h5": b"\x89HDF",
        "json": b"{",
        "csv": b"by,",
        "md": b"## ",
        "tex": b"% ",
        "png": b"\x89PNG",
        "svg": b"<?xml",
        "pdf": b"%PDF",
        "html": b"<!doctype",
    }
    printed = result("evaluate", predicted, *(f"--output=out.{ending}" for ending in starts))
    assert all(
        Path(f"out.{ending}").read_bytes().startswith(start) for ending, start in starts.items()
    )
    assert printed == json.loads(Path("out.json").read_text()) == dict(lidartools.load("out.h5"))


def has_color(path, color):
    return (abs(imread(path)[..., :3] * 255 - color).max(axis=2) < 2).sum() > 300


def test_view_colours_a_frame_and_draws_each_layer(predicted):
    run("view", predicted, "-o", "label.png")
    run("view", predicted, "--color", "error", "-o", "error.png")
    road, wrong = (255, 0, 255), (255, 64, 38)
    assert [
        has_color(name, color) for name in ("label.png", "error.png") for color in (road, wrong)
    ] == [True, False, False, True]
    shell(
        f"lidartools voxelize {predicted} --frames 0 | lidartools project-bev --grid polar | "
        "lidartools sample --points 900 | lidartools view --color range -o layers.svg"
    )
    assert all(
        words in Path("layers.svg").read_text()
        for words in ("voxel centroids", "900 sampled", "480 x 360", "16 x 128")
    )
    write_frame("data", [10])
    assert "no predictions" in error("view", "data", "--color", "error", "-o", "out.png")
