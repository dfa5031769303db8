"""`tile` against a plain calculation of which square each point is in."""

import re
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from support import IDENTITY, error, result, run, shell, write_frame

import lidartools
from lidartools.ops.tile import grid

FOOT = 1200 / 3937


def write_tile(name, west, count=300, form=6, crs=2154, scale=0.01, offset=(770_000, 6e6, 0)):
    """Points on 30 x 20 units, whose times tell them apart."""
    random = np.random.default_rng(west)
    header = laspy.LasHeader(version="1.4", point_format=form)
    header.scales, header.offsets = np.full(3, scale), np.array(offset, float)
    if crs:
        header.add_crs(pyproj.CRS(crs))
    las = laspy.LasData(header)
    corner = [770_000 + west, 6_000_000, 0]
    las.x, las.y, las.z = (random.uniform(0, [30, 20, 9], (count, 3)) + corner).T
    las.gps_time = west * 1e4 + np.arange(count)
    las.classification = random.choice([2, 5, 6], count).astype(np.uint8)
    las.intensity = random.integers(0, 60_000, count)
    if form == 8:
        las.red, las.nir = random.integers(0, 60_000, (2, count))
    Path(name).parent.mkdir(exist_ok=True)
    las.write(name)
    return las


def joined(frames):
    """Each column over all frames, in the order of the points' times."""
    frames = list(frames)
    order = np.argsort(np.concatenate([frame["gps_time"] for frame in frames]))
    names = frames[0].keys() - {"scene", "name"}
    return {name: np.concatenate([frame[name] for frame in frames])[order] for name in names}


def corner_of(name):
    return np.array(re.search(r"x(\S+)_y(\S+)", name).groups(), float)


@pytest.fixture
def tiles():
    write_tile("tiles/a.laz", 0)
    write_tile("tiles/b.laz", 30)
    return joined(lidartools.open("tiles"))


@pytest.mark.parametrize("to", [None, "laz", "ply", "npz"])
def test_each_point_is_in_its_own_square_with_all_its_columns(tiles, to):
    run("tile", "tiles", "--size", 12.5, "-o", "out", *(["--to", to] if to else []))
    patches = lidartools.open("out")
    assert len(patches) == len(np.unique(tiles["xyz"][:, :2] // 12.5, axis=0)) == 10
    for patch in patches:
        assert (patch["xyz"][:, :2] // 12.5 * 12.5 == corner_of(patch["scene"])).all()
        assert (np.diff(patch["gps_time"]) > 0).all()
    found = joined(patches)
    assert all(np.array_equal(found[name], values) for name, values in tiles.items())
    assert {pyproj.CRS(s.crs).to_epsg() for s in patches.source().scenes.values()} == {2154}


def test_a_pipe_threads_and_shards_give_the_same_patches(tiles):
    shell("lidartools convert tiles | lidartools tile --size 20 -j 3 > piped.h5")
    for shard in range(2):
        run("tile", "tiles", "--size", 20, "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    run("merge", "0.h5", "1.h5", "-o", "merged.h5")
    expected = lidartools.tile("tiles/a.laz", "tiles/b.laz", size=20, threads=1)
    for name in ("piped.h5", "merged.h5"):
        np.testing.assert_equal(list(lidartools.open(name)), list(expected))
    assert "shard" in error("tile", "0.h5", "--size", 20, "-o", "no.h5", status=2)


def test_margins_are_exact_and_counted_once(tiles):
    run("tile", "tiles", "--size", 10, "--overlap", 3, "--to", "laz", "-o", "wide")
    run("tile", "tiles", "--size", 10, "-o", "plain.h5")
    xy = tiles["xyz"][:, :2]
    for patch in lidartools.open("wide"):
        low = corner_of(patch["scene"])
        inside = ((xy >= low - 3) & (xy < low + 13)).all(axis=1)
        assert sorted(patch["gps_time"]) == sorted(tiles["gps_time"][inside])
        own = (patch["xyz"][:, :2] // 10 * 10 == low).all(axis=1)
        assert np.array_equal(patch["patch_margin"], ~own)
    assert result("info", "wide")["points"] > 1000
    wide, plain = (result("describe", name)["total"] for name in ("wide", "plain.h5"))
    assert (wide["class_points"], wide["voxels"]) == (plain["class_points"], plain["voxels"])
    scores = result("evaluate", "wide", "wide", "--prediction-field", "classification")
    assert np.sum(scores["confusion"]) == 600
    np.testing.assert_equal(joined(lidartools.tile("wide", size=1000)), tiles)


def test_patches_are_scenes_to_compare_and_choose_from(tiles):
    run("tile", "tiles", "--size", 10, "--min-points", 5, "-o", "patches.h5")
    assert len(result("distance", "patches.h5")["scenes"]) == 12
    assert len(set(lidartools.select("patches.h5", count=3))) == 3


def test_the_size_is_in_metres_on_a_map_in_feet():
    write_tile("feet.las", 0, crs=2227)
    for patch in lidartools.tile("feet.las", size=4):
        assert (patch["xyz"][:, :2] * FOOT // 4 * 4 == corner_of(patch["scene"])).all()
        assert patch["xyz"][:, 0].min() >= 770_000


def test_files_with_other_steps_and_columns_share_a_patch_exactly():
    a = write_tile("tiles/a.laz", 0)
    b = write_tile("tiles/b.laz", 30, form=8, scale=0.0025, offset=(770_030.001, 6e6, -1), crs=None)
    run("tile", "tiles", "--size", 20, "--to", "laz", "-o", "out")
    west, shared = (laspy.read(f"out/x{x}_y6000000.laz") for x in (770_000, 770_020))
    assert (west.header.scales == a.header.scales).all() and west.point_format.id == 6
    assert (west.header.offsets == a.header.offsets).all()
    assert shared.header.scales.tolist() == [0.0005, 0.0025, 0.0025]
    assert shared.header.parse_crs().to_epsg() == 2154
    of_a, of_b = ((las.x >= 770_020) & (las.x < 770_040) & (las.y < 6_000_020) for las in (a, b))
    assert np.abs(shared.xyz - np.vstack([a.xyz[of_a], b.xyz[of_b]])).max() < 1e-8
    assert shared.nir.tolist() == [0] * of_a.sum() + b.nir[of_b].tolist()


def test_an_unlabelled_neighbour_stays_unlabelled_and_odd_points_are_counted():
    Path("a.csv").write_text("x,y,z,label\n-1,-1,0,0\n1,1,0,0\n2,1,nan,1\nnan,1,0,1\n")
    Path("b.csv").write_text("x,y,z\n5,1,0\n")
    assert (
        "no position: 1 point" in run("tile", "a.csv", "b.csv", "--size", 10, "-o", "o.h5").stderr
    )
    patches = lidartools.open("o.h5")
    assert patches.keys == ["x-10_y-10/0", "x0_y0/0"]
    assert patches[1]["label"].tolist() == [1, 2, 0]
    assert (
        "left out 1 point"
        in run("tile", "o.h5", "--size", 10, "--min-points", 2, "-o", "p.h5").stderr
    )


def test_a_patch_of_several_blocks_in_any_order():
    xyz = np.random.default_rng(0).uniform(0, [11, 10, 1], (1_250_000, 3)).astype(np.float32)
    np.savez("cloud.npz", xyz=xyz)
    west, east = lidartools.tile("cloud.npz", size=10)
    assert np.array_equal(west["xyz"], xyz[xyz[:, 0] < 10]) and len(west["xyz"]) > 2**20
    assert np.array_equal(east["xyz"], xyz[xyz[:, 0] >= 10])


def test_a_drive_is_cut_where_its_poses_put_it():
    for frame in range(2):
        folder = write_frame("data", [10, 40], xyz=[(1, 1, 1), (0, 0, 0)], frame=frame)
    assert "register" in error("tile", "data", "--size", 10, "-o", "out.h5")
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    (folder / "poses.txt").write_text("".join(f"1 0 0 {x} 0 1 0 0 0 0 1 0\n" for x in (0, 25)))
    found = {p["scene"]: p["xyz"].tolist() for p in lidartools.tile("data", size=10)}
    assert found == {"00/x0_y0": [[1, 1, 1]], "00/x20_y0": [[26, 1, 1]]}


def test_what_may_not_be_one_map_is_refused_until_the_user_says():
    write_tile("tiles/a.laz", 0)
    write_tile("tiles/b.laz", 30, crs=32631)
    Path("rooms").mkdir()
    for name in "abc":
        Path(f"rooms/{name}.csv").write_text("x,y,z\n0,0,0\n4,4,0\n")
    for source, words in (("tiles", "needs one CRS"), ("rooms", "--together")):
        message = error("tile", source, "--size", 100, "-o", "out.h5")
        assert words in message and "--apart" in message
        assert lidartools.tile(source, size=100, apart=True).keys[1].startswith("b/x")
    assert lidartools.tile("rooms", size=100, apart=False).keys == ["x0_y0/0"]


@pytest.mark.parametrize(
    ("text", "options", "status", "words"),
    [
        ("x,y,z\n1,2,3\n", "--size 0", 2, "limit"),
        ("x,y,z\n1,2,3\n", "--size nan", 2, "limit"),
        ("x,y,z\n1,2,3\n", "--size 5 --overlap 6", 2, "--overlap"),
        ("x,y,z\n1,2,3\n", "--size 5 --min-points 2", 1, "Lower --min-points"),
        ("x,y,z\n1e30,2,3\n", "--size 5", 1, "filter --box"),
        ("x,y,z\nnan,2,3\n", "--size 5", 1, "nothing to cut"),
        ("lon,lat,z\n1,2,3\n", "--size 5", 1, "degrees"),
        ("x,y,z\n1,2,3\n11,2,3\n21,2,3\n", "--size 5", 1, "larger --size"),
    ],
)
def test_tile_refuses(text, options, status, words, monkeypatch):
    monkeypatch.setattr(grid, "MOST_PATCHES", 2)
    Path("map.csv").write_text(text)
    assert words in error("tile", "map.csv", *options.split(), "-o", "out.h5", status=status)
    assert not Path("out.h5").exists()


def test_real_tiles_keep_every_byte_of_every_point(data):
    run("tile", data / "maps/adjacent", "--size", 60, "--to", "laz", "-o", "out")
    before, after = (
        np.concatenate([laspy.read(path).points.array for path in folder.glob("*.laz")])
        for folder in (data / "maps/adjacent", Path("out"))
    )
    assert sorted(before.view("V38").tolist()) == sorted(after.view("V38").tolist())
