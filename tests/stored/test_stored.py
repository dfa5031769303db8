"""Files that format version 1 wrote, from simulated data. Every later release must open them whole.

v1/frames.h5 has every layer and predictions. v1/expected.json holds a digest of each of its arrays.
"""

import json
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import assert_close, result, run

import lidartools

V1 = Path(__file__).parent / "v1"
RESULTS = ["description", "distances", "scores", "info", "check", "labels", "comparison"]


def digests(value):
    if isinstance(value, dict):
        return {key: digests(inner) for key, inner in value.items()}
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {zlib.crc32(value.tobytes())}"
    return value


def summary_in(name):
    with h5py.File(V1 / f"{name}.h5") as file:
        return json.loads(file["summary"][0])


@pytest.mark.parametrize("names", [["frames.h5"], ["stream.h5"], ["frames-0.h5", "frames-1.h5"]])
def test_frames_open_whole(names):
    paths = [V1 / name for name in names]
    frames = lidartools.merge(*paths) if paths[1:] else lidartools.open(*paths)
    expected = json.loads((V1 / "expected.json").read_text())
    assert_close([digests(frame) for frame in frames], expected, 0)


@pytest.mark.parametrize("name", RESULTS)
def test_results_open_and_print(name):
    found = lidartools.load(V1 / f"{name}.h5")
    assert_close(dict(found), summary_in(name), 0)
    assert found.text("md").startswith("## ")
    if found.tally:
        again, stored = dict(lidartools.Result.of(found.tally)), summary_in(name)
        for summary in (again, stored):
            # Frames were then ranked by another of their scores.
            summary.get("by_frame", []).sort(key=lambda frame: (frame["scene"], frame["frame"]))
        assert_close(again, stored, 1e-12)


def test_stored_files_still_give_their_results():
    merged = result("merge", V1 / "description-1.h5", V1 / "description-0.h5")
    for found in (merged, result("describe", V1 / "frames.h5")):
        assert_close(found, summary_in("description"), 1e-9)
    assert_close(result("distance", V1 / "description.h5"), summary_in("distances"), 1e-9)
    assert result("evaluate", V1 / "frames.h5")["confusion"] == summary_in("scores")["confusion"]


def test_a_model_still_predicts_what_it_did():
    run("predict", V1 / "frames.h5", "--model", V1 / "model.h5", "-o", "again.h5")
    for before, now in zip(
        lidartools.open(V1 / "frames.h5"), lidartools.open("again.h5"), strict=True
    ):
        assert (before["prediction"] == now["prediction"]).mean() > 0.99
