"""The networks and their loop, on clouds made here."""

import signal
import weakref
from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from lidartools.core.errors import DataError, UsageError  # noqa: E402
from lidartools.core.sensor import Sensor  # noqa: E402
from lidartools.learn.model import ModelInput, Training, Weights  # noqa: E402
from lidartools.learn.networks import batches, fire, loop, pointnet2, spg, squeezesegv2  # noqa: E402
from lidartools.learn.networks.recipe import Change, Recipe  # noqa: E402
from lidartools.ops.tree import PointTree  # noqa: E402

every_network = pytest.mark.parametrize("module", [pointnet2, squeezesegv2, spg])


def yard(count=700):
    """A floor of class 1 inside a round wall of class 2."""
    random = np.random.default_rng(0)
    turn, down = random.uniform(0, 2 * np.pi, count), random.uniform(0.01, 0.75, count)
    reach = np.minimum(2 / np.tan(down), 5)
    xyz = reach[:, None] * np.column_stack([np.cos(turn), np.sin(turn), -np.tan(down)])
    label = (1 + (reach == 5)).astype(np.uint16)
    sensor = Sensor("small", 8, 96, 0, -45)
    return ModelInput(xyz.astype(np.float32), np.zeros(count, np.float32), label, True, sensor)


def first(cloud, count):
    return replace(cloud, **{n: getattr(cloud, n)[:count] for n in ("xyz", "intensity", "label")})


def train(module, clouds, resume=None, seed=0, **options):
    return module.train(Training(clouds, 2, seed, 1, {"device": "cpu", **options}), resume)


def same(left, right):
    return all(np.array_equal(values, right.arrays[name]) for name, values in left.arrays.items())


@every_network
def test_learns_and_labels_a_cloud_of_any_size(module):
    cloud = yard()
    segment = module.load(train(module, [cloud], epochs=25), 2, "cpu")
    assert (segment(cloud).classes == cloud.label).mean() > 0.85
    for count in (1, 2, 5):
        found = segment(first(cloud, count)).classes
        assert found.dtype == np.uint16 and len(found) == count and set(found) <= {1, 2}


@every_network
def test_trains_on_a_single_point(module):
    weights = train(module, [first(yard(), 1)], epochs=2, loss="focal+geo+lovasz")
    assert all(np.isfinite(values).all() for values in weights.arrays.values())


@every_network
def test_a_resumed_run_equals_an_unbroken_one(module, monkeypatch):
    whole, step, earlier = train(module, [yard()], epochs=4), loop._step, signal.getsignal(15)
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_step", lambda *a: (signal.raise_signal(signal.SIGTERM), step(*a)))
        stopped = train(module, [yard()], epochs=4)
    assert not stopped.finished and stopped.settings["step"] == 1 and not same(whole, stopped)
    assert signal.getsignal(signal.SIGTERM) == earlier
    resumed = train(module, [yard()], stopped)
    assert resumed.finished and same(whole, resumed)


def test_the_seed_matters():
    assert not same(*(train(spg, [yard()], seed=seed, epochs=1) for seed in (0, 1)))


def test_blocks_cover_a_cloud_larger_than_one(monkeypatch):
    monkeypatch.setattr(pointnet2, "_BLOCK", 256)
    cloud = yard()
    segment = pointnet2.load(train(pointnet2, [cloud], epochs=25), 2, "cpu")
    # A point with no votes would fall to class 1.
    assert (segment(cloud).classes[cloud.xyz[:, 2] > -1.5] == 2).all()


def test_ball_query_keeps_within_its_radius():
    xyz = np.arange(6.0)[:, None] * [1, 0, 0]
    assert pointnet2.ball_query(PointTree(xyz), xyz[[0, 3]], 1.5, 4).tolist() == [
        [0, 1, 0, 0],
        [3, 2, 4, 3],
    ]


def test_squeezesegv2_has_about_a_million_parameters():
    def unit(before, after, area=1):
        return (before * area + 2) * after

    down = [(64, 16, 64), (128, 16, 64), (128, 32, 128), (256, 32, 128)]
    down += [(256, 48, 192), (384, 48, 192), (384, 64, 256), (512, 64, 256)]
    up = [(512, 64, 128), (256, 32, 64), (128, 16, 32), (64, 16, 32)]
    expected = sum(unit(c, s) + unit(s, e) + unit(s, e, 9) for c, s, e in down + up)
    expected += sum(4 * s * s for _, s, _ in up) + unit(10, 64) + unit(10, 64, 9) + 64 * 9 * 4 + 4
    expected += sum(c * c // 8 + c // 16 + c for c in (64, 128, 128))
    assert sum(values.numel() for values in fire.SqueezeSegV2(4).parameters()) == expected
    assert 0.9e6 < expected < 1e6


@pytest.mark.parametrize("flip", [False, True])
def test_a_sector_faces_forwards_and_runs_left_to_right(flip):
    image = squeezesegv2._project(yard(5000))["image"]
    sector, _ = squeezesegv2._sector(image, 17, Change(flip=flip, scale=1.05))
    half = sector.shape[1] // 2
    for column, sign in ((half - 5, 1), (half + 5, -1)):
        x, y, z, _, depth = sector[:, column][sector[:, column, 4] > 0].T
        assert len(x) and (x > 0).all() and (sign * y > 0).all()
        np.testing.assert_allclose(np.sqrt(x * x + y * y + z * z), depth, rtol=1e-5)


def test_slopes_tell_a_wall_from_a_floor_and_skip_empty_pixels():
    column = [[4, 0, 3, 0, 5], [4, 0, 0, 0, 4], [3, 0, 0, 0, 3], [0, 0, 0, 0, -1], [1, 0, 0, 0, 1]]
    found = fire.slopes(torch.tensor(column).float()[None, :, None])[0, :, 0]
    step = np.arcsinh(-10)
    np.testing.assert_allclose(found[:, :2].T, [[0, -1, 0, 0, 0], [0, step, step, 0, 0]], atol=1e-3)


def test_the_crf_follows_only_neighbours_that_are_there():
    scores = torch.tensor([3.0, 0]).repeat(1, 3, 5, 1)
    scores[0, 1, 2] = torch.tensor([0, 0.1])
    crf, xyz, mask = fire.RecurrentCrf(2), torch.zeros(1, 3, 5, 3), torch.ones(1, 3, 5, 1)
    assert crf(scores, xyz, mask)[0, 1, 2].argmax() == 0
    assert crf(scores, xyz, 0 * mask)[0, 1, 2].argmax() == 1


def test_an_epoch_meets_every_cloud_and_holds_few(monkeypatch):
    monkeypatch.setattr(batches, "HELD", 4)
    made = []

    def prepare(cloud):
        kept = np.zeros(1)
        made.append((len(cloud.xyz), weakref.ref(kept)))
        return {"point": np.arange(1), "kept": kept}

    recipe = Recipe(None, prepare, lambda *_: ({}, np.arange(1)), list, 100, 0)
    training = Training([yard(count) for count in range(1, 21)], 2, 0, 1)
    source = batches.Batches(recipe, training, [0.5, 0.5], 100, False)
    for step in range(source.in_epoch):
        source.draw(0, step)
    assert sorted(count for count, _ in made) == list(range(1, 21))
    assert sum(kept() is not None for _, kept in made) == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "ce+dice"}, "'dice'"),
        ({"device": "abacus"}, "--device cpu"),
        ({"epochs": 0}, "above"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(UsageError, match=words):
        train(spg, [yard()], **options)


def test_bad_data():
    with pytest.raises(DataError, match="no training point has a class"):
        train(spg, [replace(yard(), label=np.zeros(700, np.uint16))])
    with pytest.raises(DataError, match="known sensor"):
        train(squeezesegv2, [replace(yard(), sensor=None)])
    with pytest.raises(DataError, match="do not fit"):
        spg.load(Weights({}, {}), 2, "cpu")
