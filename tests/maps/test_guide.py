"""The guide to maps runs as it is written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pyproj
import rasterio
from support import ROOT, run
from writers import write_las


def write_village():
    """Six tiles of flat ground, with a roof every 25 m."""
    random = np.random.default_rng(0)
    for column, row in np.ndindex(3, 2):
        xy = (random.random((1500, 2)) + np.array([column, row])) * 50
        roof = (xy % 25 < 10).all(axis=1)
        xyz = np.column_stack([xy, roof * 6]) + np.array([770_500, 6_277_500, 20])
        write_las(f"tiles/{column}_{row}.las", np.where(roof, 6, 2), xyz, pyproj.CRS(2154))


def test_the_guide_leads_from_tiles_to_a_map_of_errors():
    write_village()
    for block in re.findall(r"```sh\n(.*?)```", (ROOT / "docs/maps.md").read_text(), re.DOTALL):
        for line in block.splitlines():
            run(*shlex.split(line)[1:])
    with rasterio.open("errors.tif") as errors, rasterio.open("surface.tif") as surface:
        assert errors.crs == surface.crs and np.nanmean(errors.read(1)) > 0.95
        assert not rasterio.coords.disjoint_bounds(errors.bounds, surface.bounds)
    assert all(Path(name).stat().st_size for name in ("scores.gpkg", "tiles.gpkg", "scores.html"))
