"""What each option of `augment` does to the points, against plain calculations."""

import numpy as np
import pytest
from support import error, result, run, write_frame

import lidartools
from lidartools.core.sensor import load_sensor

BEAMS, COLUMNS = np.radians(load_sensor("hdl64e").beams), 200
POINTS = len(BEAMS) * COLUMNS
CAR, PERSON, ROAD = 10, 30, 40


def scan(radius):
    """Listed as KITTI's are. Each point's intensity tells its position in the scan."""
    pitch, yaw = np.meshgrid(BEAMS, (np.arange(COLUMNS) + 0.5) * 2 * np.pi / COLUMNS, indexing="ij")
    rays = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)], -1)
    column = np.arange(POINTS) % COLUMNS
    ids = np.select([column < 20, column < 24], [CAR | 1 << 16, PERSON | 2 << 16], ROAD)
    return {"ids": ids, "xyz": radius * rays, "intensity": np.arange(POINTS) / POINTS}


@pytest.fixture
def scans():
    """Two training scans, 10 and 20 m from the sensor, and two of the validation split."""
    for scene, frame, radius in (("00", 0, 10), ("00", 1, 20), ("08", 0, 30), ("08", 1, 40)):
        write_frame("data", scene=scene, frame=frame, **scan(radius))
    return "data"


def rows_of(frame):
    return np.rint(frame["intensity"] * POINTS).astype(int)


def ranges(frame):
    return np.linalg.norm(frame["xyz"], axis=1)


def first(source, **options):
    return lidartools.open(source)[0], lidartools.augment(source, **options)[0]


def fitted(before, after):
    """The affine map between two clouds, which must be exact."""
    ones = np.column_stack([before - before.mean(axis=0), np.ones(len(before))])
    solution = np.linalg.lstsq(ones, after - after.mean(axis=0), rcond=None)[0]
    np.testing.assert_allclose(ones @ solution, after - after.mean(axis=0), atol=1e-4)
    return solution[:3].T


def test_moves_cover_their_spans_and_no_more(scans):
    before = lidartools.open(scans)[0]["xyz"].astype(float)[::50]

    def matrices(**options):
        frames = lidartools.augment(scans, scenes="00", frames=":1", copies=24, **options)
        return np.array([fitted(before, frame["xyz"][::50]) for frame in frames])

    turns = matrices(rotate=30)
    angles = np.degrees(np.arctan2(turns[:, 1, 0], turns[:, 0, 0]))
    assert -30 <= angles.min() < -15 and 15 < angles.max() <= 30
    np.testing.assert_allclose(np.linalg.det(turns), 1, atol=1e-4)
    factors = np.linalg.det(matrices(scale=0.1)) ** (1 / 3)
    assert 0.9 <= factors.min() < 0.95 and 1.05 < factors.max() <= 1.1
    for axes, count in (("y", 2), (True, 4)):
        signs = {tuple(np.rint(np.diag(matrix))) for matrix in matrices(flip=axes)}
        assert len(signs) == count and (1, -1, 1) in signs


def test_jitter_is_gaussian_and_dropout_takes_its_share(scans):
    before, after = first(scans, jitter=0.05)
    noise = after["xyz"] - before["xyz"]
    np.testing.assert_allclose(np.cov(noise.T), 0.05**2 * np.eye(3), atol=1e-4)
    assert np.mean(np.abs(noise) < 0.05) == pytest.approx(0.683, abs=0.01)
    assert abs(np.corrcoef(noise[1:, 0], noise[:-1, 0])[0, 1]) < 0.03

    after = lidartools.augment(scans, dropout=0.3)[0]
    assert len(after["xyz"]) == pytest.approx(0.7 * POINTS, rel=0.02)
    for column in ("xyz", "label", "raw_label", "instance"):
        np.testing.assert_array_equal(after[column], before[column][rows_of(after)])


def test_missing_returns_stay_missing():
    xyz = np.array([[0, 0, 0], [np.nan, 1, 1], [np.inf, 1, 1], [5, 0, 0]], np.float32)
    frames = lidartools.from_arrays(xyz, sensor="vlp16")
    after = lidartools.augment(frames, rotate=True, jitter=1, corrupt="motion-blur:3")[0]["xyz"]
    np.testing.assert_array_equal(after[:3], xyz[:3])
    assert (after[3] != xyz[3]).all()


def test_a_map_in_feet_turns_about_its_middle_with_its_normals():
    import laspy
    import pyproj

    random = np.random.default_rng(0)
    header = laspy.LasHeader(point_format=6)
    header.add_crs(pyproj.CRS("EPSG:2263"))
    header.offsets, header.scales = [1e6, 2e5, 0], [0.001] * 3
    header.add_extra_dims([laspy.ExtraBytesParams(f"Normal{axis}", "f4") for axis in "XYZ"])
    las = laspy.LasData(header)
    las.xyz = random.uniform(0, 100, (4000, 3)) + header.offsets
    las.NormalX = np.ones(4000)
    las.write("map.las")

    before, after = first("map.las", rotate=(90, 90))
    middle = (before["xyz"].min(axis=0) + before["xyz"].max(axis=0)) / 2
    x, y, z = (before["xyz"] - middle).T
    np.testing.assert_allclose(after["xyz"] - middle, np.column_stack([-y, x, z]), atol=1e-8)
    alone = lidartools.augment("map.las", rotate=(90, 90)).read(0, "NormalY")
    np.testing.assert_allclose([alone["NormalY"] - 1, after["NormalX"]], 0, atol=1e-6)
    noise = lidartools.augment("map.las", jitter=0.3048)[0]["xyz"] - before["xyz"]
    assert noise.std() == pytest.approx(1, rel=0.03)
    assert "is a map" in error("augment", "map.las", "--beams", 4, "-o", "out.h5")


def test_a_turned_scan_keeps_its_place_in_the_world_and_others_have_no_pose(drives):
    def in_world(frame):
        return frame["xyz"] @ frame["pose"][:3, :3].T + frame["pose"][:3, 3]

    images = lidartools.project_range(drives, width=64)
    before, after = images[3], lidartools.augment(images, rotate=True)[3]
    assert np.abs(before["xyz"] - after["xyz"]).max() > 1
    np.testing.assert_allclose(in_world(after), in_world(before), atol=1e-4)
    assert before.keys() - after.keys() == {"range_image", "range_totals", "row", "column"}
    for options in ({"flip": True}, {"scale": True}, {"blend": "laser"}):
        assert "pose" not in lidartools.augment(drives, **options)[3]


def test_beams_thin_the_scan_and_its_sensor(scans):
    run("augment", scans, "--beams", 16, "--rotate", "-o", "thin.h5")
    frame = lidartools.open("thin.h5")[0]
    beam = np.arange(POINTS) // COLUMNS
    np.testing.assert_array_equal(rows_of(frame), np.flatnonzero(beam % 4 == 0))
    np.testing.assert_array_equal(frame["ring"], beam[rows_of(frame)] // 4)
    for rows in ("ring", "beams"):
        image = lidartools.project_range("thin.h5", rows=rows)[0]
        assert image["range_image"]["range"].shape == (16, 2048)
        np.testing.assert_array_equal(image["row"], frame["ring"])
    assert result("describe", "thin.h5")["sources"][0]["sensor"]["beam_count"] == 16


def test_beams_are_found_by_ring_or_by_elevation_in_any_order():
    sensor, random = load_sensor("vlp16"), np.random.default_rng(0)
    # The top two beams meet only sky.
    beam, yaw = random.integers(2, 16, 5000), random.uniform(0, 2 * np.pi, 5000)
    xyz = 9 * np.column_stack([np.cos(yaw), np.sin(yaw), np.tan(np.radians(sensor.beams))[beam]])
    kept = beam[beam % 2 == 0]
    for fields, rings in (({"ring": 15 - beam}, 7 - kept // 2), ({}, kept // 2)):
        frames = lidartools.from_arrays(xyz, fields={"truth": beam, **fields}, sensor="vlp16")
        after = lidartools.augment(frames, beams=8)[0]
        np.testing.assert_array_equal([after["truth"], after["ring"]], [kept, rings])
    smeared = lidartools.from_arrays(xyz + random.normal(0, 0.3, xyz.shape), sensor="vlp16")
    with pytest.raises(lidartools.DataError, match="which beam"):
        lidartools.augment(smeared, beams=8)[0]


def test_laser_blends_alternate_bands_of_two_scans_of_one_split(scans):
    counts = set()
    for frame in lidartools.augment(scans, blend="laser", copies=8):
        own = {"00": (10, 20), "08": (30, 40)}[frame["scene"]]
        own, other = own if frame["name"].startswith("000000") else own[::-1]
        order = np.argsort(rows_of(frame))
        np.testing.assert_array_equal(rows_of(frame)[order], np.arange(POINTS))
        radii = np.rint(ranges(frame)[order])
        bands = np.count_nonzero(np.diff(radii)) + 1
        band = (3 - np.degrees(np.repeat(BEAMS, COLUMNS))) // (28 / bands)
        np.testing.assert_array_equal(radii, np.where(band % 2, other, own))
        assert len(np.unique(frame["instance"])) == 5
        counts.add(bands)
    assert counts == {4, 5, 6, 7, 8}


def test_polar_blends_swap_half_a_turn_and_add_things_thrice(scans):
    frame = lidartools.augment(scans, blend="polar", scenes="00")[0]
    theirs, is_road = ranges(frame) > 15, frame["raw_label"] == ROAD
    ours = np.unique(rows_of(frame)[~theirs] % COLUMNS)
    assert len(ours) == COLUMNS / 2 and np.count_nonzero(np.diff(ours) > 1) <= 1
    road = np.flatnonzero(np.arange(POINTS) % COLUMNS >= 24)
    np.testing.assert_array_equal(np.sort(rows_of(frame)[is_road]), road)
    assert not frame["instance"][is_road].any()

    cars = theirs & (frame["raw_label"] == CAR)
    ids = np.unique(frame["instance"][cars])
    copies = [frame["xyz"][frame["instance"] == number] for number in ids]
    assert [len(copy) for copy in copies] == [20 * 64] * 3 and ids.min() > 2
    turns = [fitted(copies[0], copy) for copy in copies[1:]]
    one, two = (np.degrees(np.arctan2(turn[1, 0], turn[0, 0])) % 360 for turn in turns)
    assert 0 < one < 120 < two < 240
    lonely = error("augment", scans, "--blend", "polar", "--frames", ":1", "-o", "out.h5")
    assert "needs a partner for 00/000000" in lonely


@pytest.mark.parametrize("level", [1, 2, 3])
def test_corruptions_have_robo3d_s_strengths(scans, level):
    def corrupted(name, **options):
        return lidartools.augment(scans, corrupt=f"{name}:{level}", **options)

    before = lidartools.open(scans)[0]
    lost = []
    for frame in corrupted("beam_missing", copies=4):
        counts = np.bincount(rows_of(frame) // COLUMNS)
        assert set(counts) == {0, COLUMNS} and counts[:4].all() and counts[59:].all()
        lost.append(np.count_nonzero(counts == 0))
    assert np.mean(lost) == pytest.approx(55 * (1 - (54 / 55) ** (16 * level)), abs=2)

    beam, column = np.divmod(rows_of(corrupted("cross-sensor")[0]), COLUMNS)
    assert len(set(beam)) == 64 - 16 * level and set(column) == set(range(0, COLUMNS, 2))

    after = corrupted("crosstalk")[0]
    moved = (after["xyz"] != before["xyz"]).any(axis=1)
    assert moved.sum() == int((0.004 + 0.002 * level) * POINTS)
    assert (after["xyz"] - before["xyz"])[moved].std() == pytest.approx(3, rel=0.15)
    for name in ("label", "raw_label", "instance"):
        np.testing.assert_array_equal(after[name], np.where(moved, 0, before[name]))

    ids = corrupted("incomplete-echo")[0]["raw_label"]
    assert np.sum(ids == CAR) == pytest.approx(20 * 64 * (0.35 - 0.1 * level), abs=1)
    assert np.sum(ids != CAR) == np.sum(before["raw_label"] != CAR)

    spread = 0.15 + 0.05 * level
    frames = corrupted("motion-blur", scenes="00", frames=":1", copies=20)
    noise = np.array([frame["xyz"] - before["xyz"] for frame in frames])
    assert noise.mean(axis=1).std() == pytest.approx(spread, rel=0.25)
    np.testing.assert_allclose(noise[0].std(axis=0), np.array([0.1, 0.1, 0.05]) * spread, rtol=0.05)


def test_rings_are_not_guessed_from_the_order_of_blended_or_turned_points(scans):
    for options in ({"blend": "laser"}, {"rotate": (0.1, 0.1)}):
        with pytest.raises(lidartools.DataError, match="Use --rows beams"):
            lidartools.project_range(lidartools.augment(scans, **options), rows="ring")[0]


def test_an_unknown_sensor_is_measured_before_noise_hides_it():
    clean = lidartools.from_arrays(scan(10)["xyz"].reshape(-1, 3), origin=(0, 0, 0))
    before = lidartools.project_range(clean)[0]["range_image"]["range"]
    after = lidartools.project_range(lidartools.augment(clean, jitter=0.1))[0]["range_image"]
    assert after["range"].shape == before.shape


def test_false_echoes_lose_their_panoptic_ids_and_spare_missing_returns():
    xyz = np.tile([[5, 0, 0], [0, 0, 0]], (1000, 1))
    fields = {"panoptic_raw_label": np.full(len(xyz), 17, np.uint8)}
    frames = lidartools.from_arrays(xyz, fields=fields, sensor="hdl32e")
    after = lidartools.augment(frames, corrupt="crosstalk:3")[0]
    moved = (after["xyz"] != xyz).any(axis=1)
    assert moved[::2].any() and not moved[1::2].any()
    np.testing.assert_array_equal(after["panoptic_raw_label"], np.where(moved, 0, 17))


def test_empty_scans_pass_through_every_step():
    for frame in range(2):
        write_frame("data", [], frame=frame)
    for corrupt in ("missing-beams", "crosstalk", "incomplete-echo", "motion-blur"):
        options = {"blend": "polar", "beams": 8, "rotate": True, "jitter": True, "dropout": True}
        assert not len(lidartools.augment("data", corrupt=f"{corrupt}:1", **options)[0]["ring"])


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ([], "say how to change"),
        (["--rotate", 0], "--rotate takes"),
        (["--rotate", "nan"], "--rotate takes"),
        (["--scale", 0.9], "as in 0.9,1.1"),
        (["--flip", "z"], "x, y or xy"),
        (["--dropout", 10], "as in 0.1"),
        (["--jitter", -1], "above 0"),
        (["--blend", "mix"], "polar or laser"),
        (["--corrupt", "fog:1"], "missing-beams"),
        (["--corrupt", "crosstalk"], "NAME:LEVEL"),
        (["--corrupt", "crosstalk:1", "--corrupt", "crosstalk:2"], "twice"),
        (["--beams", 32, "--copies", 2], "would all be alike"),
        (["--beams", 64], "64 beams already"),
        (["--flip", "--copies", 0], "--copies takes"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, advice):
    write_frame("data", [ROAD])
    assert advice in error("augment", "data", *options, "-o", "out.h5", status=2)


def test_real_scans_lose_whole_beams(kitti, data):
    before, after = first(kitti, beams=32)
    rows = lidartools.project_range(kitti, rows="ring")[0]["row"]
    np.testing.assert_array_equal(after["xyz"], before["xyz"][rows % 2 == 0])
    before, after = first(data / "rellis3d", beams=16)
    pitch = np.degrees(np.arcsin(after["xyz"][:, 2] / ranges(after)))
    beams = load_sensor("os1-64-gen1").beams[::4]
    image = lidartools.project_range(lidartools.augment(data / "rellis3d", beams=16))[0]
    assert np.mean(image["row"] == after["ring"]) > 0.98
    assert np.mean(np.abs(pitch - np.take(beams, after["ring"])) < 0.6) > 0.98
