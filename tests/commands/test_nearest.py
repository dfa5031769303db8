"""`--match nearest`, against SciPy's k-d tree."""

from pathlib import Path

import laspy
import numpy as np
import plyfile
import pytest
from pyproj import CRS
from scipy.spatial import cKDTree
from support import error, piped, result, run, write_frame
from writers import table, write_las, write_ply

import lidartools
from lidartools.sources.predictions import trees

CORNER = np.array([627000, 4841000, 10])
RANDOM = np.random.default_rng(0)
XYZ = (CORNER + RANDOM.random((3000, 3)) * [40, 40, 2]).round(3)
TRUTH = RANDOM.choice([2, 5, 6], 3000)
MODEL = np.where(RANDOM.random(3000) < 0.2, 9, TRUTH)
WEST = XYZ[:, 0] < CORNER[0] + 20


def nearest(tolerance):
    return "--match", "nearest", "--tolerance", tolerance


def expected_ids(xyz, predicted, ids, tolerance):
    """The id of each point's nearest, or -1. Of those equally near, the lowest x, y, z and id."""
    distances, rows = cKDTree(predicted).query(xyz, 6, distance_upper_bound=2 * tolerance)
    tied = distances < distances[:, :1] + 1e-8
    rank = np.argsort(np.lexsort((ids, *predicted.round(4).T[::-1])))
    rows = rows.clip(max=len(ids) - 1)
    best = rows[np.arange(len(xyz)), np.where(tied, rank[rows], len(ids)).argmin(axis=1)]
    return np.where(distances[:, 0] < tolerance + 1e-8, ids[best].astype(int), -1)


def assert_scores(scores, truth, ids):
    assert scores["unmatched"] == np.count_nonzero(ids < 0)
    assert scores["accuracy"] == pytest.approx((truth == ids).mean(), abs=1e-12)
    for name, code in (("ground", 2), ("building", 6)):
        hits, union = (truth == code) & (ids == code), (truth == code) | (ids == code)
        assert scores["iou"][name] == pytest.approx(hits.sum() / union.sum(), abs=1e-12)


def write_halves(folder, ids, west=WEST, **more):
    for name, part in (("a", west), ("b", ~west)):
        write_las(f"{folder}/{name}.las", ids[part], XYZ[part], **more)


def test_a_real_tile_thinned_to_half(data):
    path = min((data / "maps/adjacent").glob("*.laz"))
    tile = laspy.read(path)
    half = laspy.LasData(tile.header, tile.points[RANDOM.random(len(tile)) < 0.5])
    half.write("half.laz")
    assert "--match nearest" in error("evaluate", path, "half.laz")
    ids = expected_ids(tile.xyz, half.xyz, np.array(half.classification), 0.3)
    assert 0.01 < (ids < 0).mean() < 0.3
    scores = result("evaluate", path, "half.laz", *nearest(0.3))
    assert_scores(scores, np.array(tile.classification), ids)


def test_real_tiles_cut_anew(data):
    folder = data / "maps/adjacent"
    tiles = [laspy.read(path) for path in sorted(folder.glob("*.laz"))]
    xyz = np.concatenate([tile.xyz for tile in tiles])
    truth = np.concatenate([tile.classification for tile in tiles])
    model = np.where(RANDOM.random(len(xyz)) < 0.1, 6, truth)
    moved = (xyz + np.array([0.1, -0.05, 0])).round(2)
    squares = np.unique((moved[:, :2] // 30) @ [1e6, 1], return_inverse=True)[1]
    for square in range(squares.max() + 1):
        write_las(f"cut/{square}.las", model[squares == square], moved[squares == square])
    assert "--match nearest" in error("evaluate", folder, "cut")
    scores = result("evaluate", folder, "cut", *nearest(0.1))
    assert_scores(scores, truth, expected_ids(xyz, moved, model, 0.1))


@pytest.mark.parametrize("long", [False, True])
def test_ties_fall_alike_for_any_order_tiling_and_threads(monkeypatch, long):
    """On a lattice, with duplicates that disagree, in files with different offsets."""
    monkeypatch.setattr(trees, "REGION_POINTS", 16 if long else 2**17)
    random = np.random.default_rng(1)
    xyz, predicted = (CORNER + random.integers(0, [60, 60, 2], (n, 3)) * 0.01 for n in (2000, 1500))
    ids = random.choice([2, 5, 6], 1500)
    expected = expected_ids(xyz, predicted, ids, 0.01)
    write_las("truth.las", np.full(2000, 2), xyz)
    for number, (files, threads) in enumerate([(1, 1), (5, 3)]):
        for part, rows in enumerate(np.array_split(random.permutation(1500), files)):
            write_las(f"p{number}/{part}.las", ids[rows], predicted[rows])
        joined = lidartools.open(
            "truth.las", predictions=f"p{number}", match="nearest", tolerance=0.01, threads=threads
        )[0]
        assert (np.where(joined["unmatched"], -1, joined["raw_prediction"]) == expected).all()


def test_a_long_frame_in_no_order_is_matched_region_by_region(monkeypatch):
    monkeypatch.setattr(trees, "REGION_POINTS", 2**9)
    random = np.random.default_rng(2)
    xyz, predicted = (random.random((n, 3)) * [100, 100, 1] for n in (2**20 + 5000, 30_000))
    truth = lidartools.from_arrays(xyz, label=np.ones(len(xyz)))
    model = lidartools.from_arrays(predicted, prediction=np.arange(30_000) % 7 + 1)
    joined = lidartools.open(
        truth, predictions=model, match="nearest", tolerance=0.5, prediction_ids="raw"
    )
    distance, row = cKDTree(predicted).query(xyz[::20], distance_upper_bound=0.5)
    content = joined.source().frames[0].open()
    for columns in ({"raw_prediction", "unmatched"}, {"xyz", "raw_prediction", "unmatched"}):
        found = content.whole(columns)
        assert (found["unmatched"][::20] == np.isinf(distance)).all()
        assert (found["raw_prediction"][::20] == row % 7 + 1)[np.isfinite(distance)].all()


@pytest.mark.parametrize("rule", ["default", "semantickitti", "bonnetal", "nuscenes"])
def test_unmatched_points_are_misses_under_every_rule(rule):
    write_las("truth.las", TRUTH, XYZ)
    write_las("west.las", MODEL[WEST], XYZ[WEST])
    scores = result("evaluate", "truth.las", "west.las", *nearest(0), "--rule", rule)
    assert scores["unmatched"] == np.count_nonzero(~WEST)
    assert scores["accuracy"] == pytest.approx((WEST & (MODEL == TRUTH)).mean())
    assert "within 0 m" in scores["scored"]


def test_unmatched_points_stay_known_through_pipes_files_and_shards():
    write_halves("truth", TRUTH)
    write_las("p.las", MODEL[::2], XYZ[::2])
    ids = expected_ids(XYZ, XYZ[::2], MODEL[::2], 0.7)
    joining = "convert", "truth", "--predictions", "p.las", *nearest(0.7)
    line = " ".join(map(str, joining))
    assert_scores(piped(f"lidartools {line} | lidartools evaluate --rule bonnetal"), TRUTH, ids)
    for form in ("laz", "ply"):
        run(*joining, "--to", form, "-o", form)
        assert_scores(result("evaluate", form, "--rule", "bonnetal"), TRUTH, ids)
        assert_scores(result("evaluate", "truth", form), TRUTH, ids)
        assert result("evaluate", "truth", form, *nearest(99))["unmatched"] == 0
    for name, shard, tolerance in (("0", "0/2", 0.7), ("1", "1/2", 0.7), ("other", "1/2", 1)):
        run("evaluate", "truth", "p.las", *nearest(tolerance), "--shard", shard, "-o", f"{name}.h5")
    assert_scores(result("merge", "0.h5", "1.h5"), TRUTH, ids)
    assert "settings" in error("merge", "0.h5", "other.h5")


def test_a_second_model_is_matched_in_the_same_way():
    write_las("truth.las", TRUTH, XYZ)
    write_las("all.las", MODEL, XYZ)
    write_las("west.las", MODEL[WEST], XYZ[WEST])
    scores = result("evaluate", "truth.las", "all.las", "--against", "west.las", *nearest(0.001))
    assert (scores["unmatched"], scores["against"]["unmatched"]) == (0, np.count_nonzero(~WEST))


def test_scans_pair_frame_by_frame():
    """The other frame has a point exactly there, and this one only nearby."""
    xyz = np.array([[5, 0, 0], [5.1, 0, 0], [30, 0, 0]])
    for frame, kept in enumerate([0, 1]):
        write_frame("truth", [10, 10, 10], xyz, frame=frame)
        write_frame("thin", xyz=xyz[kept], predictions=[[10, 40][frame]], frame=frame)
    joined = lidartools.open("truth", predictions="thin", match="nearest", tolerance=0.2)
    assert [list(frame["raw_prediction"][:2]) for frame in joined] == [[10, 10], [40, 40]]
    assert [list(frame["unmatched"]) for frame in joined] == [[0, 0, 1]] * 2


def test_rooms_about_their_own_origins_pair_by_name():
    xyz = XYZ - CORNER
    for name, label, kept in (("hall", 1, slice(0, None, 2)), ("office", 2, slice(1, None, 2))):
        write_ply(f"truth/{name}.ply", table(xyz, label=np.full(3000, label)))
        write_ply(f"thin/{name}.ply", table(xyz[kept], prediction=np.full(1500, label)))
    assert result("evaluate", "truth", "thin", *nearest(5))["accuracy"] == 1
    Path("thin/office.ply").unlink()
    scores = result("evaluate", "truth", "thin", *nearest(5))
    assert (scores["accuracy"], scores["left_out"]) == (1, ["office"])


def test_a_neighbouring_tile_gives_predictions_though_the_names_pair():
    write_halves("truth", TRUTH)
    write_halves("p", MODEL, XYZ[:, 0] < CORNER[0] + 12)
    assert_scores(result("evaluate", "truth", "p", *nearest(0.01)), TRUTH, MODEL)


def test_the_margin_of_a_patch_yields_to_the_patch_that_owns_the_point():
    write_las("truth.las", TRUTH, XYZ)
    write_las("p/own.las", MODEL, XYZ, patch_margin=np.zeros(3000))
    write_las("p/next.las", np.ones(3000, int), XYZ, patch_margin=np.ones(3000))
    assert_scores(result("evaluate", "truth.las", "p", *nearest(0.01)), TRUTH, MODEL)


def test_probabilities_and_instances_follow_the_match():
    label, instance = TRUTH % 3 + 1, np.arange(3000) + 1
    likely = RANDOM.dirichlet(np.ones(8), 3000).astype("f4")
    np.savez("truth.npz", xyz=XYZ, label=label)
    np.savez("p.npz", xyz=XYZ[WEST], probability=likely[WEST], predicted_instance=instance[WEST])
    joined = lidartools.open(
        "truth.npz", predictions="p.npz", match="nearest", tolerance=0.001, label_set="dales"
    )[0]
    assert joined["probability"] == pytest.approx(likely * WEST[:, None], abs=1e-3)
    assert (joined["predicted_instance"] == instance * WEST).all()


@pytest.mark.parametrize("by_file", [False, True])
def test_instances_that_each_file_numbers_from_one_stay_apart(by_file):
    strip = ((XYZ[:, 0] - CORNER[0]) // 8).astype(int).clip(max=4)
    write_las("truth.las", TRUTH, XYZ)
    for name, part, first in (("a", WEST, 0), ("b", ~WEST, 2 * by_file)):
        ids = strip[part] - first + 1
        write_ply(f"p/{name}.ply", table(XYZ[part], pred=MODEL[part], predicted_instance=ids))
    joined = lidartools.open("truth.las", predictions="p", match="nearest", tolerance=0)[0]
    assert len(set(joined["predicted_instance"])) == (6 if by_file else 5)


def test_withheld_points_and_those_without_a_position_give_and_take_nothing():
    xyz = np.where(np.arange(3000)[:, None] < 10, np.nan, XYZ)
    write_ply(
        "truth.ply", table(xyz, label=TRUTH, withheld=(np.arange(3000) // 10 == 1).astype("u1"))
    )
    write_ply("p.ply", table(XYZ, pred=MODEL, withheld=(np.arange(3000) >= 2900).astype("u1")))
    scores = result("evaluate", "truth.ply", "p.ply", *nearest(0.001))
    assert (scores["unmatched"], scores["labelled_points"]) == (110, 2990)


@pytest.mark.parametrize("predicted", ["feet.las", "metres.las", "bare.ply"])
def test_the_tolerance_is_in_metres_on_a_map_in_feet(predicted):
    write_las("truth.las", TRUTH, XYZ, CRS(2994))
    lifted = XYZ + np.array([0, 0, 0.01])
    write_las("feet.las", MODEL, lifted, CRS(2994))
    write_las("metres.las", MODEL, lifted * 0.3048, CRS(2993))
    write_ply("bare.ply", table(lifted, pred=MODEL))
    assert_scores(result("evaluate", "truth.las", predicted, *nearest(0.004)), TRUTH, MODEL)
    assert result("evaluate", "truth.las", predicted, *nearest(0.002))["unmatched"] == 3000


@pytest.mark.parametrize("match", [(), nearest(0.1)], ids=["position", "nearest"])
def test_another_crs_is_refused_and_a_missing_one_accepted(match):
    write_las("truth.las", TRUTH, XYZ, CRS(26917))
    for crs in (None, CRS("EPSG:26917+5703"), CRS(CRS(26917).to_wkt("WKT1_ESRI"))):
        write_las("p.las", MODEL, XYZ, crs)
        assert_scores(result("evaluate", "truth.las", "p.las", *match), TRUTH, MODEL)
    write_las("p.las", MODEL, XYZ, CRS(26918))
    message = error("evaluate", "truth.las", "p.las", *match)
    assert "EPSG:26917" in message and "EPSG:26918" in message


@pytest.mark.parametrize(
    ("predicted", "cause"),
    [
        (XYZ + np.array([0, 0, 47.5]), "47.50 m higher"),
        (XYZ - CORNER, "moved by -627000.00, -4841000.00 and -10.00 m"),
        (XYZ / 0.3048, "feet"),
        (XYZ[::10], "raise --tolerance"),
        (CORNER + RANDOM.random((3000, 3)) * 9 + 900, "none cover this frame"),
    ],
)
def test_nearly_everything_unmatched_names_the_cause(predicted, cause):
    write_las("truth.las", TRUTH, XYZ)
    write_las("p.las", MODEL[: len(predicted)], predicted)
    assert cause in run("evaluate", "truth.las", "p.las", *nearest(0.05)).stderr


def test_requests_that_cannot_be_obeyed_are_refused():
    write_las("truth.las", TRUTH, XYZ)
    write_las("p.las", MODEL, XYZ)
    np.save("ids.npy", MODEL)
    pair = "evaluate", "truth.las", "p.las"
    assert "needs --tolerance" in error(*pair, "--match", "nearest", status=2)
    assert "without --match nearest" in error(*pair, "--tolerance", 1, status=2)
    assert "from 0" in error(*pair, *nearest("nan"), status=2)
    assert "--scenes" in error(*pair, *nearest(1), "--partial", status=2)
    assert "with coordinates" in error("evaluate", "truth.las", "ids.npy", *nearest(1))
    Path("ids.npy").unlink()
    assert "predictions alone" in error("evaluate", "truth.las", ".", *nearest(1))
    write_las("degrees.las", TRUTH, (XYZ - CORNER) / 2, CRS(4326))
    assert "degrees" in error("evaluate", "degrees.las", "p.las", *nearest(1))


@pytest.mark.parametrize("form", ["ply", "laz", "pcd"])
def test_errors_are_exported_as_colours(form):
    label = np.where(np.arange(3000) < 10, 0, TRUTH)
    write_las("truth.las", label, XYZ)
    write_las("west.las", MODEL[WEST], XYZ[WEST])
    painting = "convert", "truth.las", "--color", "error", "-o", f"errors.{form}"
    assert "--predictions" in error(*painting)
    run(*painting, "--predictions", "west.las", *nearest(0))
    if form == "pcd":
        cloud = pytest.importorskip("pypcd4").PointCloud.from_path("errors.pcd")
        rgb = cloud.decode_rgb(cloud.pc_data["rgb"])
    else:
        cloud = laspy.read("errors.laz") if form == "laz" else plyfile.PlyData.read("errors.ply")
        cloud, full = (cloud, 257) if form == "laz" else (cloud["vertex"], 1)
        rgb = np.column_stack([cloud[channel] for channel in ("red", "green", "blue")]) // full
    expected = np.where((MODEL == TRUTH)[:, None], [170, 170, 170], [255, 40, 20])
    expected[~WEST], expected[:10] = [255, 200, 0], 70
    assert (rgb == expected).all()
