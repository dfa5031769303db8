"""`audit` on a made-up street, where it is known which points are wrong."""

import numpy as np
import pytest
from support import IDENTITY, command, error, piped, result, run, write_frame

import lidartools
from lidartools.core.point_sets import rows_of
from lidartools.ops.audit.evidence import Finding
from lidartools.ops.audit.summary import located
from lidartools.ops.audit.tally import Audit
from lidartools.run.threads import run_tally

CAR, TRUCK, ROAD, SIDEWALK, BUILDING = 10, 18, 40, 48, 50
FRAMES = 8
QUICK = ("--evidence", "neighbours,frames")
#: The rows of each thing, in every frame.
PARKED, MOVING, LORRY = np.arange(400), np.arange(400, 800), np.arange(800, 1600)


def street(frame):
    """World coordinates and ids. A car does 3 m a frame, past a lorry that does 2."""
    random = np.random.default_rng(frame)
    things = [
        (CAR, 400, (10, 3.5, 0.2), (4, 1.6, 1.3)),
        (CAR, 400, (3 * frame, -1, 0.2), (4, 1.6, 1.3)),
        (TRUCK, 800, (3 + 2 * frame, -5, 0.3), (6, 2, 2.5)),
        (ROAD, 6000, (0, -6, 0), (28, 12, 0.02)),
        (SIDEWALK, 2000, (0, 6, 0.1), (28, 3, 0.02)),
        (BUILDING, 2000, (0, 9.5, 0.2), (28, 0.02, 3)),
    ]
    xyz = np.vstack([low + random.random((count, 3)) * size for _, count, low, size in things])
    return xyz, np.repeat([t[0] for t in things], [t[1] for t in things])


def write_drive(root, change=lambda frame, ids: ids, posed=True, far=0.0):
    poses = []
    for frame in range(FRAMES):
        xyz, ids = street(frame)
        cos, sin = np.cos(0.1 * frame * posed), np.sin(0.1 * frame * posed)
        turn, at = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), np.array([frame, 0, 1.7])
        folder = write_frame(root, change(frame, ids), (xyz - at) @ turn, frame=frame)
        poses.append(np.column_stack([turn, at + far]).ravel())
    if posed:
        np.savetxt(folder / "poses.txt", poses)
        (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    return root


def relabelled(rows, new, frames):
    def change(frame, ids):
        if frame in frames:
            ids[rows] = new
        return ids

    return change


def spoiled(way, frames):
    def change(frame, ids):
        ways = {
            "shuffled": np.random.default_rng(0).permutation(ids),
            "empty": ids * 0,
            "swapped": np.select([ids == ROAD, ids == SIDEWALK], [SIDEWALK, ROAD], ids),
            "another scan": np.roll(ids, 1000),
        }
        return ways[way] if frame in frames else ids

    return change


def test_true_labels_give_no_suspects_though_things_move(tmp_path):
    found = result("audit", write_drive(tmp_path), *QUICK)
    assert (found["frames"], found["suspects"], found["suspect_frames"]) == (FRAMES, [], [])
    assert list(found["evidence_used"]) == ["neighbours", "frames"]
    assert list(found["evidence_not_used"]) == ["model", "objects"]


def test_ground_that_few_beams_hit_beside_a_car_or_kerb_is_not_suspect():
    drive = lidartools.simulate(scenes=1, frames=5, interval=0.1, sensor="vlp16", seed=2)
    assert lidartools.audit(drive, evidence="neighbours")["suspects"] == []


def test_a_wrong_patch_of_ground_is_found_up_to_its_border(tmp_path):
    xyz, ids = street(4)
    patch = np.flatnonzero((ids == ROAD) & (np.abs(xyz[:, 0] - 22) < 2) & (xyz[:, 1] > 2))
    drive = write_drive(tmp_path, relabelled(patch, BUILDING, [4]))
    (found,) = result("audit", drive, *QUICK)["suspects"]
    assert (found["suggested"], found["points"]) == ("road", len(patch))


@pytest.mark.parametrize(
    ("rows", "frames", "far"),
    [
        (PARKED, [4], 0),
        (PARKED, [0], 5e6),
        (MOVING, [4], 0),
        (PARKED, [3, 4], 0),
        (MOVING, [3, 4], 0),
    ],
)
def test_a_wrong_object_is_one_suspect_with_its_exact_points(tmp_path, rows, frames, far):
    drive = write_drive(tmp_path, relabelled(rows, TRUCK, frames), far=far)
    found = lidartools.audit(drive, evidence="neighbours,frames")
    (only,) = located(found.tally)
    (suspect,) = found["suspects"]
    assert (suspect["label"], suspect["suggested"], suspect["points"]) == ("truck", "car", 400)
    assert suspect["frames"] == [f"{frame:06d}" for frame in frames]
    assert [rows_of(each.runs).tolist() for each in only.point_sets] == [list(rows)] * len(frames)
    xyz = lidartools.open(drive).read(int(suspect["frame"]), "xyz")["xyz"]
    assert np.abs(xyz[rows] - suspect["centre"]).max(axis=1).min() < 0.001
    assert np.allclose(only.excerpt.points["xyz"][only.excerpt.marked], xyz[rows], atol=0.002)


@pytest.mark.parametrize("posed", [True, False])
@pytest.mark.parametrize("way", ["shuffled", "empty", "swapped", "another scan"])
def test_a_spoiled_frame_is_named_and_blames_no_other(tmp_path, way, posed):
    found = result(
        "audit", write_drive(tmp_path, spoiled(way, [0, 5]), posed), "--evidence", "frames"
    )
    listed = sorted((each["frame"], each["fault"]) for each in found["suspect_frames"])
    assert listed == [("000000", way), ("000005", way)]


@pytest.mark.parametrize("way", ["shuffled", "swapped"])
def test_spoiled_frames_neither_flood_the_suspects_nor_hide_one(tmp_path, way):
    def change(frame, ids):
        return relabelled(PARKED, TRUCK, [4])(frame, spoiled(way, [2, 3])(frame, ids))

    found = result("audit", write_drive(tmp_path, change), *QUICK)
    assert [(s["frame"], s["suggested"]) for s in found["suspects"]] == [("000004", "car")]
    assert sorted(each["frame"] for each in found["suspect_frames"]) == ["000002", "000003"]


def test_a_wrong_pose_makes_its_frame_suspect(tmp_path):
    path = write_drive(tmp_path) / "sequences/00/poses.txt"
    poses = np.loadtxt(path)
    poses[3, 7] += 4
    np.savetxt(path, poses)
    found = result("audit", tmp_path, *QUICK)
    assert [(f["frame"], f["fault"]) for f in found["suspect_frames"]] == [("000003", "unlike")]
    assert not found["suspects"]


def test_frames_that_await_their_labels_are_not_suspect(tmp_path):
    drive = write_drive(tmp_path, spoiled("empty", range(1, FRAMES)))
    assert result("audit", drive, "--evidence", "frames")["suspect_frames"] == []


def test_threads_shards_and_pipes_agree(tmp_path):
    def change(frame, ids):
        ids = relabelled(LORRY, CAR, [1])(frame, spoiled("empty", [7])(frame, ids))
        return relabelled(PARKED, TRUCK, [3, 4])(frame, ids)

    drive = write_drive(tmp_path / "drive", change)
    whole = result("audit", drive, *QUICK, "-j", 1, "-o", tmp_path / "whole.h5")
    assert [s["label"] for s in whole["suspects"]] == ["car", "truck"]
    assert result("audit", drive, *QUICK, "-j", 4) == whole
    assert dict(lidartools.load(tmp_path / "whole.h5")) == whole
    assert result("audit", drive, *QUICK, "--count", 1)["suspects"] == whole["suspects"][:1]

    shards = [tmp_path / f"{number}.h5" for number in range(9)]
    for number, path in enumerate(shards):
        run("audit", drive, *QUICK, "--shard", f"{number}/9", "-o", path)
    assert result("merge", *shards) == whole

    through = piped(f"{command('convert', drive)} | {command('audit', *QUICK)}")
    assert through | {"view": []} == whole | {"view": []}


def test_a_selected_frame_is_still_compared_with_all_its_neighbours(tmp_path):
    drive = write_drive(tmp_path, relabelled(PARKED, TRUCK, [4]))
    found = result("audit", drive, *QUICK, "--frames", "4:5")
    assert found["frames"] == 1 and [s["points"] for s in found["suspects"]] == [400]


def test_evidence_that_the_data_does_not_allow_is_explained_or_refused(tmp_path):
    drive = write_drive(tmp_path, posed=False)
    assert "poses" in result("audit", drive, "--frames", ":1")["evidence_not_used"]["neighbours"]
    assert "poses" in error("audit", drive, *QUICK)


def test_frames_without_labels_are_refused(tmp_path):
    write_frame(tmp_path, xyz=street(0)[0])
    assert "--label-field" in error("audit", tmp_path)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--evidence", "neighbors"], "neighbours, model"),
        (["--count", 0], "--count takes"),
        ([*QUICK, "--seed", 1], "trains none"),
        ([*QUICK, "--predictions", "p"], "Add that to --evidence"),
        (["--partial"], "--predictions"),
    ],
)
def test_options_that_would_do_nothing_are_refused(tmp_path, options, advice):
    assert advice in error("audit", tmp_path, *options, status=2)


def test_real_frames_are_sound(data):
    found = result("audit", data / "semantickitti", "--scenes", "00,08", *QUICK)
    assert found["frames"] == 10 and found["suspect_frames"] == []


def test_a_map_is_shuffled_only_if_its_labels_are_in_random_order(data):
    tile = lidartools.open(data / "clouds/autzen_trim.laz")
    assert lidartools.audit(tile, evidence="frames")["suspect_frames"] == []
    points = tile.read(0, "xyz", "raw_label")
    shuffled = np.random.default_rng(0).permutation(points["raw_label"])
    found = lidartools.audit(
        lidartools.from_arrays(points["xyz"], label=shuffled), evidence="frames"
    )
    assert [each["fault"] for each in found["suspect_frames"]] == ["shuffled"]


class Doubting:
    """Evidence that gives fixed findings."""

    basis, tiles = "a list", None

    def __init__(self, *findings):
        self.findings = list(findings)

    def examine(self, frame, content):
        return self.findings


def test_kinds_of_evidence_join_across_blocks_and_share_no_point():
    rows = np.arange(2**20 + 2000)
    xyz = np.column_stack([rows // 10 * 0.1, rows % 10 * 0.1, rows * 0.0])
    frames = lidartools.from_arrays(xyz, label=np.full(len(rows), CAR), label_set="semantickitti")
    source, thing = frames.source(), rows[2**20 - 500 : 2**20 + 500]
    evidence = {
        "model": Doubting(*(Finding(half, 1, 4, 0.5, "A.") for half in np.split(thing, 2))),
        "objects": Doubting(
            Finding(thing[100:], 1, 0, 0.6, "B."), Finding(rows[:9], 1, 0, 0.9, "C.")
        ),
    }
    tally = run_tally(source, Audit(source.header.label_set, list(evidence), evidence, {}, 9), 1)
    joined, small = located(tally)
    assert [rows_of(each.runs).tolist() for each in joined.point_sets] == [list(thing)]
    said = [joined.suspect[key] for key in ("score", "evidence", "suggested", "found_by")]
    assert said == [0.8, "B. A.", "truck", ["objects", "model"]]
    assert (small.suspect["points"], small.suspect["suggested"]) == (9, None)
