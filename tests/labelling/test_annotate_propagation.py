"""`annotate --propagate`."""

from pathlib import Path

import numpy as np
import pytest
from support import command, error, run, shell, spread, write_frame

import lidartools

CAR, ROAD, MARKING, BUILDING, MOVING = 10, 40, 60, 50, 252
PROPAGATED, FROM_MODEL = 4, 7


def write_drive(labels, predictions=None):
    """Three points that stand still, seen from a metre further on in each frame."""
    for number, ids in enumerate(labels):
        xyz = spread(3) + np.array([20 - number, 0, 0])
        folder = write_frame("data", ids, xyz, (predictions or {}).get(number), frame=number)
    poses = (f"1 0 0 {number} 0 1 0 0 0 0 1 0\n" for number in range(len(labels)))
    (folder / "poses.txt").write_text("".join(poses))
    (folder / "calib.txt").write_text("Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n")


def column(frames, name="raw_label"):
    return [frame[name].tolist() for frame in lidartools.open(frames)]


def propagated(source="data", **options):
    return lidartools.annotate(source, propagate=True, label_set="semantickitti", **options)


def test_frames_without_a_label_file_get_ids_and_objects():
    write_drive([None, [CAR | 5 << 16, MARKING, 0], None, None, None])
    made = propagated(neighbours=2)
    assert column(made) == [[CAR, MARKING, 0]] * 4 + [[0, 0, 0]]
    assert column(made, "instance")[3] == [5, 0, 0]
    assert column(made, "label_origin")[:2] == [[PROPAGATED, PROPAGATED, 0], [0, 0, 0]]
    # What was carried is carried no further.
    assert column(propagated(made, neighbours=2))[4] == [0, 0, 0]
    assert column(propagated(frames=3)) == [[CAR, MARKING, 0]]


def test_both_sides_fill_in_and_must_agree():
    write_drive([[CAR, ROAD, 0], [0, 0, 0], [0, BUILDING, ROAD]])
    assert column(propagated()) == [[CAR, ROAD, ROAD], [CAR, 0, ROAD], [CAR, BUILDING, ROAD]]


def test_keyframes_alone_are_carried_and_spared():
    write_drive([[CAR, ROAD, 0], [BUILDING] * 3, [ROAD] * 3])
    assert column(propagated(keyframes=0, replace=True)) == [[CAR, ROAD, 0]] * 3
    Path("done.txt").write_text("00/000001\n")
    assert column(propagated(keyframes="done.txt", replace=True)) == [[BUILDING] * 3] * 3
    assert "--keyframes" in error("annotate", "data", "--propagate", "--keyframes", 9, "-o", "a.h5")


def test_a_model_s_labels_stay_a_model_s_and_give_way():
    write_drive([[CAR, 0, 0], None, None], {2: [ROAD] * 3})
    together = propagated(accept_predictions=True)
    assert column(together) == [[CAR, 0, 0], [CAR, 0, 0], [CAR, ROAD, ROAD]]
    in_turn = propagated(lidartools.annotate("data", accept_predictions=True))
    assert column(in_turn)[1] == [CAR, ROAD, ROAD]
    assert column(in_turn, "label_origin")[1] == [PROPAGATED, FROM_MODEL, FROM_MODEL]


def test_boxes_are_carried_to_frames_without_any():
    write_drive([None] * 3)
    Path("boxes.csv").write_text(
        "scene,frame,class,x,y,z,length,width,height,yaw\n00,000000,car,21.25,0.25,-0.5,1,1,2,0\n"
    )
    assert column(propagated(boxes="boxes.csv")) == [[CAR, 0, 0]] * 3
    assert "no labels to carry" in error("annotate", "data", "--propagate", "-o", "a.h5")


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """A drive with traffic: its truth, and a copy that has no sign of what moves or of labels."""
    root = tmp_path_factory.mktemp("street")
    truth = lidartools.simulate(kinds="urban", frames=4, interval=0.2, sensor="hdl32e", seed=4)
    truth.save(root / "data", to="semantickitti")
    first, *others = sorted(root.glob("data/sequences/*/labels/*"))
    for path in others:
        np.zeros_like(np.fromfile(path, "<u4")).tofile(path)
    words = np.fromfile(first, "<u4")
    np.where(words & 0xFFFF == MOVING, CAR, words & 0xFFFF).astype("<u4").tofile(first)
    return list(truth), root / "data"


def test_moving_objects_are_not_smeared(street):
    truth, data = street
    made = list(lidartools.annotate(data, propagate=True))
    true, raw, label = (
        np.concatenate([frame[name] for frame in frames[1:]])
        for frames, name in ((truth, "label"), (truth, "raw_label"), (made, "label"))
    )
    covered, moving = label > 0, raw >= MOVING
    assert covered.mean() > 0.5 and (label == true)[covered].mean() > 0.98
    assert moving.sum() > 1000
    assert (covered & (label != true))[moving].mean() < 0.01
    assert ((label == 1) & (true != 1)).sum() < 0.01 * moving.sum()
    assert covered[(true == 1) & ~moving].mean() > 0.6


def test_pipes_shards_and_threads_agree(street):
    _, data = street
    run("annotate", data, "--propagate", "-j", 1, "-o", "file.h5")
    shell(f"{command('convert', data)} | lidartools annotate --propagate -j 3 -o pipe.h5")
    for index in range(2):
        run("annotate", data, "--propagate", "--shard", f"{index}/2", "-o", f"{index}.h5")
    run("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert column("pipe.h5") == column("file.h5") == column("merged.h5")


def test_register_takes_a_sequence_that_is_partly_labelled():
    write_drive([[CAR, ROAD, 0], None])
    assert column(propagated(lidartools.register("data"))) == [[CAR, ROAD, 0]] * 2
