import math

import numpy as np
import reference
from clouds import Cloud, clouds
from hypothesis import given
from hypothesis import strategies as st

from lidartools.core.sensor import load_sensor
from lidartools.kernels import rays
from lidartools.ops.project_range import ProjectRange, View, find_pixels
from lidartools.ops.unproject import Unproject, Voting, true_classes

KITTI = View(64, 2048, 3, -25)
views = st.sampled_from(
    [
        KITTI,
        View(4, 8, 45, -45),
        View(16, 30, -5, -30),
        View(8, 64, 10, -10, 90),
        View(1, 1, 90, -90),
    ]
)


@given(clouds(), views)
def test_range_images(cloud, view):
    points, layers = cloud.through(ProjectRange(view))
    image, totals = layers["range_image"], layers["range_totals"]
    found = [reference.pixel(point, view) for point in cloud["xyz"].tolist()]
    pixels = [pixel for pixel, _ in found]
    assert list(zip(points["row"], points["column"], strict=True)) == [
        p or (-1, -1) for p in pixels
    ]

    index = reference.winners(cloud["xyz"], pixels, (view.height, view.width))
    assert np.array_equal(image["index"], index)
    filled, winners = index >= 0, index[index >= 0]
    ranges = np.float32([reference.length(point) for point in cloud["xyz"][winners].tolist()])
    for name, empty in (("xyz", -1), ("intensity", -1), ("label", 0), ("range", -1)):
        assert np.array_equal(
            image[name][filled], ranges if name == "range" else cloud[name][winners]
        )
        assert (image[name][~filled] == empty).all()
    assert totals["outside"] == sum(outside for _, outside in found)
    assert (totals["filled"], totals["hidden"]) == (
        len(winners),
        sum(map(bool, pixels)) - len(winners),
    )


def test_the_devkit_s_pixels():
    answers = {
        (10, 0, 0): (6, 1024),
        (0, 10, 0): (6, 512),
        (0, -10, 0): (6, 1536),
        (-10, 0, 0): (6, 0),
        (-11, -0.0, 0): (6, 2047),
        (10, 1, 5): (0, 991),
        (10, -1, -10): (63, 1056),
        (20, 5, -1.7): (17, 944),
    }
    row, column, _, _ = find_pixels(KITTI, np.float32(list(answers)))
    assert list(zip(row, column, strict=True)) == list(answers.values())


def test_points_beside_a_pixel_s_edge_get_the_pixel_of_float64():
    random = np.random.default_rng(0)
    count = 60_000
    nudge = random.normal(size=(2, count)) * 10.0 ** random.integers(-9, -4, (2, count))
    yaw = random.integers(0, 2048, count) * 2 * np.pi / 2048 + nudge[0]
    pitch = np.radians(3 - random.integers(0, 65, count) * 28 / 64) + nudge[1]
    ray = np.column_stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    for dtype in (np.float32, np.float64):
        xyz = (ray * 10 ** random.uniform(-1.5, 3, (count, 1))).astype(dtype)
        row, column, _, _ = find_pixels(KITTI, xyz)
        assert list(zip(row, column, strict=True)) == [
            reference.pixel(p, KITTI)[0] for p in xyz.tolist()
        ]


@given(clouds(), st.sampled_from(["vlp32c", "pandar40"]))
def test_rows_of_the_nearest_beam(cloud, name):
    sensor = load_sensor(name)
    points, _ = cloud.through(ProjectRange(View.of(sensor, rows="beams")))
    for point, row in zip(cloud["xyz"].tolist(), points["row"], strict=True):
        valid = reference.is_valid(point)
        assert row == (
            abs(np.radians(sensor.beams) - reference.pitch(point)).argmin() if valid else -1
        )


@given(
    st.integers(0, 1000),
    st.sampled_from([7, 500, 10**6]),
    st.sampled_from([np.float32, np.float64]),
)
def test_unfolding_follows_the_order_of_points(seed, block, dtype):
    random = np.random.default_rng(seed)
    ring = np.repeat(np.arange(6), 80)
    turn = (np.tile(np.arange(80), 6) + random.uniform(0.1, 0.9, len(ring))) / 80
    # A point that slips back across the seam starts no ring.
    turn[81] = 0.999
    xyz = np.column_stack([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn), -0.01 * ring]) * 9
    cloud = Cloud({"xyz": xyz.astype(dtype)}, block)
    assert (
        cloud.through(ProjectRange(View(6, 40, 3, -25, rows="ring")))[0]["row"].tolist()
        == ring.tolist()
    )


rules = st.sampled_from(
    [
        Voting("knn"),
        Voting("knn", 7, 7, 1, 2),
        Voting("knn", 2, 3, 0.5, 0),
        Voting("nearest"),
        Voting(),
    ]
)


@given(clouds().filter(lambda cloud: len(cloud["xyz"]) < 600), rules)
def test_the_way_back_from_a_range_image(cloud, rule):
    ops = ProjectRange(View(6, 20, 30, -30)), Unproject("range_image", true_classes, rule)
    points, layers = cloud.through(*ops)
    images = layers["range_image"]["range"], layers["range_image"]["label"]
    for point, row, column, found in zip(
        cloud["xyz"].tolist(), points["row"], points["column"], points["prediction"], strict=True
    ):
        place = np.float32(reference.length(point)), row, column, *images
        if row < 0 or rule.method == "pixel":
            assert found == (0 if row < 0 else images[1][row, column])
        elif rule.method == "knn":
            assert found == reference.knn_vote(*place, rule)
        else:
            assert found == reference.nearest_label(*place, rule.window)


def test_the_way_back_does_not_depend_on_the_blocks():
    random = np.random.default_rng(0)
    points = {
        "xyz": random.normal(size=(33, 3)) * [1, 1, 0.2],
        "label": random.integers(1, 6, 33, np.uint16),
    }
    ops = ProjectRange(View(6, 20, 30, -30)), Unproject("range_image", true_classes, Voting())
    whole, cut = (Cloud(points, block).through(*ops)[0] for block in (33, 7))
    assert all(np.array_equal(whole[name], cut[name]) for name in ("row", "prediction"))


@given(st.integers(0, 1000))
def test_rays_stop_where_marching_along_them_does(seed):
    random = np.random.default_rng(seed)
    bearing, away = random.uniform(0, 2 * np.pi, 6), random.uniform(4, 8, 6)
    centres = np.column_stack(
        [away * np.cos(bearing), away * np.sin(bearing), random.normal(size=6)]
    )
    solids = np.column_stack(
        [np.arange(6) % 3, centres, random.uniform(0.5, 2.5, (6, 3)), random.uniform(0, 3, 6)]
    )
    pitch = np.array([0.2, 0.01, -0.3])
    distance, hit = np.full((3, 16), np.inf), np.full((3, 16), -1, np.int32)
    rays.cast_rays(solids, pitch, np.zeros((3, 16)), distance, hit)

    for (beam, column), found in np.ndenumerate(distance):
        yaw, flat = (column + 0.5) * math.pi / 8, math.cos(pitch[beam])
        steps = np.append(np.arange(0, min(found - 1e-6, 13), 0.01), min(found + 1e-7, 13))
        path = np.outer(steps, [flat * math.cos(yaw), flat * math.sin(yaw), math.sin(pitch[beam])])
        inside = np.zeros(len(steps), bool)
        for shape, *centre, length, width, height, turn in solids:
            x, y, z = (path - centre).T
            a, b = (
                (x * np.cos(turn) + y * np.sin(turn)) / length,
                (y * np.cos(turn) - x * np.sin(turn)) / width,
            )
            norms = [
                np.maximum(abs(a), abs(b)),
                np.hypot(a, b),
                np.hypot(np.hypot(a, b), z / height),
            ]
            inside |= np.maximum(norms[int(shape)], abs(z) / height) <= 1
        assert not inside[:-1].any()
        assert inside[-1] == np.isfinite(found)
