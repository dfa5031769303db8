"""`evaluate --by region`, against connected components that SciPy finds."""

import shlex
from pathlib import Path

import h5py
import laspy
import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from support import IDENTITY, error, piped, result, run, write_frame

import lidartools
from lidartools.render.results.regions import excerpts

CAR, ROAD, BUILDING = 10, 40, 50
GROUND, VEGETATION, ROOF = 2, 5, 6


def regions_by_scipy(xyz, truth, predicted, cell):
    """The rows of each region, the largest first."""
    (wrong,) = np.nonzero((truth != predicted) & (truth > 0))
    keys = np.column_stack([2 * truth[wrong], 2 * predicted[wrong], np.floor(xyz[wrong] / cell)])
    cells, of_point = np.unique(keys, axis=0, return_inverse=True)
    pairs = cKDTree(cells).query_pairs(1, p=np.inf, output_type="ndarray")
    graph = coo_matrix((np.ones(len(pairs)), pairs.T), (len(cells),) * 2)
    numbers = connected_components(graph, directed=False)[1][of_point.ravel()]
    order = np.argsort(numbers, kind="stable")
    regions = np.split(wrong[order], np.flatnonzero(np.diff(numbers[order])) + 1)
    return sorted(regions, key=lambda rows: (-len(rows), rows[0]))


def blob(centre, count):
    return centre + np.random.default_rng(count).uniform(-0.4, 0.4, (count, 3))


def write_blobs(blobs, frame=0):
    """Blobs of (centre, points, truth, prediction), and a road that is predicted rightly."""
    blobs = [*blobs, ((0, -30, 0), 900, ROAD, ROAD)]
    xyz = np.concatenate([blob(centre, count) for centre, count, _, _ in blobs])
    truth, predicted = (np.repeat([b[i] for b in blobs], [b[1] for b in blobs]) for i in (2, 3))
    return write_frame("data", truth, xyz, predicted, frame=frame)


def write_map(path, xyz, truth, predicted, withheld=0):
    header = laspy.LasHeader(point_format=6)
    header.offsets, header.scales = xyz.min(axis=0).round(), [0.001] * 3
    header.add_extra_dim(laspy.ExtraBytesParams("prediction", "u1"))
    cloud = laspy.LasData(header)
    cloud.xyz, cloud.classification, cloud.prediction = xyz, truth, predicted
    cloud.withheld = np.broadcast_to(withheld, len(xyz))
    cloud.write(path)
    return cloud.xyz


def sizes(*arguments):
    found = result("evaluate", *arguments, "--by", "region")["by_region"]
    return [region["points"] for region in found]


def test_a_region_is_one_confusion_in_one_place():
    write_blobs(
        [
            ((10, 0, 0), 50, CAR, ROAD),
            ((14, 0, 0), 80, CAR, ROAD),
            ((14, 0, 0), 30, CAR, BUILDING),
            ((-20, 5, 1), 20, BUILDING, 0),
            ((14, 0, 0), 200, 0, ROAD),
        ]
    )
    found = result("evaluate", "data", "--by", "region")["by_region"]
    assert [(r["scene"], r["frame"], r["points"], r["truth"], r["predicted"]) for r in found] == [
        ("00", "000000", 80, "car", "road"),
        ("00", "000000", 50, "car", "road"),
        ("00", "000000", 30, "car", "building"),
        ("00", "000000", 20, "building", None),
    ]
    centres = [(14, 0, 0), (10, 0, 0), (14, 0, 0), (-20, 5, 1)]
    assert np.allclose([region["centre"] for region in found], centres, atol=0.3)
    assert sizes("data", "--region-cell", 5, "--regions", 2) == [130, 30]


def test_points_without_a_place_are_in_no_region():
    write_frame("data", [CAR] * 4, [[0, 0, 0], [np.nan, 1, 1], [5, 5, 0], [5, 5, 0]], [ROAD] * 4)
    assert sizes("data") == [2]


def test_a_perfect_model_has_no_region():
    write_blobs([])
    assert "no region" in run("evaluate", "data", "--by", "region", "-o", "scores.h5").stdout
    stored = lidartools.load("scores.h5")
    assert stored["by_region"] == excerpts(stored.tally)["Regions"] == []


def test_one_spot_is_listed_once_where_poses_prove_it():
    # The sensor drives 3 m a frame past a mistake that lies on the edge of a square of the world.
    for frame, x in enumerate([19.8, 20.2, 19.8]):
        blobs = [((x - 3 * frame, 4, 0), 100 + frame, CAR, ROAD)]
        folder = write_blobs([*blobs, ((60, 4, 0), 50 + frame, CAR, ROAD)], frame)
    assert sizes("data") == [102, 101, 100, 52, 51, 50]
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    (folder / "poses.txt").write_text(
        "".join(f"1 0 0 {15 * i} 0 1 0 0 0 0 1 0\n" for i in range(3))
    )
    assert sizes("data") == [102, 101, 100, 52, 51, 50]
    (folder / "poses.txt").write_text("".join(f"1 0 0 {3 * i} 0 1 0 0 0 0 1 0\n" for i in range(3)))
    assert sizes("data")[:2] == [102, 52]


def test_shards_pipes_and_threads_give_the_same_regions_and_points(predicted):
    options = ["--by", "region", "--regions", 3]
    run("evaluate", predicted, *options, "-j", 1, "-o", "whole.h5")
    for shard in range(3):
        run("evaluate", predicted, *options, "-j", 4, "--shard", f"{shard}/3", "-o", f"{shard}.h5")
    run("merge", "2.h5", "0.h5", "1.h5", "-o", "merged.h5")
    whole, merged = lidartools.load("whole.h5"), lidartools.load("merged.h5")
    assert dict(whole) == dict(merged) and len(whole["by_region"]) == 3
    for ours, theirs in zip(*(excerpts(r.tally)["Regions"] for r in (whole, merged)), strict=True):
        assert all(np.array_equal(ours.points[name], theirs.points[name]) for name in ours.points)
    line = f"lidartools convert {predicted} | lidartools evaluate --by region --regions 3"
    assert piped(line)["by_region"] == whole["by_region"]
    versions = []
    for name in ("0.h5", "merged.h5"):
        with h5py.File(name) as file:
            versions.append(file.attrs["version"])
    assert versions == [3, 1]


def test_regions_cross_the_tiles_of_a_large_map():
    random, count = np.random.default_rng(0), 1_200_000
    local = random.uniform(0, [300, 200, 0.5], (count, 3))
    x, y = local[:, 0], local[:, 1]
    truth, predicted = np.full(count, GROUND), np.full(count, GROUND)
    predicted[random.random(count) < 0.015] = VEGETATION
    # A ring, which every cut divides and whose centroid is not on it.
    predicted[np.abs(np.hypot(x - 150, y - 100) - 80) < 1] = ROOF
    xyz = write_map("map.las", local + np.array([770_000, 6_277_000, 40]), truth, predicted)

    scores = lidartools.evaluate("map.las", label_set="asprs", by="region", regions=20)
    expected = regions_by_scipy(xyz, truth, predicted, 1)[:20]
    assert [region["points"] for region in scores["by_region"]] == list(map(len, expected))
    tree = cKDTree(xyz)
    found = zip(scores["by_region"], excerpts(scores.tally)["Regions"], expected, strict=True)
    for region, excerpt, rows in found:
        away = np.linalg.norm(xyz[rows] - xyz[rows].mean(axis=0), axis=1)
        distance, centre = tree.query(region["centre"])
        assert distance < 0.002 and away[rows == centre] < away.min() + 0.02
        assert np.allclose(region["extent"], np.ptp(xyz[rows], axis=0), atol=0.02)
        distances, nearest = tree.query(excerpt.points["xyz"])
        assert distances.max() < 0.005 and len(nearest) <= 12_000
        assert (excerpt.marked == np.isin(nearest, rows)).mean() > 0.999
        assert excerpt.marked.sum() == min(len(rows), 4000)
        assert (excerpt.points["label"] != excerpt.points["prediction"])[excerpt.marked].all()


def test_withheld_points_and_margins_are_in_no_region():
    xyz = blob((770_005, 6_277_005, 0), 100)
    xyz = np.concatenate([xyz, xyz + np.array([6, 0, 0])])
    predicted = np.full(200, ROOF)
    write_map("map.las", xyz, np.full(200, GROUND), predicted, withheld=np.arange(200) < 30)
    assert sizes("map.las", "--label-set", "asprs") == [100, 70]
    run("tile", "map.las", "--label-set", "asprs", "--size", 10, "--overlap", 3, "-o", "patches.h5")
    assert sizes("patches.h5") == [100, 70]


def test_the_printed_command_opens_the_worst_region():
    write_blobs([((5, 0, 0), 20, CAR, ROAD)])
    write_blobs([((-12, 3, 0), 60, CAR, ROAD)], frame=7)
    Path("data").rename("my data")
    printed = run("evaluate", "my data", "--by", "region", "--labels", "common").stdout
    (line,) = [line for line in printed.splitlines() if "lidartools view" in line]
    words = shlex.split(line)
    assert {"my data", "common", "00/000007"} <= set(words)
    run(*words[words.index("view") :])
    assert "000007" in Path("region.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--regions", 5], "does nothing without --by region"),
        (["--region-cell", 1], "does nothing without --by region"),
        (["--by", "region", "--regions", 0], "limited to 1 to 100"),
        (["--by", "region", "--region-cell", 0], "outside the limit"),
        (["--by", "region", "--voxels", 1], "not --voxels"),
    ],
)
def test_options_that_cannot_be_obeyed_are_refused(options, message):
    assert message in error("evaluate", "data", *options, status=2)


def test_the_regions_of_a_real_scan(data, kitti):
    predictions, chosen = data / "predictions/squeezeseg", {"scenes": "08", "frames": 2}
    (frame,) = lidartools.open(kitti, predictions=predictions, **chosen)
    classes = frame["label"].astype(int), frame["prediction"].astype(int)
    expected = regions_by_scipy(frame["xyz"].astype(float), *classes, 0.5)
    scores = lidartools.evaluate(kitti, predictions, by="region", **chosen)
    assert [region["points"] for region in scores["by_region"]] == list(map(len, expected[:10]))
