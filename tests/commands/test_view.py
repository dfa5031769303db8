"""What `view` puts in a page, and its pictures of maps. tests/browser uses the page."""

import base64
import json
import re
import zlib
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from clouds import clouds
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from support import error, run, shell, write_frame

import lidartools
from lidartools.ops.view.gathering import Gathering
from lidartools.ops.view.mosaic import mosaic_of

GROUND, BUILDING, WRONG, WHITE = (170, 120, 70), (255, 200, 0), (255, 64, 38), (255, 255, 255)
CORNER = np.array([770_500, 6_277_500, 0])


def page_data(path):
    return json.loads(re.search('id="viewer-data">(.*?)</script>', Path(path).read_text())[1])


def array_of(packed):
    dtype = np.dtype(packed["type"])
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["data"])), np.uint8)
    return planes.reshape(dtype.itemsize, -1).T.copy().view(dtype).ravel()


def xyz_of(record):
    axes = []
    for axis in record["axes"]:
        half, odd = np.divmod(array_of(axis).astype(np.int64), 2)
        steps = np.cumsum(np.where(odd, -half - 1, half))
        axes.append(axis["origin"] + steps / 10 ** axis["decimals"])
    return np.column_stack(axes)


def scattered(count, side=20, seed=0):
    return np.random.default_rng(seed).random((count, 3)) * [side, side, 0]


def write_tile(path, xyz, classes, epsg=2154, scale=0.001):
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.offsets = [scale, scale, 0.001], np.floor(xyz.min(axis=0))
    header.add_crs(pyproj.CRS(epsg))
    tile = laspy.LasData(header)
    tile.xyz, tile.classification = xyz, np.broadcast_to(classes, len(xyz)).astype(np.uint8)
    Path(path).parent.mkdir(exist_ok=True)
    tile.write(path)


@pytest.fixture
def tiles():
    """Three of four squares at 25 points per square metre, with a building in the north-west."""
    for name, offset, code in (("sw", [0, 0, 0], 2), ("se", [20, 0, 0], 2), ("nw", [0, 20, 0], 6)):
        write_tile(f"tiles/{name}.las", scattered(10_000) + CORNER + offset, code)
    return "tiles"


def drawn(path, *colors):
    """For each colour, which pixels have it, within the part of the picture that is the map."""
    image = imread(path)[::4, ::4, :3] * 255
    masks = [abs(image - color).max(axis=2) < 3 for color in colors]
    inked = np.any([m for m, color in zip(masks, colors, strict=True) if color != WHITE], axis=0)
    rows, columns = (np.flatnonzero(inked.sum(axis=axis) > 25) for axis in (1, 0))
    return [mask[rows[0] : rows[-1], columns[0] : columns[-1]] for mask in masks]


def quarters(mask):
    """The share of each quarter: north-west, north-east, south-west, south-east."""
    return [part.mean() for half in np.array_split(mask, 2) for part in np.array_split(half, 2, 1)]


@settings(max_examples=40)
@given(clouds(maps=True), st.sampled_from([1, 20, 600]), st.sampled_from([None, (0.0, 0.5, 0.0)]))
def test_gathering_keeps_the_lowest_ranks_whatever_the_blocks(cloud, budget, at):
    gathering = Gathering(budget, lambda frame: ["intensity"], at=at)
    for _ in range(2):
        gathering.add(cloud.frame, cloud)
    shares = gathering.finish()

    valid = np.tile(np.flatnonzero(cloud.frame.scene.valid(cloud["xyz"])), 2)
    ranks = np.random.default_rng(0).random(len(valid))
    if at:
        ranks *= cloud["xyz"][valid, 0] ** 2 + (cloud["xyz"][valid, 1] - 0.5) ** 2
    lowest = np.sort(np.argsort(ranks, kind="stable")[:budget])
    kept = np.concatenate([share.points["intensity"] for share in shares])
    assert np.array_equal(kept, cloud["intensity"][valid[lowest]])
    assert sum(share.total for share in shares) == len(valid)


@pytest.mark.parametrize(
    ("xyz", "tolerance"),
    [
        ((scattered(500) + CORNER).round(4), 1e-8),
        (scattered(500) + CORNER, 5.1e-4),
        (np.vstack([(scattered(500) + CORNER).round(3), [0, 0, 0]]), 1e-8),
        (scattered(500, side=0.01), 1e-6),
    ],
)
def test_a_page_keeps_the_coordinates(xyz, tolerance):
    lidartools.view(lidartools.from_arrays(xyz), output="page.html")
    assert abs(xyz_of(page_data("page.html")["records"][0]) - xyz).max() < tolerance


def test_a_page_thins_evenly_or_away_from_a_place_and_says_so(tiles):
    said = run("view", tiles, "--max-points", 6000, "-o", "even.html").stderr
    assert "6,000 of 30,000 points, thinned evenly" in said
    xyz = xyz_of(page_data("even.html")["records"][0]) - CORNER
    counts = np.histogram2d(xyz[:, 0], xyz[:, 1], 4, [[0, 40], [0, 40]])[0]
    assert sorted(counts.ravel())[4:] == pytest.approx([500] * 12, rel=0.2)

    run("view", tiles, "--max-points", 6000, "--at", "770510,6277530,0", "-o", "near.html")
    (record,) = page_data("near.html")["records"]
    kept, whole = (
        (np.linalg.norm(xyz - CORNER - [10, 30, 0], axis=1) < 3.0001).sum()
        for xyz in (xyz_of(record), laspy.read("tiles/nw.las").xyz)
    )
    assert kept == whole > 600
    assert record["caption"].endswith("in nw/0.")
    assert "x runs from 770500" in error("view", tiles, "--at", "770535,6277535,0", "-o", "a.html")


def test_a_page_leaves_out_long_vectors_and_says_so():
    fields = {"features": np.ones((9, 64)), "normal": np.ones((9, 3))}
    lidartools.view(lidartools.from_arrays(scattered(9), fields=fields), output="page.html")
    data = page_data("page.html")
    assert [column["name"] for column in data["records"][0]["columns"]] == ["normal"]
    assert "leaves out features" in data["settings"]["notes"][0]


def test_a_page_of_very_many_scans_holds_some_from_end_to_end():
    for frame in range(120):
        write_frame("data", [10, 40], frame=frame)
    assert "100 of the 120 selected frames" in run("view", "data", "-o", "page.html").stderr
    names = [record["frame"] for record in page_data("page.html")["records"]]
    assert (len(set(names)), names[0], names[-1]) == (100, "000000", "000119")

    run("view", "data", "--frame", "00/000077", "-o", "one.html")
    assert [record["frame"] for record in page_data("one.html")["records"]] == ["000077"]
    assert "00/000000" in error("view", "data", "--frame", "00/77", "-o", "one.html")


def test_pipes_give_what_files_give(tiles):
    run("view", tiles, "--max-points", 999, "-o", "page.html")
    shell(f"lidartools convert {tiles} | lidartools view --max-points 999 -o piped.html")
    assert Path("page.html").read_bytes() == Path("piped.html").read_bytes()


def test_tiles_are_one_filled_picture_with_north_up(tiles):
    run("view", tiles, "-o", "map.png")
    ground, building, empty = drawn("map.png", GROUND, BUILDING, WHITE)
    assert quarters(building) == pytest.approx([1, 0, 0, 0], abs=0.03)
    assert quarters(ground) == pytest.approx([0, 0, 1, 1], abs=0.03)
    assert quarters(empty) == pytest.approx([0, 1, 0, 0], abs=0.03)

    run("view", tiles, "--at", "770520,6277520,0", "--reach", 5, "-o", "near.svg")
    text = Path("near.svg").read_text()
    assert all(words in text for words in ("Lambert-93", "easting (m)", "770516", "building"))
    assert "770510" not in text


def test_errors_are_drawn_where_they_are(tiles):
    for name, offset in (("sw", [0, 0, 0]), ("se", [20, 0, 0]), ("nw", [0, 20, 0])):
        write_tile(f"mine/{name}.las", scattered(10_000) + CORNER + offset, 2)
    run("view", tiles, "--predictions", "mine", "--color", "error", "-o", "map.png")
    wrong, _ = drawn("map.png", WRONG, (173, 194, 214))
    assert quarters(wrong) == pytest.approx([1, 0, 0, 0], abs=0.03)


@pytest.mark.parametrize("density", [0.5, 25, 400])
def test_cells_suit_the_density_and_a_void_stays_empty(density):
    side = (20_000 / density) ** 0.5
    xyz = scattered(20_000, side)
    xyz[:, 2] = np.arange(len(xyz)) % 7
    xyz = xyz[abs(xyz[:, :2] / side - 0.5).max(axis=1) > 0.1]
    mosaic = mosaic_of(xyz, np.array([[0, 0], [side, side]]), (1, 1, 1))
    assert 1 < density * mosaic.cell**2 < 3
    assert (mosaic.index < 0).mean() == pytest.approx(0.04, abs=0.008)
    column, row = (xyz[:, :2] // mosaic.cell).astype(int).T
    assert (xyz[mosaic.index[row, column], 2] >= xyz[:, 2]).mean() > 0.999


def test_maps_that_do_not_share_their_ground_are_not_mixed(tiles):
    write_tile("tiles/other.las", scattered(100) + CORNER, 2, epsg=32631)
    assert "other/0" in run("view", tiles, "-o", "map.svg").stderr
    assert "3 tiles" in Path("map.svg").read_text()
    run("view", tiles, "-o", "page.html")
    assert len(page_data("page.html")["records"]) == 4

    rooms = [lidartools.from_arrays(scattered(100, 5), scene=name) for name in ("hall", "office")]
    lidartools.view(*rooms, output="rooms.svg")
    assert "hall/0 from above" in Path("rooms.svg").read_text()


@pytest.mark.parametrize(
    ("epsg", "xyz", "scale", "words"),
    [
        (2992, scattered(2000) + CORNER, 0.01, "easting (ft)"),
        (4326, scattered(2000, 0.001) + np.array([2, 60, 0]), 1e-7, "latitude (degrees)"),
        (2154, np.vstack([scattered(2000) + CORNER, [0, 0, 0]]), 0.01, "far from all the rest"),
        (2154, CORNER[None] * 1.0, 0.01, "770500"),
    ],
)
def test_awkward_maps(epsg, xyz, scale, words):
    write_tile("tile.las", xyz, 2, epsg, scale)
    run("view", "tile.las", "--color", "height", "-o", "map.svg")
    assert words in Path("map.svg").read_text()
    run("view", "tile.las", "-o", "page.html")
    kept = xyz_of(page_data("page.html")["records"][0])
    assert abs(kept - laspy.read("tile.las").xyz).max() < scale / 100


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("-o a.txt", 2, ".html"),
        ("-o a.png --max-points 5", 2, "for a page"),
        ("-o a.html --max-points 0", 2, "10,000,000"),
        ("-o a.html --at 1,2", 2, "X,Y,Z"),
        ("-o a.html --at 1,2,nan", 2, "X,Y,Z"),
        ("-o a.html --reach 0", 2, "above 0"),
        ("-o a.png --at 500,0,0", 1, "no frame has points"),
        ("-o a.html --color nir", 1, "can be height, range, instance, intensity, label"),
        ("-o a.html --color error", 1, "no predictions"),
    ],
)
def test_refusals(options, status, words):
    write_frame("data", [10, 40])
    assert words in error("view", "data", *options.split(), status=status)
    assert not list(Path().glob("a.*"))


def test_real_tiles_keep_every_point(data):
    run("view", data / "maps/adjacent", "-o", "page.html")
    files = sorted((data / "maps/adjacent").iterdir())
    xyz = np.vstack([laspy.read(file).xyz for file in files])
    assert abs(xyz_of(page_data("page.html")["records"][0]) - xyz).max() < 1e-6
