"""The profile of maps in `describe` and `check`, on ground whose shape is known."""

import csv
import io
import json
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from support import error, piped, result, run, write_frame
from writers import write_las

EAST, NORTH = 770_000, 6_277_000
CORNER = np.array([EAST, NORTH, 0])
LAMBERT, UTM, FEET = (pyproj.CRS(code) for code in (2154, 32631, 2992))


def scatter(west=0, south=0, width=50, height=50, density=10, seed=0):
    random = np.random.default_rng([seed, int(west) + 1000, int(south) + 1000])
    count = round(width * height * density)
    return random.uniform([west, south, 0], [west + width, south + height, 0.4], (count, 3))


def turned(xyz, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return xyz @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def outside(xyz, x, y, radius):
    return xyz[np.hypot(xyz[:, 0] - x, xyz[:, 1] - y) > radius]


def write_tile(name, xyz, classes=2, crs=LAMBERT):
    codes = np.broadcast_to(classes, len(xyz)).astype("u1")
    write_las(f"tiles/{name}.las", codes, xyz + CORNER, crs)


def words(*arguments, **settings):
    return " ".join(run(*arguments, "--format", "table", **settings).stdout.split())


@pytest.mark.parametrize("degrees", [0, 3, 30, 45])
@pytest.mark.parametrize(("side", "density"), [(2000, 0.01), (200, 1), (30, 60)])
def test_area_and_density_at_any_spacing_and_angle(side, density, degrees):
    write_tile("a", turned(scatter(0, 0, side, side, density), degrees))
    ground = result("describe", "tiles")["total"]["ground"]
    assert ground["area"] == pytest.approx(side**2, rel=0.025)
    assert ground["density"] == pytest.approx(density, rel=0.025)
    assert ground["voids"] == 0


def test_a_bay_a_stray_point_and_repeated_returns_change_no_area():
    xyz = scatter(0, 0, 200, 200, 1)
    xyz = xyz[(xyz[:, 0] < 100) | (xyz[:, 1] < 100)].repeat(3, axis=0)
    write_tile("a", np.vstack([xyz, [[90_000, 90_000, 0]]]))
    ground = result("describe", "tiles")["total"]["ground"]
    assert (ground["area"], ground["voids"]) == (pytest.approx(30_000, rel=0.01), 0)


def test_feet_give_square_metres_and_places_in_feet():
    feet = (outside(scatter(), 20, 30, 8) + CORNER) / 0.3048
    write_las("feet.las", np.full(len(feet), 2), feet, FEET)
    ground = result("describe", "feet.las")["scenes"]["feet"]["ground"]
    assert ground["density"] == pytest.approx(10, rel=0.02)
    assert ground["bounds"] == pytest.approx([*feet.min(0)[:2], *feet.max(0)[:2]], abs=0.001)
    assert pyproj.CRS(ground["crs"]) == FEET
    (void,) = ground["largest_voids"]
    assert void["area"] == pytest.approx(np.pi * 8**2, rel=0.1)
    assert void["at"] == pytest.approx((CORNER + np.array([20, 30, 0.2])) / 0.3048, abs=5)


def test_a_lake_across_tiles_and_a_missing_tile_are_voids_of_the_whole():
    for x in range(0, 120, 30):
        for y in range(0, 90, 30):
            if (x, y) != (30, 30):
                write_tile(f"{x}_{y}", outside(scatter(x, y, 30, 30), 90, 45, 10))
    found = result("describe", "tiles")
    ground = found["total"]["ground"]
    assert not any(scene["ground"]["voids"] for scene in found["scenes"].values())
    assert [void["area"] for void in ground["largest_voids"]] == pytest.approx([900, 314], rel=0.08)
    assert ground["area"] + ground["void_area"] == pytest.approx(120 * 90, rel=0.002)
    assert ground["overlap_area"] == 0
    assert "2 voids leave" in words("describe", "tiles")
    assert f"at {EAST + 45},{NORTH + 45},0.2" in words("describe", "tiles")


@pytest.fixture
def delivery():
    for number in range(3):
        write_tile(f"good{number}", scatter(30 * number, 0, 30, 30))
    write_tile("sparse", scatter(0, 30, 30, 30, density=1))
    write_tile("raw", scatter(30, 30, 30, 30), np.where(np.arange(9000) < 100, 2, 1))
    write_tile("bare", scatter(60, 30, 30, 30), crs=None)
    write_tile("utm", scatter(0, 0, 30, 30), crs=UTM)
    write_tile("sliver", scatter(90, 0, 2, 2, density=1), classes=1)
    respelt = pyproj.CRS(LAMBERT.to_wkt("WKT1_ESRI"))
    write_tile("respelt", scatter(0, 60, 30, 30), crs=respelt)


def test_the_odd_tiles_are_named(delivery):
    found = result("describe", "tiles")
    assert found["odd_tiles"] == {
        "other_crs": ["utm"],
        "no_crs": ["bare"],
        "unclassified": ["raw"],
        "sparse": ["sparse"],
        "empty": [],
    }
    # The tile in another CRS has the numbers of good0, and is not the same ground.
    assert found["total"]["ground"]["area"] == pytest.approx(8 * 900, rel=0.01)
    text = words("describe", "tiles")
    assert "utm in WGS 84 / UTM zone 31N" in text and "raw (99%)" in text and "sparse (1.0" in text
    assert result("describe", "tiles", "--labels", "common")["odd_tiles"] == found["odd_tiles"]
    rows = csv.DictReader(io.StringIO(run("describe", "tiles", "--format", "csv").stdout))
    densities = {row["scene"]: float(row["density"]) for row in rows}
    assert densities["raw"] == found["scenes"]["raw"]["ground"]["density"]


def test_check_calls_another_crs_a_fault_and_a_missing_one_none(delivery):
    found = result("check", "tiles", status=1)
    (fault,) = found["faults"]
    assert fault.startswith("utm:") and "EPSG:32631" in fault and "EPSG:2154" in fault
    assert (found["no_crs"], found["overlaps"]) == (["bare"], [])
    assert "bare" in words("check", "tiles", "--scenes", "good*,bare,respelt")


@pytest.mark.parametrize("name", ["describe", "check"])
def test_shards_and_pipes_give_the_profile_of_the_whole(delivery, name):
    write_tile("over", outside(scatter(15, 15, 30, 30), 30, 30, 5))
    whole = result(name, "tiles", "-j", 2, status=None)
    for shard in range(3):
        run(name, "tiles", "--shard", f"{shard}/3", "-o", f"{shard}.h5", status=None)
    assert result("merge", "2.h5", "0.h5", "1.h5", status=None) == whole
    if name == "describe":
        assert piped("lidartools convert tiles | lidartools describe")["total"] == whole["total"]


@pytest.mark.parametrize("degrees", [0, 1, 45])
def test_tiles_that_abut_do_not_overlap(degrees):
    for x in (0, 30):
        for y in (0, 30):
            corners = [[x, y, 0], [x + 30, y + 30, 0]]
            write_tile(f"{x}_{y}", turned(np.vstack([scatter(x, y, 30, 30), corners]), degrees))
    assert result("check", "tiles")["overlaps"] == []
    assert result("describe", "tiles")["total"]["ground"]["overlap_area"] == 0


def test_an_overlap_is_noted_and_counted_once():
    write_tile("a", scatter())
    write_tile("b", scatter(45))
    write_tile("c", scatter(0, 50))
    (overlap,) = result("check", "tiles")["overlaps"]
    assert overlap == {"scenes": ["a", "b"], "area": pytest.approx(250, rel=0.02)}
    assert "no fault: a with b (250 m²)" in words("check", "tiles")
    ground = result("describe", "tiles")["total"]["ground"]
    found = ground["area"], ground["overlap_area"], ground["density"]
    assert found == pytest.approx((7250, 250, 10), rel=0.02)


def test_check_finds_overlaps_in_degrees():
    for name, west in (("a", 0), ("b", 40), ("c", 90)):
        xyz = scatter(west, density=2) / 111_000 + [2, 48, 0]
        header = laspy.LasHeader(version="1.4", point_format=6)
        header.scales, header.offsets = [1e-8, 1e-8, 0.01], [2, 48, 0]
        header.add_crs(pyproj.CRS(4326))
        cloud = laspy.LasData(header)
        cloud.xyz = xyz
        Path("tiles").mkdir(exist_ok=True)
        cloud.write(f"tiles/{name}.las")
    assert result("check", "tiles")["overlaps"] == [{"scenes": ["a", "b"], "area": None}]


def test_rooms_about_their_own_origins_are_separate_ground():
    for number in range(4):
        xyz = scatter(0, 0, 5, 4, 400, seed=number)
        write_las(f"rooms/{number}.las", np.full(len(xyz), 2), xyz)
    assert result("describe", "rooms")["total"]["ground"]["area"] == pytest.approx(80, rel=0.02)
    assert result("check", "rooms")["overlaps"] == []


@pytest.mark.parametrize("overlap", [[], ["--overlap", 3]])
def test_patches_have_the_profile_of_the_map_that_they_were_cut_from(overlap):
    write_tile("a", outside(scatter(0, 0, 100, 100, 5), 40, 40, 12))
    run("tile", "tiles", "--size", 20, *overlap, "-o", "patches.h5")
    whole, cut = (result("describe", name) for name in ("tiles", "patches.h5"))
    for key in ("points", "area", "density", "voids", "void_area"):
        assert cut["total"]["ground"][key] == pytest.approx(whole["total"]["ground"][key], rel=0.02)
    assert not any(cut["odd_tiles"].values())
    assert bool(result("check", "patches.h5")["overlaps"]) == bool(overlap)
    assert "Across the 25 tiles" in words("describe", "patches.h5")


def test_the_frames_of_one_scene_are_patches_of_it():
    for number, density in enumerate([10, 10, 1]):
        write_tile(f"road_{number}", scatter(20 * number, 0, 30, 30, density))
    rules = {"files": ["*.las"], "scene": r"(?P<scene>road)_(?P<frame>\d)"}
    Path("tiles/lidartools.yaml").write_text(json.dumps(rules))
    found = result("describe", "tiles")
    ground = found["scenes"]["road"]["ground"]
    densities = [patch["density"] for patch in ground["patches"].values()]
    assert densities == pytest.approx([10, 10, 1], rel=0.04)
    assert (ground["area"], ground["overlap_area"]) == pytest.approx((2100, 600), rel=0.04)
    assert found["odd_tiles"]["sparse"] == ["road/2"]
    assert [each["scenes"] for each in result("check", "tiles")["overlaps"]] == [["road", "road"]]


def test_returns_leave_out_withheld_points():
    write_tile("a", scatter())
    cloud, random = laspy.read("tiles/a.las"), np.random.default_rng(0)
    of_pulse = random.integers(1, 5, 25_000)
    numbers, kept = random.integers(1, of_pulse + 1), np.asarray(cloud.x) < EAST + 40
    cloud.return_number, cloud.number_of_returns, cloud.withheld = numbers, of_pulse, ~kept
    cloud.write("tiles/a.las")
    ground = result("describe", "tiles")["total"]["ground"]
    firsts = kept & (numbers == 1)
    assert ground["by_return"] == np.bincount(numbers[kept])[1:].tolist()
    assert ground["multiple_return_share"] == pytest.approx((of_pulse[firsts] > 1).mean())
    assert ground["first_return_density"] == pytest.approx(firsts.sum() / 2000, rel=0.01)


def test_maps_with_no_area_and_scans_are_described():
    Path("odd").mkdir()
    for name, rows in {
        "one": "1,2,3\n",
        "lost": "nan,2,3\n",
        "far": "0,0,0\n1e11,-1e11,0\n",
    }.items():
        Path(f"odd/{name}.csv").write_text("x,y,z\n" + rows)
    found = result("describe", "odd")
    assert found["scenes"]["one"]["ground"]["density"] is None
    assert (found["scenes"]["lost"]["ground"], found["odd_tiles"]["empty"]) == (None, ["lost"])
    assert "Without a valid point: lost" in words("describe", "odd", "--all")
    assert result("check", "odd")["overlaps"] == []
    write_frame("scans", [10, 40])
    assert result("describe", "scans")["total"]["ground"] is None


def test_a_thin_class_of_a_map_has_a_place():
    xyz = np.vstack([scatter(), [[12.3, 34.1, 9.2]] * 3])
    write_tile("a", xyz, [2] * 25_000 + [64] * 3)
    write_tile("b", scatter(50))
    found = result("describe", "tiles", "--label-set", "lidar-hd")
    most_in = found["coverage"]["permanent structure"]["most_in"]
    assert (most_in["scene"], most_in["at"]) == ("a", [EAST + 12.25, NORTH + 34.25, 9.25])
    assert f"64 (3 points, in a at {EAST + 12.2}," in words("describe", "tiles")


def test_lidar_hd_knows_igns_codes_and_no_others():
    codes = [1, 2, 3, 4, 5, 6, 9, 17, 64, 65, 66, 67]
    write_tile("a", scatter()[:12], codes)
    found = result("describe", "tiles", "--label-set", "lidar-hd")["total"]["class_points"]
    assert list(found.values()) == [1] * 12
    common = result("describe", "tiles", "--label-set", "lidar-hd", "--labels", "common")["total"]
    assert [common["class_points"][name] for name in ("vegetation", "building", "ground")] == [
        3,
        1,
        1,
    ]
    write_tile("a", scatter()[:1], 14)
    assert "14" in error("describe", "tiles", "--label-set", "lidar-hd")


def test_real_tiles_against_their_headers(data):
    found = result("describe", data / "maps/adjacent")
    for path in (data / "maps/adjacent").glob("*.laz"):
        cloud, ground = laspy.read(path), found["scenes"][path.stem]["ground"]
        low, high = cloud.header.mins[:2], cloud.header.maxs[:2]
        assert ground["bounds"] == pytest.approx([*low, *high], abs=0.005)
        assert ground["density"] == pytest.approx(len(cloud.x) / np.prod(high - low), rel=0.005)
        assert ground["by_return"] == np.bincount(cloud.return_number)[1:].tolist()
    assert not any(found["odd_tiles"].values())
    assert result("check", data / "maps/adjacent")["overlaps"] == []


def test_a_strip_that_a_real_tile_lacks_is_a_void_though_it_reaches_the_edge(data):
    ground = result("describe", data / "maps/adjacent")["total"]["ground"]
    (void,) = ground["largest_voids"]
    assert void["area"] == pytest.approx(150 * 100 - ground["area"], rel=0.05)
    assert 770_541 < void["at"][0] < 770_550 and void["at"][1] < 6_277_550
