"""How many planted errors `audit` finds in an airborne map: `python -m benchmarks.map_errors FILE`.

Five roofs become high vegetation and five stands of trees become buildings. The LAS or LAZ file
must be in metres, with ASPRS's classes.
"""

import tempfile
from pathlib import Path

import click
import laspy
import numpy as np

import lidartools
from benchmarks.measure import heading, row
from lidartools.core.content import Array
from lidartools.core.point_sets import rows_of
from lidartools.ops.audit.objects.cells import cell_keys, connected
from lidartools.ops.audit.summary import located

_TREE, _BUILDING = 5, 6
_EACH, _LISTED = 5, 20
#: Objects are touching cells of this many metres, with this many points.
_CELL, _POINTS = 2.0, (100, 5000)


def _plant(las: laspy.LasData, seed: int) -> list[tuple[int, Array]]:
    """Changes the classes, and returns each object's true one and its rows."""
    random, true, planted = np.random.default_rng(seed), np.array(las.classification), []
    for was, becomes in ((_BUILDING, _TREE), (_TREE, _BUILDING)):
        rows = np.flatnonzero(true == was)
        object_of = connected(cell_keys(0, las.xyz[rows], _CELL))
        sizes = np.bincount(object_of)
        fitting = np.flatnonzero((sizes >= _POINTS[0]) & (sizes <= _POINTS[1]))
        for number in random.permutation(fitting)[:_EACH]:
            planted.append((was, rows[object_of == number]))
            las.classification[rows[object_of == number]] = becomes
    return planted


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False))
@click.option("--seed", "seeds", type=int, multiple=True, default=[0, 1, 2], help="Repeatable.")
def main(path: str, seeds: tuple[int, ...]) -> None:
    heading("seed", f"roofs among the first {_LISTED}", "trees", "their points held")
    for seed in seeds:
        las = laspy.read(path)
        planted = _plant(las, seed)
        with tempfile.TemporaryDirectory() as scratch:
            las.write(copy := Path(scratch) / "planted.las")
            tally = lidartools.audit(copy, count=_LISTED).tally
        assert tally
        suspects = [rows_of(np.concatenate([s.runs for s in x.point_sets])) for x in located(tally)]
        found: dict[int, list[bool]] = {_BUILDING: [], _TREE: []}
        held = total = 0
        for was, rows in planted:
            # It is found by a suspect that holds half of it, and is half made of it.
            shared = [(np.isin(rows, suspect).sum(), len(suspect)) for suspect in suspects]
            fits = [both for both, size in shared if 2 * both >= max(size, len(rows))]
            found[was].append(bool(fits))
            held, total = held + sum(fits), total + len(rows) * bool(fits)
        counts = (f"{sum(each)} of {len(each)}" for each in found.values())
        row(str(seed), *counts, f"{held / max(total, 1):.0%}")


if __name__ == "__main__":
    main()
