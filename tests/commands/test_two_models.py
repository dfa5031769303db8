"""`evaluate --against`: both models by name, each read in its own way, in every breakdown."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, write_frame, write_predictions

import lidartools

#: Car, road and building as SemanticKITTI's raw ids, and counted from zero.
RAW, ZERO_BASED = np.array([10, 40, 50]), np.array([0, 8, 12])
EVERYTHING = ["--by", "range,scene,frame,instance-size,region", "--panoptic"]


@pytest.fixture
def models():
    """Two runs whose folders have the same name. The second's ids count from zero."""
    random = np.random.default_rng(0)
    for scene in ("00", "01"):
        truth = random.integers(0, 3, 2000)
        instances = np.where(truth == 0, random.integers(1, 4, 2000), 0) << 16
        write_frame("data", RAW[truth] | instances, random.uniform(-20, 20, (2000, 3)), scene=scene)
        for name, ids, share in (("big", RAW, 0.1), ("small", ZERO_BASED, 0.3)):
            said = np.where(random.random(2000) < share, (truth + 1) % 3, truth)
            write_predictions(f"{name}/out", ids[said] | instances, scene)
    return ["evaluate", "data", "big/out", "--against", "small/out", "--against-ids", "zero-based"]


def test_the_other_model_has_what_it_would_have_alone(models):
    both = result(*models, *EVERYTHING)
    first = result("evaluate", "data", "big/out", *EVERYTHING)
    other = result("evaluate", "data", "small/out", "--prediction-ids", "zero-based", *EVERYTHING)
    assert both["against"]["names"] == ["big", "small"]
    for key in ("by_range", "by_scene", "by_frame", "by_instance_size", "panoptic"):
        assert both[key] == first[key] != other[key] == both["against"][key]
    assert both["against"]["other"].items() <= other.items()


def test_every_table_names_both(models):
    page = run(*models, *EVERYTHING, "--format", "md").stdout
    tables = [part for part in page.split("\n#") if "\n|" in part]
    for title in ("IoU by class\n", "Overall", "By range", "By scene", "worst frames", "Panoptic"):
        (table,) = [table for table in tables if title in table.split("|")[0]]
        assert "big" in table and "small" in table


def test_advice_on_the_other_models_ids_works(models):
    assert "--against-ids zero-based" in error(*models[:5])
    swapped = ["evaluate", "data", "small/out", "--prediction-ids", "zero-based"]
    run("convert", "data", "--predictions", "big/out", "-o", "big.h5")
    found = result(*swapped, "--against", "mine=big.h5", "--against-ids", "auto")["against"]
    assert found["names"] == ["out", "mine"]
    assert found["other"]["miou"] == result(*models)["miou"]
    assert "without --against" in error("evaluate", "data", "--against-ids", "raw", status=2)


def test_shards_must_read_the_other_model_alike(models):
    run(*models, "--shard", "0/2", "-o", "0.h5")
    run(*models[:-1], "class", "--shard", "1/2", "-o", "1.h5")
    assert "another run" in error("merge", "0.h5", "1.h5")


def test_a_region_says_how_much_of_it_the_other_model_gets_right():
    write_frame("data", [10] * 8 + [40] * 20, np.full((28, 3), 3), [40] * 28)
    write_predictions("other", [10] * 3 + [50] * 5 + [40] * 20)
    (region,) = result("evaluate", "data", "--against", "other", "--by", "region")["by_region"]
    assert (region["points"], region["other_right"]) == (8, 3)


def test_every_figure_saves_alone_and_the_json_renders_again(models):
    run(*models, *EVERYTHING, "-o", "scores.json")
    scores = lidartools.load("scores.json")
    assert {"iou", "difference", "confusion", "range", "range-classes"} <= set(scores.figures)
    assert len(set(scores.figures)) == len(scores.figures)
    scores.save("all.svg", "scores.csv")
    assert "other: range (m)" in Path("scores.csv").read_text()
    assert json.loads(scores.text("json")) == dict(scores)


def test_a_class_of_one_point_is_not_the_darkest_cell():
    from matplotlib.figure import Figure

    from lidartools.render.figures.scores import figures

    write_frame("data", [10] + [40] * 500, predictions=[50] + [40] * 400 + [50] * 100)
    panels = figures(dict(lidartools.evaluate("data")))
    axes = Figure().add_subplot()
    next(panel for panel in panels if panel.name == "confusion").draw(axes)
    assert sorted(text.get_text() for text in axes.texts) == ["100", "20", "80"]
    brightness = axes.images[0].get_array()[..., :3].sum(axis=-1)
    row, column = np.unravel_index(brightness.argmin(), brightness.shape)
    assert axes.get_yticklabels()[row].get_text() == "road"
    assert axes.get_xticklabels()[column].get_text() == "road"


def test_the_default_output_is_one_screen_with_the_findings_first(data, kitti):
    for model in (["squeezeseg"], ["squeezesegv3", "--partial"]):
        printed = run("evaluate", kitti, data / "predictions" / model[0], *model[1:]).stdout
        lines = printed.splitlines()
        assert len(lines) <= 50 and lines[2].startswith("- mIoU is")
