"""The kernels of `--paste`, against slow references."""

import numpy as np
import pytest

from lidartools.core.labels import NO_LABELS
from lidartools.core.scene import Provenance, Scene
from lidartools.kernels import pasting
from lidartools.ops.augment.paste.rays import Scan, wrapped
from lidartools.ops.augment.step import BEAM

SCENE = Scene("", Provenance("", "", NO_LABELS, {}), scan=True)
SEEDS = range(6)


def random_scan(random):
    """Eight beams of 500 firings, shuffled, and the truth about each ray."""
    beam, firing = np.indices((8, 500)).reshape(2, -1)
    azimuth = wrapped((firing + random.random(8)[beam]) * 2 * np.pi / 500)
    reach = random.uniform(3, 30, len(beam))
    returned = (random.random(len(beam)) > 0.2) & ((beam > 2) | (np.cos(azimuth + beam) < 0))
    z = 0.15 - 0.02 * beam * reach
    xyz = np.column_stack([reach * np.cos(azimuth), reach * np.sin(azimuth), z])
    rows = random.permutation(np.flatnonzero(returned))
    scan = Scan(SCENE, {"xyz": xyz[rows], BEAM: beam[rows].astype(np.int16)})
    return scan, beam, azimuth, returned


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rays_of_a_sector_are_those_that_were_fired(seed):
    random = np.random.default_rng(seed)
    scan, beam, azimuth, returned = random_scan(random)
    for bearing in (np.pi, -3.1, *random.uniform(-np.pi, np.pi, 5)):
        half_angle = random.uniform(0.05, 1)
        rays = scan.rays_towards(bearing, half_angle, np.arange(1, 8))
        for number in range(8):
            own = np.flatnonzero(scan.beam[rays.row] == number)
            fired = np.flatnonzero(beam == number)
            apart = np.abs(wrapped(rays.azimuth[own, None] - azimuth[fired]))
            found = fired[apart.argmin(axis=1)]
            aside = np.abs(wrapped(azimuth - bearing))
            inside = set(fired[aside[fired] < half_angle - 1e-4]) if number else set()
            assert inside <= set(found) and len(set(found)) == len(found) <= len(inside) + 2
            assert (apart.min(axis=1) < 1e-4).all()
            assert (rays.returned[own] == returned[found]).all()
            assert np.allclose(rays.z_at(10)[own], 0.15 - 0.2 * number, atol=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_free_ground(seed):
    random = np.random.default_rng(seed)
    scan = random_scan(random)[0]
    z = random.choice([0, 0.1, 1, 5, -1], len(scan.z), p=[0.5, 0.42, 0.02, 0.05, 0.01]).astype("f4")
    label, fits = (random.random(len(z)) > 0.1).astype(np.uint16), np.array([False, True])
    verdicts = set()
    for spot in random.choice(np.flatnonzero(scan.reach > 4), 60):
        length, width, heading = random.uniform(1, 3), random.uniform(0.5, 2), random.uniform(-3, 3)
        found = pasting.free_ground(
            scan.order,
            scan.starts,
            scan.x,
            scan.y,
            z,
            label,
            fits,
            spot,
            length,
            width,
            heading,
            2.0,
        )
        plan = scan.x + 1j * scan.y
        local = (plan - plan[spot]) * np.exp(-1j * (np.angle(plan[spot]) + heading))
        inside = (np.abs(local.real) <= length) & (np.abs(local.imag) <= width) & (z < z[spot] + 2)
        level = (np.abs(z[inside] - z[spot]) <= 0.2).all()
        is_free = bool(level and inside.sum() >= 3 and label[inside].mean() >= 0.8)
        assert found == pytest.approx(
            z[inside].mean() if is_free else np.nan, nan_ok=True, abs=1e-6
        )
        verdicts.add(is_free)
    assert verdicts == {True, False}


@pytest.mark.parametrize("seed", SEEDS)
def test_cast(seed):
    random = np.random.default_rng(seed)
    side, bearing, reach, level = (-1) ** seed, (3.1, -3.1, 0.4)[seed % 3], 9.0, -1.5
    patches = np.hstack([random.uniform(-1, 1, (200, 3)), random.uniform(0.03, 0.1, (200, 3))])
    lines = random.uniform((bearing - 0.2, 0, -0.35, 0), (bearing + 0.2, 0.2, 0, 0), (500, 4))
    lines[:, 0] = wrapped(lines[:, 0])
    lines = lines.astype(np.float32)
    met, distance = pasting.cast(lines, patches, side, bearing, reach, level)

    plan = (patches[:, 0] + reach + 1j * side * patches[:, 1]) * np.exp(1j * bearing)
    sideways = np.abs(wrapped(lines[:, :1] - np.angle(plan))) * np.abs(plan) / patches[:, 3]
    above = lines[:, 1:2] + lines[:, 2:3] * np.abs(plan) - level - patches[:, 2]
    off_centre = np.maximum.reduce([sideways, above / patches[:, 4], -above / patches[:, 5]])
    cost = np.where(off_centre <= 1, off_centre + np.abs(plan), np.inf)
    expected = np.where(np.isfinite(cost).any(axis=1), cost.argmin(axis=1), -1)
    assert (met == expected).all() and 50 < (met >= 0).sum() < 450
    assert np.allclose(distance[met >= 0], np.abs(plan)[met[met >= 0]])


@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_a_return_straight_behind_opens_no_gap(zero):
    azimuth = np.arange(500) * 2 * np.pi / 500
    xyz = np.column_stack([np.cos(azimuth), np.sin(azimuth), 0 * azimuth]).astype(np.float32) * 9
    xyz[250, 1] = zero
    scan = Scan(SCENE, {"xyz": xyz, BEAM: np.zeros(500, np.int16)})
    assert np.allclose(scan.turned, 2 * np.pi / 500, atol=1e-5)
