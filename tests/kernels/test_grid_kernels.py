import math
from collections import Counter

import numpy as np
import pytest
import reference
from clouds import CLASSES, clouds
from hypothesis import given
from hypothesis import strategies as st

from lidartools.ops.describe.summary import summarise
from lidartools.ops.describe.tally import Describe
from lidartools.ops.grids import PRESETS, Cartesian, Cylindrical, curve_codes
from lidartools.ops.project_bev import ProjectBev, make_plan
from lidartools.ops.voxelize import Voxelize
from lidartools.run.threads import run_tally

sizes = st.sampled_from([(0.5,) * 3, (0.1,) * 3, (0.001,) * 3, (0.3, 2.0, 0.05), (100.0,) * 3])


def assert_voxels(cloud, cells, points, layers):
    voxels, classes = layers["voxels"], layers["voxel_classes"]
    assert list(map(tuple, voxels["index"].tolist())) == list(cells)
    voxel_of, triples = np.full(len(cloud["xyz"]), -1), Counter()
    for number, members in enumerate(cells.values()):
        voxel_of[members] = number
        triples.update((number, label) for label in cloud["label"][members].tolist())
        assert voxels["count"][number] == len(members)
        assert voxels["label"][number] == reference.majority(cloud["label"][members].tolist())
    means = [cloud["xyz"][members].mean(axis=0, dtype=float) for members in cells.values()]
    np.testing.assert_allclose(
        voxels["xyz"], np.reshape(means, (-1, 3)), 4 * np.finfo(cloud["xyz"].dtype).eps, 1e-12
    )
    assert points["voxel"].tolist() == voxel_of.tolist()
    assert sorted(zip(classes["voxel"], classes["label"], classes["count"], strict=True)) == sorted(
        (*pair, count) for pair, count in triples.items()
    )


@given(clouds(maps=True), sizes)
def test_cartesian_voxels(cloud, size):
    cells = reference.voxels(cloud["xyz"], size, cloud.scan)
    assert_voxels(cloud, cells, *cloud.through(Voxelize(Cartesian(size))))


@given(clouds(), st.sampled_from(["z", "hilbert"]))
def test_voxels_along_a_curve(cloud, order):
    cells = reference.voxels(cloud["xyz"], (0.5,) * 3)
    index = np.reshape(list(cells), (-1, 3))
    low = index.min(axis=0) if cells else 0
    depth = int((index - low).max(initial=0) + 1).bit_length()
    along = sorted(
        cells,
        key=lambda cell: reference.curve_code((cell - low).tolist(), depth, order == "hilbert"),
    )
    ordered = {cell: cells[cell] for cell in along}
    assert_voxels(cloud, ordered, *cloud.through(Voxelize(Cartesian.of(0.5), order)))


def test_curve_codes_are_point_transformer_s():
    cells = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 2, 3]])
    assert curve_codes(cells, "z").tolist() == [0, 4, 2, 1, 29]
    assert curve_codes(cells, "hilbert")[[1, 4]].tolist() == [1, 48]
    assert curve_codes(cells[:2], "hilbert")[1] == 3


def test_the_hilbert_curve_steps_to_a_neighbour_every_time():
    cells = np.argwhere(np.ones((8, 8, 8)))
    path = cells[np.argsort(curve_codes(cells, "hilbert"))]
    assert (abs(np.diff(path, axis=0)).sum(axis=1) == 1).all()


def cylinder_cell(point, grid):
    position = math.sqrt(point[0] ** 2 + point[1] ** 2), math.atan2(point[1], point[0]), point[2]
    bounds = grid.radius, (-grid.half_turn, grid.half_turn), grid.height
    return tuple(
        math.floor((min(max(value, low), high) - low) / ((high - low) / (cells - 1)))
        for value, (low, high), cells in zip(position, bounds, grid.cells, strict=True)
    )


@given(clouds(), st.sampled_from([*PRESETS.values(), Cylindrical((4, 6, 2), (1, 5), (-1, 1))]))
def test_cylindrical_voxels(cloud, grid):
    cells, clamped = {}, 0
    for i, point in enumerate(cloud["xyz"].tolist()):
        if reference.is_valid(point):
            cells.setdefault(cylinder_cell(point, grid), []).append(i)
            radius = math.sqrt(point[0] ** 2 + point[1] ** 2)
            clamped += not (
                grid.radius[0] <= radius <= grid.radius[1]
                and grid.height[0] <= point[2] <= grid.height[1]
            )
    points, layers = cloud.through(Voxelize(grid))
    assert_voxels(cloud, cells, points, layers)
    assert layers["voxel_totals"]["clamped"] == clamped


@given(clouds(), st.booleans())
def test_bird_s_eye_views(cloud, polar):
    plan = (
        make_plan("polar", None, (5, 9), (1, 6))
        if polar
        else make_plan("cartesian", 0.5, None, (-3, 4, -2, 2))
    )
    cells = {}
    for i, point in enumerate(cloud["xyz"].tolist()):
        if reference.is_valid(point):
            square = 7 - math.floor(point[0] / 0.5), 3 - math.floor(point[1] / 0.5)
            cell = cylinder_cell(point, plan.grid)[:2] if polar else square
            if polar or (0 <= cell[0] < 14 and 0 <= cell[1] < 8):
                cells.setdefault(cell, []).append(i)
    points, layers = cloud.through(ProjectBev(plan))
    image = layers["bev"]
    assert (points["cell"] >= 0).sum() == image["density"].sum() == sum(map(len, cells.values()))
    assert np.isnan(image["height"]).sum() == image["height"].size - len(cells)
    for cell, members in cells.items():
        heights = cloud["xyz"][members, 2]
        assert (points["cell"][members] == np.ravel_multi_index(cell, plan.shape)).all()
        assert (image["height"][cell], image["index"][cell]) == (
            np.float32(heights.max()),
            members[heights.argmax()],
        )
        assert image["label"][cell] == reference.majority(cloud["label"][members].tolist())
        assert image["intensity"][cell] == pytest.approx(
            cloud["intensity"][members].mean(dtype=float)
        )


@given(clouds(maps=True, least=33), st.sampled_from([0.5, 2.0]))
def test_descriptions(cloud, size):
    edges = (0, 0.5, 3, 40)
    found = summarise(run_tally(cloud.source, Describe(cloud.source.header, size, edges), 1))
    total, xyz, label = found["total"], cloud["xyz"].astype(float), cloud["label"]
    valid = np.array([reference.is_valid(point, cloud.scan) for point in xyz.tolist()])
    labelled = valid & (label > 0)
    assert (
        list(total["class_points"].values())
        == np.bincount(label[labelled], minlength=CLASSES + 1)[1:].tolist()
    )
    assert total["invalid_points"] == (~valid).sum()

    cells = reference.voxels(xyz[labelled], (size,) * 3, False)
    shares = [
        np.bincount(label[labelled][m], minlength=CLASSES + 1)[1:] / len(m) for m in cells.values()
    ]
    assert total["voxels"] == len(cells)
    assert list(total["descriptor"].values()) == pytest.approx(np.mean(shares, axis=0), abs=1e-8)

    distance = np.array([reference.length(point) for point in xyz.tolist()])
    if cloud.scan:
        centres = [reference.length((np.add(cell, 0.5) * size).tolist()) for cell in cells]
        for kind, ranges in (("points", distance[labelled]), ("voxels", centres)):
            assert total["range"][kind] == np.histogram(ranges, [*edges, np.inf])[0].tolist()
    channels = np.column_stack([distance, xyz, cloud["intensity"]])[valid].T
    known = slice(0 if cloud.scan else 1, None)
    assert found["channels"]["points"]["mean"][known] == pytest.approx(
        channels.mean(axis=1)[known], rel=1e-9
    )
    assert found["channels"]["points"]["deviation"][known] == pytest.approx(
        channels.std(axis=1)[known], rel=1e-6
    )

    members = labelled & (cloud["instance"] > 0)
    instances = Counter(
        zip(label[members].tolist(), cloud["instance"][members].tolist(), strict=True)
    )
    for number, name in enumerate(found["classes"], 1):
        counts = [count for (own, _), count in instances.items() if own == number]
        assert (name in found["instances"]) == bool(counts)
        if counts:
            assert found["instances"][name]["count"] == len(counts)
            assert found["instances"][name]["median_points"] == np.median(counts)
