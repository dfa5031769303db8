import multiprocessing
import operator
import pickle

import numpy as np
import pytest
from support import result

import lidartools


def test_functions_chain_and_give_what_the_commands_do(drives):
    described = lidartools.describe(lidartools.voxelize(drives, labels="common"))
    assert dict(described) == result("describe", drives, "--labels", "common")
    assert dict(lidartools.distance(described)) == result("distance", drives, "--labels", "common")
    assert "Scenes" in str(described)


def test_arrays_are_a_source():
    xyz = np.array([[0.1, 0, 0], [0.2, 0, 0], [3, 0, 0]])
    xyz.flags.writeable = False
    frames = lidartools.from_arrays(
        xyz, label=[40, 40, 10], prediction=[40, 10, 10], label_set="semantickitti"
    )
    assert lidartools.voxelize(frames)[0]["voxels"]["count"].tolist() == [2, 1]
    assert lidartools.evaluate(frames)["iou"]["road"] == 0.5
    assert lidartools.evaluate(lidartools.from_arrays(label=[1, 2], prediction=[1, 3]))[
        "miou"
    ] == pytest.approx(1 / 3)
    with pytest.raises(lidartools.DataError, match="one length"):
        lidartools.from_arrays(xyz, label=[1])


def test_a_frame_gives_only_what_is_asked_for(predicted):
    frames = lidartools.open(predicted)
    assert frames.read(-1, "range_image", "label").keys() == {
        "scene",
        "name",
        "pose",
        "time",
        "label",
        "range_image",
    }
    with pytest.raises(KeyError, match="voxels"):
        frames.read(0, "voxels")
    with pytest.raises(IndexError):
        frames[20]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_frames_pickle_and_open_again_in_workers(predicted, method):
    frames = lidartools.open(predicted)
    here = [frame["range_image"]["range"] for frame in frames]
    assert len(pickle.dumps(frames)) < 2000
    with multiprocessing.get_context(method).Pool(2) as pool:
        there = pool.starmap(operator.getitem, [(frames, index) for index in range(len(frames))])
    assert np.array_equal(here, [frame["range_image"]["range"] for frame in there])
