"""What a GIS opens, against calculations from the points themselves."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import laspy
import numpy as np
import pyogrio.raw
import pyproj
import pytest
import rasterio
import shapely
from support import error, result, run, shell
from writers import write_las

import lidartools

LAMBERT, FEET = pyproj.CRS(2154), pyproj.CRS(2263)
CORNER = np.array([770_500.0, 6_277_500.0, 0])


def write_tiles(crs=LAMBERT, corner=CORNER, count=3, folder="tiles", seed=0):
    """Tiles of 25 units in a row, whose borders cut through cells. The east ones are worse."""
    random = np.random.default_rng(seed)
    for number in range(count):
        xyz = (random.random((3000, 3)) * [25, 20, 9] + corner + [25 * number, 0, 0]).round(3)
        truth = random.choice([2, 5, 6], len(xyz))
        wrong = random.random(len(xyz)) < 0.1 * (number + 1)
        predicted = np.where(wrong, random.choice([2, 5, 6], len(xyz)), truth)
        write_las(f"{folder}/t{number}.las", truth, xyz, crs, predicted=predicted)
    clouds = [laspy.read(f"{folder}/t{number}.las") for number in range(count)]
    return [
        np.concatenate([np.array(getattr(cloud, name)) for cloud in clouds])
        for name in ("xyz", "classification", "predicted")
    ]


def by_pixel(image, xyz):
    """The rows of the points in each pixel, as GDAL places them."""
    pixels = {}
    for row, pixel in enumerate(
        zip(*rasterio.transform.rowcol(image.transform, *xyz.T[:2]), strict=True)
    ):
        pixels.setdefault(pixel, []).append(row)
    return pixels


def bands(image):
    return dict(zip(image.descriptions, image.read(), strict=True))


SCORED = ("tiles", "--prediction-field", "predicted")


@pytest.mark.parametrize("crs", [LAMBERT, FEET, None], ids=["metres", "feet", "none"])
def test_a_view_of_tiles_is_one_north_up_image_over_their_bounds(crs):
    xyz, truth, _ = write_tiles(crs, CORNER)
    run("project-bev", "tiles", "--size", 2.0001371, "-o", "view.tif")
    with rasterio.open("view.tif") as image:
        assert (image.crs and image.crs.to_epsg()) == (crs and crs.to_epsg())
        unit = 1200 / 3937 if crs is FEET else 1
        assert image.res == pytest.approx((2.0001371 / unit,) * 2) and image.transform.e < 0
        found, pixels = bands(image), by_pixel(image, xyz)
        assert json.loads(image.tags(4)["classes"])["6"] == "building"
    assert np.nansum(found["density"]) == len(xyz)
    filled = np.isfinite(found["density"])
    assert filled[0].any() and filled[-1].any() and filled[:, 0].any() and filled[:, -1].any()
    for pixel, rows in pixels.items():
        assert found["density"][pixel] == len(rows)
        assert found["height"][pixel] == pytest.approx(xyz[rows, 2].max(), abs=1e-4)
        assert found["label"][pixel] == np.bincount(truth[rows]).argmax()


def test_the_default_cells_of_a_map_are_filled_and_bounds_are_obeyed():
    write_tiles()
    shell("lidartools convert tiles | lidartools project-bev -o view.tif")
    with rasterio.open("view.tif") as image:
        assert image.res == (1, 1) and np.isfinite(image.read(1)).mean() > 0.9
    run("project-bev", "tiles", "--bounds", "770510,770520,6277505,6277510", "-o", "part.tif")
    with rasterio.open("part.tif") as image:
        assert image.bounds == pytest.approx((770510, 6277505, 770520, 6277510), abs=1e-6)
    assert lidartools.project_bev("tiles/t0.las")[0]["bev"]["density"].sum() == 3000
    assert "-o FILE.tif" in error("project-bev", "tiles", "-o", "views.h5")


def test_a_drive_is_joined_through_its_poses(drives):
    scene = lidartools.open(drives)[0]["scene"]
    run("project-bev", drives, "--scenes", scene, "--size", 1, "-o", "drive.tif")
    frames = list(lidartools.open(drives, scenes=scene))
    world = np.concatenate([f["xyz"] @ f["pose"][:3, :3].T + f["pose"][:3, 3] for f in frames])
    with rasterio.open("drive.tif") as image:
        assert np.nansum(bands(image)["density"]) == len(world)
        assert image.bounds[:2] == tuple(np.floor(world.min(axis=0)[:2]))
    assert "--scenes" in error("project-bev", drives, "-o", "all.tif")


def test_margins_of_patches_are_not_drawn_twice():
    write_tiles()
    run("project-bev", "tiles", "--size", 2, "-o", "tiles.tif")
    lidartools.project_bev(lidartools.tile("tiles", size=10, overlap=4), size=2).save("patches.tif")
    with rasterio.open("tiles.tif") as whole, rasterio.open("patches.tif") as cut:
        assert np.nansum(bands(cut)["density"]) == 9000
        np.testing.assert_allclose(cut.read(), whole.read(), rtol=1e-6)


def test_cells_far_finer_than_the_points_are_refused_before_they_are_written():
    write_tiles(count=8)
    outputs = "-o", "errors.tif", "-o", "scores.json"
    assert "larger cells" in error("evaluate", *SCORED, "--map", 0.00081, *outputs)
    assert json.loads(Path("scores.json").read_text())["map"]["size"] == 0.00081


def test_what_cannot_lie_on_one_map_is_refused():
    write_tiles(count=1)
    write_tiles(pyproj.CRS(32631), count=1, folder="other")
    assert "one CRS" in error("project-bev", "tiles", "other", "-o", "view.tif")
    for room in "abc":
        write_tiles(None, np.zeros(3), 1, f"rooms/{room}")
    assert "on top of each other" in error("project-bev", "rooms", "-o", "view.tif")
    assert "--size" in error("project-bev", "tiles", "--size", 0.001, "-o", "view.tif", status=None)
    assert "project-bev" in error("convert", "tiles", "-o", "view.tif", status=2)
    assert "--map" in error("evaluate", *SCORED, "-o", "view.tif", status=2)
    write_tiles()
    assert "larger --map" in error("evaluate", *SCORED, "--map", 0.0002)


@pytest.mark.parametrize("crs", [LAMBERT, FEET], ids=["metres", "feet"])
def test_the_map_of_errors_holds_each_cells_accuracy_and_commonest_error(crs):
    xyz, truth, predicted = write_tiles(crs)
    scores = result("evaluate", *SCORED, "--map", 4.0001371, "-o", "errors.tif")
    with rasterio.open("errors.tif") as image:
        assert image.crs.to_epsg() == crs.to_epsg()
        assert scores["map"]["bounds"] == pytest.approx(list(image.bounds))
        found, pixels = bands(image), by_pixel(image, xyz)
        worst = scores["map"]["worst"][0]
        worst_pixel = image.index(*worst["centre"])
    assert np.isfinite(found["accuracy"]).sum() == len(pixels) == scores["map"]["filled_cells"]
    mistakes = {}
    for pixel, rows in pixels.items():
        pairs = Counter((t, p) for t, p in zip(truth[rows], predicted[rows], strict=True) if t != p)
        mistakes[pixel] = pairs.total()
        assert found["accuracy"][pixel] == pytest.approx(1 - pairs.total() / len(rows))
        commonest = found["error_truth"][pixel], found["error_predicted"][pixel]
        assert found["error_points"][pixel] == max(pairs.values(), default=0) == pairs[commonest]
    assert mistakes[worst_pixel] == max(mistakes.values()) and worst["scene"] == "t2"


def test_shards_and_saved_scores_give_the_same_map():
    write_tiles()
    options = (*SCORED, "--map", 4, "--ci")
    whole = result("evaluate", *options, "-o", "whole.tif", "-o", "whole.json", "-o", "whole.png")
    for shard in range(2):
        run("evaluate", *options, "--shard", f"{shard}/2", "-o", f"{shard}.h5")
    merged = result("merge", "0.h5", "1.h5", "-o", "merged.tif")
    assert [merged[key] for key in ("map", "tiles", "ci")] == [
        whole[k] for k in ("map", "tiles", "ci")
    ]
    with rasterio.open("whole.tif") as first, rasterio.open("merged.tif") as second:
        np.testing.assert_array_equal(first.read(), second.read())
    with pytest.raises(lidartools.UsageError, match=r"\.h5"):
        lidartools.load("whole.json").save("again.tif")


def read_features(path):
    meta, _, shapes, columns = pyogrio.raw.read(path)
    return meta["crs"], shapely.from_wkb(shapes), dict(zip(meta["fields"], columns, strict=True))


@pytest.mark.parametrize("ending", ["gpkg", "geojson"])
def test_tiles_are_polygons_about_their_points(ending):
    xyz, truth, predicted = write_tiles()
    run("evaluate", *SCORED, "-o", f"scores.{ending}")
    run("describe", "tiles", "-o", f"tiles.{ending}")
    for name in ("scores", "tiles"):
        crs, polygons, values = read_features(f"{name}.{ending}")
        assert crs == ("EPSG:2154" if ending == "gpkg" else "EPSG:4326")
        assert list(values["scene"]) == ["t0", "t1", "t2"]
        x, y = pyproj.Transformer.from_crs(LAMBERT, crs, always_xy=True).transform(*xyz.T[:2])
        for number, polygon in enumerate(polygons):
            own = slice(3000 * number, 3000 * number + 3000)
            assert shapely.intersects_xy(polygon, x, y).sum() == pytest.approx(3000, abs=4)
            assert shapely.intersects_xy(polygon, x[own], y[own]).sum() >= 2996
            if name == "scores":
                right = np.mean(truth[own] == predicted[own])
                assert values["accuracy"][number] == pytest.approx(right)
            else:
                assert values["share_ground"][number] == pytest.approx(np.mean(truth[own] == 2))


def test_a_tile_in_another_crs_lands_beside_the_rest():
    write_tiles()
    utm = pyproj.CRS(32631)
    corner = pyproj.Transformer.from_crs(LAMBERT, utm, always_xy=True).transform(770_575, 6_277_500)
    write_tiles(utm, np.array([*corner, 0]), 1, "tiles/late")
    run("describe", "tiles", "-o", "tiles.gpkg")
    crs, polygons, values = read_features("tiles.gpkg")
    (odd,) = np.flatnonzero(values["odd"] == "other_crs")
    assert crs == "EPSG:2154"
    assert polygons[odd].centroid.coords[0] == pytest.approx((770_587.5, 6_277_510), abs=1)


def test_without_a_crs_only_a_geopackage_can_be_placed():
    write_tiles(None)
    options = ("evaluate", *SCORED, "--by", "scene")
    assert ".gpkg" in error(*options, "-o", "scores.geojson")
    run(*options, "-o", "scores.gpkg")
    crs, polygons, _ = read_features("scores.gpkg")
    assert crs is None and polygons[0].bounds[:2] == pytest.approx(CORNER[:2], abs=0.1)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="GDAL's programs are not installed")
def test_gdal_places_real_tiles(data):
    tiles = data / "maps/adjacent"
    run("project-bev", tiles, "-o", "view.tif")
    run("describe", tiles, "-o", "tiles.gpkg")
    image = json.loads(subprocess.check_output(["gdalinfo", "-json", "view.tif"]))
    assert image["cornerCoordinates"]["lowerLeft"] == [770_500, 6_277_500]
    assert image["cornerCoordinates"]["upperRight"] == [770_650.5, 6_277_600.5]
    assert "Lambert-93" in image["coordinateSystem"]["wkt"]
    layer = subprocess.check_output(["ogrinfo", "-so", "-al", "tiles.gpkg"], text=True)
    assert "(770500.000000, 6277500.000000) - (770650.000000, 6277600.000000)" in layer
    assert "Feature Count: 6" in layer and "Lambert-93" in layer
