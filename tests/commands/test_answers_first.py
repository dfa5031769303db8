"""What `describe` and `distance` say first, and what they leave for --all."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from support import result, run, write_frame
from writers import write_las

from lidartools.render.figures.sheet import panels_of
from lidartools.render.kinds import page_of

BICYCLIST, ROAD, BUILDING, TREE = 31, 40, 50, 70


def printed(*arguments):
    return run(*arguments, "--format", "table").stdout


def findings(*arguments):
    return " ".join(page_of(result(*arguments)).answers)


def write_scenes(**scenes):
    for scene, counts in scenes.items():
        ids = np.repeat([ROAD, BUILDING, TREE, BICYCLIST], counts)
        write_frame("data", ids, scene=scene.removeprefix("s"))


def test_likeness_does_not_rest_on_a_class_of_one_point_or_a_scene_of_few():
    write_scenes(
        s00=(1000, 500, 500, 0),
        s01=(1000, 500, 500, 1),
        s02=(800, 600, 600, 0),
        s03=(200, 200, 1600, 0),
        s04=(0, 5, 0, 0),
    )
    z_scored = np.array(result("distance", "data")["distance"])
    assert z_scored[0, 1] > z_scored[0, 2]
    text = findings("distance", "data")
    assert "Most alike are 00 and 01" in text and "bicyclist" not in text
    apart = jensenshannon([1000, 500, 500, 1], [200, 200, 1600, 0], 2)
    assert f"Least alike are 01 and 03 (Jensen-Shannon distance {apart:.3f})" in text
    assert "vegetation (25.0% against 80.0%)" in text
    assert "under 500 labelled points: 04" in text
    whole = " ".join(printed("distance", "data", "--all").split())
    assert whole.count("however few") == whole.count("bicyclist (1 point in 01)") == 1


def test_a_thin_class_names_the_frame_with_most_of_it():
    for frame, count in enumerate([1, 3, 0]):
        write_frame("data", [ROAD] * 3000 + [BICYCLIST] * count, frame=frame)
    assert "bicyclist (4 points, most in 00/000001)" in findings("describe", "data")


def test_a_table_that_an_option_asks_for_is_printed():
    write_scenes(s00=(5, 3, 1, 0), s01=(1, 3, 5, 0), s08=(3, 5, 1, 0))
    for title, command, option in (
        ("by range", "describe", ["--range-edges", "2,4"]),
        ("over pixels", "describe", ["--pixels"]),
        ("\nJensen-Shannon distance\n", "distance", ["--group", "split"]),
    ):
        assert title not in printed(command, "data")
        assert title in printed(command, "data", *option)


def test_all_into_a_pipe_prints_tables():
    write_scenes(s00=(5, 3, 1, 0))
    assert "What holds each class" in run("describe", "data", "--all", env={}).stdout


@pytest.fixture
def long_names():
    random = np.random.default_rng(0)
    for number in range(30):
        xyz = random.uniform(0, 10, (1200, 3)) + np.array([5000 + 10 * number, 0, 0])
        name = f"tiles/a_survey_of_the_whole_country_{7000 + number}_classified_and_final.las"
        write_las(name, random.choice([1, 2, 5, 6], 1200), xyz)


@pytest.mark.parametrize("command", ["describe", "distance"])
def test_many_tiles_fit_a_screen_and_stay_distinct(long_names, command):
    assert len(printed(command, "tiles").splitlines()) <= 50
    whole = printed(command, "tiles", "--all")
    assert all(f"_{7000 + number}_" in whole for number in range(30))


@pytest.mark.parametrize(
    "arguments",
    [
        ["describe", "semantickitti"],
        ["distance", "semantickitti"],
        ["distance", "semantickitti", "--by=geometry"],
        ["describe", "maps/adjacent"],
        ["distance", "maps/adjacent"],
    ],
    ids=" ".join,
)
def test_real_data_takes_one_screen_and_every_figure_has_a_section(data, arguments):
    command, folder, *options = arguments
    lines = printed(command, data / folder, *options, "-o", "result.json").splitlines()
    assert len(lines) <= 50 and lines[2].startswith("- ")
    summary = json.loads(Path("result.json").read_text())
    names = [panel.name for panel in panels_of(summary)]
    placed = [name for section in page_of(summary).sections for name in section.figures]
    assert names and len(set(names)) == len(names) and set(names) <= set(placed)
