"""Splits of maps keep a gap between points, and every split seeks each class in every part."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pyproj
import pytest
from scipy.spatial import cKDTree
from support import IDENTITY, error, run, write_frame

import lidartools
from lidartools.ops import boxes
from lidartools.ops.split import ground

CAR, BICYCLE, ROAD = 10, 11, 40


@pytest.fixture
def few_tries(monkeypatch):
    monkeypatch.setattr(ground, "_MOST_TRIES", 200)


def write_map(name="map.csv", heading="x,y,z,label", corner=(5e5, 6e6), unit=1.0, rare=()):
    """160 x 120 m of classes 1 and 2, with one point of class 3 at each `rare` place."""
    random = np.random.default_rng(0)
    xy = np.vstack([random.uniform(0, [160, 120], (4000, 2)), *rare])
    labels = np.append(random.integers(1, 3, 4000), [3] * len(rare))
    rows = np.column_stack([xy / unit + corner, np.zeros(len(xy)), labels])
    np.savetxt(name, rows, "%.8f,%.8f,%d,%d", header=heading, comments="")


def points_of(source, lists, column="xyz"):
    frames = lidartools.open(source)
    found = {key: frames.read(number, column)[column] for number, key in enumerate(frames.keys)}
    return {name: np.concatenate([found[key] for key in keys]) for name, keys in lists.items()}


def least_distance(parts):
    pairs = combinations([xyz[:, :2] for xyz in parts.values()], 2)
    return min(cKDTree(one).query(other, distance_upper_bound=40)[0].min() for one, other in pairs)


@pytest.mark.parametrize(("overlap", "gap"), [(0, None), (0, 25), (4, None), (4, 0)])
def test_no_two_lists_come_within_the_gap(few_tries, overlap, gap):
    write_map()
    lidartools.tile("map.csv", size=20, overlap=overlap).save("patches.h5")
    lists = lidartools.split("patches.h5", valid=0.1, gap=gap, repeats=0)
    assert list(lists) == ["train", "valid", "test"]
    assert least_distance(points_of("patches.h5", lists)) > (10 if gap is None else gap)


def test_the_gap_is_in_metres_and_holds_between_groups(few_tries):
    write_map(heading="x (ft),y (ft),z (ft),label", corner=(0, 0), unit=0.3048)
    lidartools.tile("map.csv", size=20).save("patches.h5")
    groups = {"west": "x0_*,x20_*,x40_*,x60_*", "east": "x80_*,x1*"}
    for seed in range(3):
        lists = lidartools.split("patches.h5", group=groups, repeats=0, seed=seed)
        mix = {name: lists[name] for name in ("mix-train", "mix-test")}
        assert least_distance(points_of("patches.h5", mix)) * 0.3048 > 10


def test_tiles_in_degrees_keep_the_gap_too():
    Path("tiles").mkdir()
    for number in range(4):
        # At this latitude the tiles are 5.6 m wide.
        rows = [f"{(number + edge) * 1e-4},60,0,1\n" for edge in (0, 0.99)]
        Path(f"tiles/{number}.csv").write_text("lon,lat,z,label\n" + "".join(rows))
    assert lidartools.split("tiles", test_scenes="0")["train"] == ["3/0"]
    assert len(lidartools.split("tiles", test_scenes="0", gap=0)["train"]) == 3


def test_a_rare_class_is_sought_in_every_part_or_named(few_tries):
    write_map(rare=[(150, 110), (70, 50)])
    lidartools.tile("map.csv", size=20).save("patches.h5")
    for seed in range(3):
        lists = lidartools.split("patches.h5", repeats=0, seed=seed)
        assert all(3 in ids for ids in points_of("patches.h5", lists, "raw_label").values())
    done = run("split", "patches.h5", "--valid", 0.1, "-o", "lists")
    assert re.search(r"could not place in (valid|test): 3 \(2 points in 2 frames\)", done.stderr)
    assert Path("lists/valid.txt").read_text().count("/0\n") > 1


def test_one_map_is_told_how_to_cut_it(few_tries):
    write_map()
    size = re.search(r"tile SOURCE --size (\d+)", error("split", "map.csv", "-o", "lists"))[1]
    run("tile", "map.csv", "--size", 80, "-o", "coarse.h5")
    assert f"--size {size} " in error("split", "coarse.h5", "-o", "lists")
    assert not Path("lists").exists()
    run("tile", "map.csv", "--size", size, "-o", "patches.h5")
    assert "in the gap of 10 m" in run("split", "patches.h5", "-o", "lists").stderr


def test_rooms_in_coordinates_of_their_own_are_held_out_whole(few_tries):
    Path("rooms").mkdir()
    for name in "abcd":
        Path(f"rooms/{name}.csv").write_text("x,y,z,label\n0,0,0,1\n4,4,0,2\n")
    assert len(lidartools.split("rooms")["train"]) == 3
    assert "nothing to" in error("split", "rooms", "--gap", 1, "-o", "lists")


def test_neighbours_in_different_crss_are_refused(few_tries):
    laspy = pytest.importorskip("laspy")
    Path("tiles").mkdir()
    for name, code, longitude in (("a", 2154, 2.5), ("b", 32631, 2.501), ("c", 32617, -80)):
        las = laspy.create(point_format=6, file_version="1.4")
        las.header.add_crs(pyproj.CRS(code))
        x, y = pyproj.Transformer.from_crs(4326, code, always_xy=True).transform(longitude, 45)
        las.x, las.y, las.z = np.array([[x, x + 70], [y, y + 70], [0, 0]])
        las.classification = np.array([2, 6], np.uint8)
        las.write(f"tiles/{name}.las")
    assert "--gap 0" in error("split", "tiles", "-o", "lists")
    run("split", "tiles", "--gap", 0, "-o", "lists")
    run("split", "tiles", "--scenes", "a,c", "-o", "lists")


def test_drives_get_a_validation_list_and_their_rare_classes():
    for scene in range(8):
        write_frame("data", [CAR, ROAD, BICYCLE if scene < 3 else CAR], scene=f"{scene:02d}")
    for seed in range(5):
        lists = lidartools.split("data", valid=0.125, repeats=0, seed=seed)
        assert list(map(len, lists.values())) == [5, 1, 2]
        assert all(min(keys) < "03" for keys in lists.values())
    said = run("split", "data", "--test-scenes", "07", "-o", "lists").stderr
    assert "could not place in test: bicycle (3 points in 3 frames)" in said
    assert "leave out --valid" in error(
        "split", "data", "--scenes", "00,01", "--valid", 0.1, "-o", "l"
    )


def test_within_a_drive_validation_takes_the_other_end():
    for frame in range(20):
        folder = write_frame("data", [CAR], frame=frame)
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    (folder / "poses.txt").write_text(
        "".join(f"1 0 0 {10 * n} 0 1 0 0 0 0 1 0\n" for n in range(20))
    )
    lists = lidartools.split("data", within=True, valid=0.1, gap=25, repeats=0)
    numbers = [[int(key[3:]) for key in keys] for keys in lists.values()]
    assert numbers in (
        [[*range(7, 16)], [18, 19], [*range(5)]],
        [[*range(4, 13)], [0, 1], [*range(15, 20)]],
    )


def test_the_search_for_near_boxes_agrees_with_every_pair():
    random = np.random.default_rng(0)
    low = random.uniform(0, 2000, (1200, 2))
    all_boxes = np.hstack([low, low + random.uniform(0, 20, low.shape)])
    ours, theirs = all_boxes[:500], all_boxes[500:]
    gaps = np.maximum(
        np.maximum(ours[:, None, :2] - theirs[:, 2:], theirs[:, :2] - ours[:, None, 2:]), 0
    )
    expected = (np.linalg.norm(gaps, axis=2) <= 15).any(axis=1)
    assert 0 < expected.sum() < 500 and np.array_equal(boxes.within(ours, theirs, 15), expected)


@pytest.mark.parametrize(("size", "valid"), [(20, 0.1), (30, None)])
def test_real_patches_keep_the_gap_and_half_the_points(data, size, valid):
    lidartools.tile(data / "maps/adjacent", size=size, keep="xyz").save("patches.h5")
    parts = points_of("patches.h5", lidartools.split("patches.h5", valid=valid, repeats=0))
    assert len(parts["train"]) >= 405_937 / 2
    for one, other in combinations([cKDTree(xyz[:, :2]) for xyz in parts.values()], 2):
        assert one.count_neighbors(other, 10) == 0
