"""`describe` and `distance` on cases small enough to work out by hand."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon, pdist, squareform
from support import error, piped, result, run, shell, spread, write_frame
from writers import write_las

CAR, PERSON, ROAD, TREE, POLE = 10, 30, 40, 70, 80


def instance(raw, number):
    return raw | number << 16


def test_shares_by_point_and_by_voxel_say_which_is_which():
    write_frame("data", [ROAD] * 100 + [POLE] * 3, [[-5.1, 0.1, 0.1]] * 100 + spread(3).tolist())
    total = result("describe", "data")["total"]
    assert (total["class_points"]["road"], total["class_points"]["pole"]) == (100, 3)
    assert (total["descriptor"]["road"], total["descriptor"]["pole"]) == (0.25, 0.75)
    table = run("describe", "data", "--format", "table").stdout
    assert "by point  by voxel" in table
    assert ["pole", "1", "3", "2.91%", "75.00%"] in [
        line.split()[:5] for line in table.splitlines()
    ]


def test_the_unlabelled_share_is_shown_per_scene():
    write_frame("data", [0] * 95 + [CAR] * 5)
    write_frame("data", [CAR], scene="01")
    assert [s["unlabelled_share"] for s in result("describe", "data")["scenes"].values()] == [
        0.95,
        0,
    ]
    assert "95.00%" in run("describe", "data", "--format", "table").stdout


def test_range_bins_are_half_open_and_invalid_points_are_counted():
    write_frame(
        "data",
        [CAR] * 6,
        [[9.9, 0, 0], [6, 8, 0], [0, 0, 500], [0, 0, 0], [np.nan, 1, 1], [np.inf, 1, 1]],
    )
    total = result("describe", "data", "--range-edges", "10,20")["total"]
    assert (total["range"]["edges"], total["range"]["points"]) == ([0, 10, 20], [1, 1, 1])
    assert total["range"]["cumulative_point_share"] == pytest.approx([1 / 3, 2 / 3, 1])
    assert (total["points"], total["invalid_points"]) == (3, 3)


def test_a_map_has_no_range_until_it_has_an_origin():
    Path("map.csv").write_text("x,y,z,label\n500000.001,4000000,5,1\n500020,4000000,5,1\n")
    assert result("describe", "map.csv")["total"]["range"] is None
    found = result("describe", "map.csv", "--origin", "500000,4000000,5")
    assert found["total"]["range"]["points"] == [1, 1, 0, 0, 0]
    assert found["channels"]["points"]["deviation"][1] == pytest.approx(9.9995, abs=1e-9)


def test_instances_their_sizes_and_the_objects_behind_them():
    write_frame("data", [CAR, CAR, instance(CAR, 1), CAR] + [instance(PERSON, 1)] * 119)
    write_frame("data", [instance(CAR, 1), instance(252, 1)] + [instance(PERSON, 1)] * 120, frame=1)
    write_frame("data", [ROAD, instance(CAR, 1)], scene="01")
    found = result("describe", "data")
    assert found["scenes"]["00"]["instances_per_frame"]["car"] == 1.5
    assert found["instances"]["car"]["frames_by_count"] == [0, 2, 1]
    assert found["instances"]["person"]["frames_by_count"] == [1, 2]
    assert found["instances"]["person"]["share_under_120"] == 0.5
    assert found["instances"]["person"]["by_size"][3:5] == [1, 1]
    assert found["coverage"]["car"]["objects"] == 3
    assert found["coverage"]["person"] == {
        "points": 239,
        "frames": 2,
        "scenes": 1,
        "objects": 1,
        "thin": ["in one scene", "under 10 objects"],
        "most_in": {"scene": "00", "frame": "000001", "at": None},
    }
    assert "one and the same object for person" in run("describe", "data", "--format", "md").stdout


def test_class_weights_follow_their_formulas():
    write_frame("data", [CAR] + [ROAD] * 3 + [0] * 4)
    weights = result("describe", "data")["class_weights"]
    assert weights["rangenet"]["car"] == pytest.approx(1 / (1 / 8 + 0.001))
    assert weights["randlanet"]["road"] == pytest.approx(1 / (3 / 4 + 0.02))
    assert (weights["inverse_sqrt"]["car"], weights["inverse_sqrt"]["pole"]) == (2, None)


def test_channel_statistics_say_whether_they_cover_points_or_pixels():
    angle = (np.arange(360) + 0.3) * np.pi / 180
    ring = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    write_frame("data", [ROAD] * 720, np.concatenate([10 * ring, 20 * ring]))
    for channels in (
        result("describe", "data", "--pixels")["channels"],
        piped("lidartools project-range data | lidartools describe")["channels"],
    ):
        assert channels["points"]["mean"] == pytest.approx([15, 0, 0, 0, 0.5], abs=1e-5)
        assert channels["pixels"]["mean"] == pytest.approx([10, 0, 0, 0, 0.5], abs=1e-5)
        assert channels["pixels"]["deviation"][1] == pytest.approx(10 / 2**0.5)


def test_the_voxel_layer_sets_the_size_unless_another_is_asked_for():
    write_frame("data", [CAR] * 8)
    start = "lidartools voxelize data --size 4 | lidartools describe"
    assert piped(start)["total"]["voxels"] == 3
    assert piped(f"{start} --size 0.5")["total"]["voxels"] == 8
    assert (
        piped("lidartools voxelize data --grid polar | lidartools describe")["total"]["voxels"] == 8
    )


#: For each scene and frame: points of car, road and vegetation, each in its own voxel.
COUNTS = {
    "00": [(1, 5, 4), (3, 3, 4)],
    "01": [(2, 8, 0)],
    "02": [(1, 1, 8), (1, 2, 7)],
    "08": [(6, 2, 12)],
}


@pytest.fixture
def shares():
    for scene, frames in COUNTS.items():
        for frame, (cars, road, trees) in enumerate(frames):
            ids = [instance(CAR, n + 1) for n in range(cars)] + [ROAD] * road + [TREE] * trees
            write_frame("data", ids, scene=scene, frame=frame)
    return np.array([np.sum(frames, axis=0) / np.sum(frames) for frames in COUNTS.values()])


def test_distances_noise_floor_and_the_classes_behind_them(shares):
    found = result("distance", "data")
    scores = (shares - shares.mean(axis=0)) / shares.std(axis=0)
    cars = np.array([[2], [2], [1], [6]])
    assert np.allclose(found["distance"], squareform(pdist(scores)) / 19)
    assert np.allclose(found["dynamic_distance"], squareform(pdist(scores[:, :1])) / 8)
    assert np.allclose(found["instance_distance"], squareform(pdist(cars / cars.std())) / 8)
    assert np.allclose(
        found["jensen_shannon"], squareform(pdist(shares, lambda a, b: jensenshannon(a, b, 2)))
    )
    within = [
        np.linalg.norm(np.subtract(*COUNTS[scene]) / 10 / shares.std(axis=0)) / 19
        for scene in ("00", "02")
    ]
    floor = found["noise_floor"]["distance"]
    assert (floor["pairs"], floor["min"], floor["max"]) == pytest.approx(
        (2, min(within), max(within))
    )
    assert found["between_sources"][0]["distance"]["median"] == pytest.approx(
        np.median(pdist(scores)) / 19
    )
    assert found["class_extremes"]["road"] == {
        "largest_z": pytest.approx(scores[1, 1]),
        "in_scene": "01",
        "points_there": 8,
    }


def test_pooled_splits_are_compared_on_the_scale_of_the_scenes(shares):
    found = result("distance", "data", "--group", "split")
    train = np.sum([row for scene in ("00", "01", "02") for row in COUNTS[scene]], axis=0) / 50
    assert found["scenes"] == ["train", "valid"]
    assert found["distance"][0][1] == pytest.approx(
        np.linalg.norm((train - shares[3]) / shares.std(axis=0)) / 19
    )
    assert found["jensen_shannon"][0][1] == pytest.approx(jensenshannon(train, shares[3], 2))


def test_two_scenes_have_no_scene_distance_without_a_reference(shares):
    run("describe", "data", "-o", "all.h5")
    alone = result("distance", "data", "--scenes", "00,08")
    assert alone["distance"][0][1] is None
    assert alone["jensen_shannon"][0][1] > 0
    found = result("distance", "data", "--scenes", "00,08", "--reference", "all.h5")
    assert found["distance"][0][1] == result("distance", "all.h5")["distance"][0][3]


def test_descriptions_in_any_form_give_the_distances_of_frames(shares):
    run("describe", "data", "--split", "train", "-o", "a.json", "-o", "a.h5")
    run("describe", "data", "--split", "valid", "-o", "b.json", "-o", "b.h5")
    run("convert", "data", "--split", "train", "-o", "frames.h5")
    whole = result("distance", "data")["distance"]
    for line in (
        "lidartools distance a.json b.h5",
        "cat a.json b.json | lidartools distance",
        "cat a.h5 b.h5 | lidartools distance",
        "lidartools distance frames.h5 b.json",
    ):
        assert piped(line)["distance"] == whole
    found = result("distance", "one=a.h5", "two=b.json")
    assert [row["sources"] for row in found["between_sources"]] == [["one", "one"], ["one", "two"]]


def test_descriptions_that_do_not_compare_are_refused(shares):
    run("describe", "data", "-o", "a.json")
    run("describe", "data", "--labels", "common", "-o", "common.json")
    run("describe", "data", "--size", 1, "-o", "coarse.json")
    assert "other classes" in error("distance", "a.json", "common.json")
    assert "1 m" in error("distance", "a.json", "coarse.json")
    assert "--labels" in error("distance", "a.json", "--labels", "common")
    Path("edited.json").write_text(json.dumps({"kind": "description"}))
    assert "edited.json" in error("distance", "edited.json")
    assert "cut short" in shell("head -c 300 a.json | lidartools distance", status=1).stderr


def test_a_mistyped_scene_or_other_labels_are_errors_on_a_description_too(shares):
    run("describe", "data", "-o", "a.json")
    assert "no scene 8" in error("distance", "a.json", "--scenes", "00,01,8")
    assert "--labels" in error("distance", "a.json", "--labels", "semantickitti-25")


def test_tiles_that_take_no_part_change_no_distance():
    for name, classes in {"a": [2, 2, 5], "b": [2, 5, 6], "c": [6, 6, 2], "d": [9, 10, 11]}.items():
        write_las(f"tiles/{name}.las", classes)
    run("describe", "tiles", "-o", "all.json")
    run("describe", "tiles", "--scenes", "a,b,c", "-o", "three.json")
    three = result("distance", "three.json")["distance"]
    assert result("distance", "all.json", "--scenes", "a,b,c")["distance"] == three
    for scenes in ("a,b", "a,b,c,d"):
        found = result("distance", "tiles", "--scenes", scenes, "--reference", "three.json")
        assert found["distance"][0][1] == pytest.approx(three[0][1])


def test_distance_replaces_no_cloud_that_it_reads():
    Path("clouds").mkdir()
    Path("clouds/a.csv").write_text("x,y,z,label\n1,2,3,4\n")
    assert "an input" in error("distance", "clouds", "-o", "clouds/a.csv", status=2)
