"""Files of each format version, from simulated data. Every later release must open them whole.

v1/frames.h5 has every layer and predictions; v2/frames.h5 has the columns that version 2 added.
In v3, the shards of scores hold regions and unmatched points, and the stream is shortened.
Each expected.json holds a digest of every array of its frames.
"""

import json
import zlib
from pathlib import Path

import h5py
import laspy
import numpy as np
import pytest
from support import assert_close, result, run

import lidartools
from lidartools.render.kinds import kind_of

V1 = Path(__file__).parent / "v1"
V2 = Path(__file__).parent / "v2"
V3 = Path(__file__).parent / "v3"
IN_BOTH = ["description", "scores", "info", "check"]
RESULTS = [
    *(V1 / f"{name}.h5" for name in [*IN_BOTH, "distances", "labels", "comparison"]),
    *(V2 / f"{name}.h5" for name in [*IN_BOTH, "geometry"]),
    V3 / "scores.h5",
]
each_version = pytest.mark.parametrize("stored", [V1, V2], ids=["v1", "v2"])


def digests(value):
    if isinstance(value, dict):
        return {key: digests(inner) for key, inner in value.items()}
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {zlib.crc32(value.tobytes())}"
    return value


def summary_in(path):
    with h5py.File(path) as file:
        return json.loads(file["summary"][0])


@each_version
@pytest.mark.parametrize("names", [["frames.h5"], ["stream.h5"], ["frames-0.h5", "frames-1.h5"]])
def test_frames_open_whole(stored, names):
    paths = [stored / name for name in names]
    frames = lidartools.merge(*paths) if paths[1:] else lidartools.open(*paths)
    expected = json.loads((stored / "expected.json").read_text())
    assert_close([digests(frame) for frame in frames], expected, 0)


def test_a_shortened_stream_opens_whole():
    expected = json.loads((V3 / "expected.json").read_text())
    assert_close([digests(frame) for frame in lidartools.open(V3 / "stream.h5")], expected, 0)


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_results_open_and_print(path):
    found = lidartools.load(path)
    assert_close(dict(found), summary_in(path), 0)
    assert found.text("md").startswith("## ")
    if found.tally:
        again, stored = dict(lidartools.Result.of(found.tally)), summary_in(path)
        for summary in (again, stored):
            # Version 1 ranked frames by another of their scores.
            summary.get("by_frame", []).sort(key=lambda frame: (frame["scene"], frame["frame"]))
        assert_close(again, stored, 1e-12)


@each_version
def test_stored_files_still_give_their_results(stored):
    merged = result("merge", stored / "description-1.h5", stored / "description-0.h5")
    for found in (merged, result("describe", stored / "frames.h5")):
        assert_close(found, summary_in(stored / "description.h5"), 1e-9)
    scores = result("evaluate", stored / "frames.h5")
    assert scores["confusion"] == summary_in(stored / "scores.h5")["confusion"]


def test_a_stored_description_still_gives_its_distances():
    distances = result("distance", V1 / "description.h5")
    assert_close(distances, summary_in(V1 / "distances.h5"), 1e-9)


@pytest.mark.parametrize("stored", [V2, V3], ids=["v2", "v3"])
def test_stored_shards_of_scores_still_merge(stored):
    merged = result("merge", stored / "scores-1.h5", stored / "scores-0.h5")
    assert_close(merged, summary_in(stored / "scores.h5"), 1e-12)


def test_stored_regions_still_have_their_points():
    stored = lidartools.load(V3 / "scores.h5")
    (excerpts,) = kind_of(dict(stored)).excerpts(stored.tally).values()
    for excerpt, region in zip(excerpts, stored["by_region"], strict=True):
        xyz = excerpt.points["xyz"][excerpt.marked]
        assert len(xyz) == region["points"]
        assert np.allclose(np.ptp(xyz, axis=0), region["extent"], atol=0.02)
        assert np.abs(xyz - region["centre"]).max(axis=1).min() < 0.002


@each_version
def test_a_model_still_predicts_what_it_did(stored):
    run("predict", stored / "frames.h5", "--model", stored / "model.h5", "-o", "again.h5")
    for before, now in zip(
        lidartools.open(stored / "frames.h5"), lidartools.open("again.h5"), strict=True
    ):
        assert (before["prediction"] == now["prediction"]).mean() > 0.99


def test_a_stored_las_file_still_comes_back_whole():
    run("convert", V2 / "tile.h5", "-o", "again.las")
    before, now = laspy.read(V2 / "tile.las"), laspy.read("again.las")
    assert now.points.array.tobytes() == before.points.array.tobytes()
    assert now.header.parse_crs() == before.header.parse_crs()
    assert now.header.file_source_id == before.header.file_source_id
    assert now.header.vlrs.get_by_id("survey")[0].record_data == b"flown twice"
