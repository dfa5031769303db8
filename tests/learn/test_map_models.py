"""Models of maps: the columns that they take up, their scales, and their tiles."""

from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
from clouds import Cloud
from support import error, run

import lidartools
from lidartools.learn import forest, inputs
from lidartools.learn.contents import Contents
from lidartools.learn.forest import features
from lidartools.learn.forest.rows import describe_rows
from lidartools.learn.overview import overview_of
from lidartools.store.models import read_model

SMALL = ("--trees", 8, "--samples", 1000)
EVERY_COLUMN = ("xyz", "intensity", "return_number", "number_of_returns", "rgb", "nir")
TELLING = {
    "number_of_returns": lambda grass, noise: 1 + grass,
    "green": lambda grass, noise: 10_000 + 20_000 * grass + noise,
    "nir": lambda grass, noise: 10_000 + 20_000 * grass + noise,
    # As in many surveys, a hundredth of the scale.
    "intensity": lambda grass, noise: 600 + 40 * grass + noise // 100,
}


def write_field(name, filled=TELLING, seed=0, size=(12, 12), count=3000, **fixed):
    """Level ground with squares of grass, which only the `filled` fields tell apart."""
    random = np.random.default_rng(seed)
    las = laspy.create(point_format=8)
    las.header.scales, las.header.offsets = [0.001] * 3, [6e5, 5e6, 0]
    las.xyz = random.random((count, 3)) * (*size, 0.3) + (6e5, 5e6, 80)
    grass = random.integers(0, 2, (16, 16))[tuple(las.xyz[:, :2].astype(int).T % 16)]
    las.classification = 2 + grass
    for field in filled:
        las[field] = TELLING[field](grass, random.integers(0, 3000, count))
    if "green" in filled:
        las.red, las.blue = random.integers(10_000, 13_000, (2, count))
    if len(filled) > 1:
        las.return_number = random.integers(1, 2 + grass)
    for field, value in fixed.items():
        las[field] = np.broadcast_to(value, count)
    las.write(name)
    return name


def accuracy(source, model="m.h5"):
    frame = lidartools.predict(source, model=model)[0]
    return (frame["prediction"] == frame["label"]).mean()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    said = run("train", write_field(folder / "a.las"), *SMALL, "-o", folder / "m.h5").stderr
    assert ", ".join(EVERY_COLUMN) in " ".join(said.split())
    return folder / "m.h5"


@pytest.mark.parametrize("field", TELLING)
def test_the_forest_learns_from_the_one_column_that_is_filled(field):
    run("train", write_field("a.las", [field]), *SMALL, "-o", "m.h5")
    column = "rgb" if field == "green" else field
    assert read_model(Path("m.h5")).columns == ("xyz", column)
    assert accuracy(write_field("b.las", [field], seed=1)) > 0.8
    run("train", "a.las", *SMALL, "--without", column, "-o", "m.h5")
    assert accuracy("b.las") < 0.7


@pytest.mark.parametrize("name", ["pointnet2", "spg"])
def test_networks_read_the_channels(name):
    pytest.importorskip("torch")
    write_field("a.las", ["nir"], count=600)
    lidartools.train("a.las", model=name, epochs=1, threads=1, output="m.h5")
    assert read_model(Path("m.h5")).columns == ("xyz", "nir")
    write_field("b.las", [], count=600, nir=np.arange(600))
    first, second = (
        lidartools.predict(path, model="m.h5", probabilities=True)[0] for path in ("a.las", "b.las")
    )
    assert (first["xyz"] == second["xyz"]).all()
    assert (first["probability"] != second["probability"]).any()


def test_columns_that_a_frame_lacks_or_leaves_empty_are_left_out_with_a_word():
    write_field("a.las")
    write_field("b.las", seed=1, nir=0)
    run("convert", "b.las", "-o", "b.h5")
    said = run("train", "a.las", "b.h5", *SMALL, "-o", "m.h5").stderr
    assert "only zeros for nir" in said and read_model(Path("m.h5")).columns == EVERY_COLUMN[:-1]
    laspy.convert(laspy.read("b.las"), point_format_id=6).write("c.las")
    assert "has no rgb" in run("train", "a.las", "c.las", *SMALL, "-o", "m.h5").stderr
    assert read_model(Path("m.h5")).columns == EVERY_COLUMN[:-2]


def test_colours_that_show_the_labels_are_not_learnt():
    las = laspy.read(write_field("a.las", []))
    las.green = 20_000 * np.array(las.classification, np.uint16)
    las.write("a.las")
    assert "may show the labels" in run("train", "a.las", *SMALL, "-o", "m.h5").stderr
    assert read_model(Path("m.h5")).columns == ("xyz",)


@pytest.mark.parametrize("kind", ["missing", "empty", "empty and large"])
def test_a_frame_without_the_columns_is_refused_and_the_advice_works(model, kind, monkeypatch):
    write_field("b.las", ["intensity", "number_of_returns"])
    if kind == "missing":
        laspy.convert(laspy.read("b.las"), point_format_id=6).write("b.las")
    if kind == "empty and large":
        monkeypatch.setattr("lidartools.formats.clouds.content.BLOCK_POINTS", 1000)
        monkeypatch.setattr(inputs, "TILE_POINTS", 1000)
    said = error("predict", "b.las", "--model", model, "-o", "p.h5")
    assert "--without rgb,nir " in said and not Path("p.h5").exists()
    run("train", model.with_name("a.las"), *SMALL, "--without", "rgb,nir", "-o", "m.h5")
    assert accuracy("b.las") > 0.8


def test_without_takes_only_what_the_model_may_read(model):
    train = "train", model.with_name("a.las"), "-o", "m.h5", "--without"
    assert all("number_of_returns" in error(*train, name, status=2) for name in ("xyz", "colour"))


def test_returns_are_found_under_pdals_names():
    las = laspy.read(write_field("a.las"))
    run("train", "a.las", *SMALL, "--without", "intensity,rgb,nir", "-o", "m.h5")
    rows = np.column_stack([las.xyz, las.return_number, las.number_of_returns])
    np.savetxt(
        "a.csv", rows, "%.17g", ",", header="X,Y,Z,ReturnNumber,NumberOfReturns", comments=""
    )
    first, second = (lidartools.predict(path, model="m.h5")[0] for path in ("a.las", "a.csv"))
    assert (first["prediction"] == second["prediction"]).all()


def test_a_sparser_or_darker_map_gets_a_warning_and_a_sliver_none(model):
    def said(**changes):
        return run(
            "predict", write_field("b.las", **changes), "--model", model, "-o", "p.h5"
        ).stderr

    assert "outside" not in said(seed=1) + said(count=1) + said(count=9, nir=0)
    assert "points to a square metre" in said(size=(50, 50))
    assert "brightness" in said(red=40, green=70, blue=40)


@pytest.mark.parametrize(("width", "spacing"), [(3, 0.1), (15, 0.2), (50, 0.8), (9000, 3.2)])
def test_the_spacing_follows_the_density_in_metres(width, spacing):
    for unit in (1.0, 0.3048):
        source = lidartools.open(
            write_field("a.las", size=(width / unit,) * 2, count=5000)
        ).source()
        source = source.with_scenes(lambda scene, unit=unit: replace(scene, units=(unit,) * 3))
        assert overview_of(source.frames, ["xyz"], 1).spacing == spacing


def test_density_counts_every_block_and_no_void():
    scene = lidartools.open(write_field("a.las")).source().frames[0].scene
    xyz = np.random.default_rng(0).random((40_000, 3)) * (40, 50, 1)
    xyz[::2, 0] += 1000
    contents = Contents(scene)
    for piece in np.array_split(xyz, 50):
        contents.add({"xyz": piece})
    assert contents.density == pytest.approx(10, rel=0.05)


def in_blocks(source, size):
    (frame,) = source.frames
    content = Cloud(frame.open().whole(frame.columns), size)
    content.long = True
    return replace(source, frames=[replace(frame, open=lambda: content)])


@pytest.fixture
def strip():
    """A long, rolling map with withheld points."""
    las = laspy.read(write_field("strip.las", size=(260, 3), count=16_000, seed=3))
    las.z += np.sin(las.x / 9) * 2 + 3 * (np.sin(las.x / 4) > 0.6)
    las.withheld = np.arange(16_000) % 50 == 0
    las.write("strip.las")
    return lidartools.open("strip.las").source()


def test_tiles_and_threads_change_no_prediction(strip, monkeypatch):
    def chances(source, threads=1):
        frames = lidartools.predict(source, model="m.h5", probabilities=True, threads=threads)
        return frames[0]["probability"]

    models = [
        lidartools.train(strip, trees=8, samples=2000, threads=threads, output="m.h5")
        for threads in (1, 3)
    ]
    assert models[0].heading() == models[1].heading()
    whole = chances(strip)
    for points, block, threads in ((9000, 7001, 1), (2000, 997, 3)):
        monkeypatch.setattr(inputs, "TILE_POINTS", points)
        assert (chances(in_blocks(strip, block), threads) == whole).all()
    monkeypatch.setattr(forest, "reach", lambda spacing: 6.6)
    assert (chances(in_blocks(strip, 7001)) != whole).any()


def test_chosen_rows_have_the_features_of_the_whole_frame(strip, monkeypatch):
    (frame,) = strip.frames
    chosen = features.choose(overview_of([frame], forest.COLUMNS, 1))
    points = frame.open().whole({*chosen.columns, "withheld"})
    kept = points.pop("withheld") == 0
    cloud, _ = inputs.frame_input(frame.scene, {n: values[kept] for n, values in points.items()})
    cells = features.describe(cloud, chosen)
    expected = np.zeros((len(chosen.names), len(kept)), np.uint8)
    expected[:, kept] = cells.of(cells.grid.cell_of)
    rows = np.random.default_rng(0).integers(0, len(kept), 900)
    assert (describe_rows(chosen, frame, rows) == expected[:, rows]).all()
    monkeypatch.setattr(inputs, "TILE_POINTS", 3000)
    for some in (rows, rows[:1], rows[:0]):
        found = describe_rows(chosen, in_blocks(strip, 997).frames[0], some, 2)
        assert np.array_equal(found, expected[:, some])


def test_a_map_too_dense_for_the_reach_is_refused_and_the_advice_works(monkeypatch):
    run("train", write_field("sparse.las", size=(90, 90)), *SMALL, "-o", "m.h5")
    monkeypatch.setattr("lidartools.formats.clouds.content.BLOCK_POINTS", 1000)
    monkeypatch.setattr(inputs, "TILE_POINTS", 1000)
    monkeypatch.setattr(inputs, "MOST_CELLS", 2000)
    said = error("predict", write_field("dense.las"), "--model", "m.h5", "-o", "p.h5")
    assert "voxelize --size 1.6 --as-points" in " ".join(said.split())
    run("voxelize", "dense.las", "--size", 1.6, "--as-points", "-o", "thin.h5")
    assert lidartools.predict("thin.h5", model="m.h5")[0]["prediction"].all()
