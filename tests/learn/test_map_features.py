"""The forest's features of maps, against slow references and known ground."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lidartools.core.errors import DataError
from lidartools.kernels.terrain import fit_planes
from lidartools.learn import channels
from lidartools.learn.forest import features, terrain
from lidartools.learn.forest.features import Features
from lidartools.learn.model import SPACINGS, ModelInput

EVERY_COLUMN = ("xyz", "intensity", *channels.COLUMNS)


def columns_and_windows(random, radius):
    """One point in each of some columns, some far from the rest, and who is in whose window."""
    index = np.unique(
        random.integers(-9, 9, (150, 2)) * random.choice([1, 1, 5000], (150, 1)), axis=0
    )
    xyz = np.column_stack([index + random.random(index.shape), random.normal(0, 3, len(index))])
    return terrain.Columns(xyz, 1.0), xyz, np.abs(index[:, None] - index).max(axis=2) <= radius


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([0, 1, 2, 5, 16]))
def test_windows_hold_the_columns_within_their_radius(seed, radius):
    random = np.random.default_rng(seed)
    columns, xyz, inside = columns_and_windows(random, radius)
    z, table = xyz[:, 2].astype("f4"), random.random((len(xyz), 3), "f4")
    assert columns.eroded(z, radius).tolist() == [z[row].min() for row in inside]
    assert columns.dilated(z, radius).tolist() == [z[row].max() for row in inside]
    assert np.allclose(columns.summed(table, radius), inside @ table.astype(float), rtol=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([1, 4]), st.sampled_from([0.05, 0.7]))
def test_planes_are_those_of_ridge_regression(seed, radius, share):
    random = np.random.default_rng(seed)
    columns, xyz, inside = columns_and_windows(random, radius)
    chosen, planes = random.random(len(xyz)) < share, np.empty((len(xyz), 4))
    fit_planes(columns.keys, xyz, chosen, radius, 0.1, planes)
    for own, window, plane in zip(xyz, inside, planes, strict=True):
        x, y, z = (xyz[window & chosen] - own).T
        rows = np.vstack([np.column_stack([x**0, x, y]), np.sqrt(0.1 * len(x)) * np.eye(3)[1:]])
        expected = np.linalg.lstsq(rows, [*z, 0, 0])[0]
        assert np.allclose(plane, [*expected, len(x) / window.sum()], atol=1e-7)


def as_input(xyz, random):
    own = {name: random.random(len(xyz), "f4") for name in channels.names_from(EVERY_COLUMN)}
    return ModelInput(xyz, random.random(len(xyz), "f4"), None, False, None, own)


def by_point(cloud, chosen):
    cells = features.describe(cloud, chosen)
    return dict(zip(cells.names, cells.of(cells.grid.cell_of), strict=True))


@pytest.mark.parametrize("slope", [0, 0.15])
def test_heights_are_from_the_ground_beside_a_house_and_under_a_hedge(slope):
    random = np.random.default_rng(0)
    x, y = random.uniform(-20, 20, (2, 30_000))
    house, hedge = (np.abs(x) < 3) & (np.abs(y) < 10), np.abs(x - 10) < 0.7
    height = 4.0 * house + 1.0 * hedge
    cloud = as_input(np.column_stack([x, y, height + slope * (x + y) / 2**0.5]), random)
    signed = by_point(cloud, Features(spacing=0.2))["above_ground"] / 255 * 1.25 - 0.25
    found = signed / (1 - np.abs(signed))
    assert np.abs(found - height)[~house].max() < 0.1
    assert np.abs(found - height)[house].max() < 0.5


def test_a_channel_is_averaged_over_the_block_of_cells():
    random = np.random.default_rng(1)
    index = np.unique(random.integers(0, 12, (600, 3)), axis=0)
    cloud = as_input((index + 0.5) * 0.4, random)
    found = by_point(cloud, Features(EVERY_COLUMN, 0.4))["last_return 0.4"]
    near = np.abs(index[:, None] - index).max(axis=2) <= 1
    means = near @ cloud.channels["last_return"] / near.sum(axis=1)
    assert np.abs(found - 255 * (means + 1) / 2).max() <= 0.51


@pytest.mark.parametrize("spacing", [0.1, 0.8])
def test_no_feature_looks_further_than_the_reach(spacing):
    random, reach = np.random.default_rng(2), features.reach(spacing)
    x, y = random.uniform(-reach / 4, 1.5 * reach, 12_000), random.uniform(0, 10 * spacing, 12_000)
    xyz = np.column_stack([x, y, random.random(len(x)) * spacing - x * x / reach / 8])
    chosen = Features(("xyz",), spacing)

    def on_the_left(limit):
        kept = xyz[x < limit]
        cloud = ModelInput(kept, np.zeros(len(kept), "f4"), None, False, None)
        return np.array(list(by_point(cloud, chosen).values()))[:, kept[:, 0] < 0]

    assert (on_the_left(reach) == on_the_left(np.inf)).all()
    assert (on_the_left(0.7 * reach) != on_the_left(np.inf)).any()


@pytest.mark.parametrize("spacing", [None, *SPACINGS])
def test_features_have_their_own_names_and_a_byte_numbers_them(spacing):
    chosen = Features(EVERY_COLUMN, spacing, {"nir": [0.5, 0.1]})
    assert len(set(chosen.names)) == len(chosen.names) <= 256
    assert Features.from_settings(chosen.settings()) == chosen


@pytest.mark.parametrize(
    "change",
    [
        {"spacing": 0.4},
        {"spacing": -1},
        {"columns": 3},
        {"stretches": {"nir": [1]}},
        {"features": []},
    ],
)
def test_settings_that_do_not_give_the_named_features_are_refused(change):
    with pytest.raises(DataError, match="other features"):
        Features.from_settings(Features(EVERY_COLUMN, 0.2).settings() | change)
