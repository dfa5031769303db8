"""`ask`, and the labels that `annotate` makes from its answers."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import IDENTITY, error, run, shell, write_frame, write_ids
from writers import write_las

import lidartools
from lidartools.kernels import affinity
from lidartools.learn import inputs
from lidartools.learn.asking import cache, pool, reading

ROAD, SIDEWALK, WALL, POLE, CAR = 40, 48, 50, 80, 252
NAMES = {ROAD: "road", SIDEWALK: "sidewalk", WALL: "building", POLE: "pole", CAR: "car", 0: "?"}
FRAMES = 3


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path / "cache")


def street(frame):
    """World points and ids. Only its place tells the sidewalk from the road, and a car drives."""
    random = np.random.default_rng(frame)

    def box(count, low, high):
        return random.uniform(low, high, (count, 3))

    ground = box(2500, (-8, -5, -1.7), (12, 5, -1.69))
    parts = [
        (ground, np.where(ground[:, 0] > 4, SIDEWALK, ROAD)),
        (box(700, (-8, 5, -1.3), (12, 5.02, 2)), WALL),
        (box(15, (7, -4, -1.2), (7.1, -3.9, 2)), POLE),
        (box(300, (4 * frame - 7, -3, -1.2), (4 * frame - 4, -1.5, -0.3)), CAR),
        (box(40, (-5, 2, 3), (-4, 3, 4)), 0),
    ]
    ids = np.concatenate([np.broadcast_to(own, len(xyz)) for xyz, own in parts])
    return np.vstack([xyz for xyz, _ in parts]), ids


def write_drive(root, poses=True):
    """The sensor moves two metres a frame."""
    for frame in range(FRAMES):
        xyz, ids = street(frame)
        folder = write_frame(root, ids, xyz - (2 * frame, 0, 0), frame=frame)
    if poses:
        (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
        lines = [f"1 0 0 {2 * frame} 0 1 0 0 0 0 1 0\n" for frame in range(FRAMES)]
        (folder / "poses.txt").write_text("".join(lines))
    return folder


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def ask(*arguments):
    return rows_of(run("ask", *arguments).stdout)


def rounds(source, number, count, *options, folder="answers"):
    Path(folder).mkdir()
    for n in range(number):
        options_of_round = "--count", count, "--answers", folder, "-o", f"{folder}/{n}.csv"
        run("ask", source, "--truth", *options_of_round, *options)
    return [row for n in range(number) for row in rows_of(Path(f"{folder}/{n}.csv").read_text())]


def columns(path, name):
    frames = lidartools.open(path).source().frames
    return np.concatenate([frame.open().whole({name})[name] for frame in frames])


def world(row):
    return street(int(row["frame"]))[0][int(row["point"])]


def test_rounds_of_true_answers_label_a_drive():
    write_drive("drive")
    rows = rounds("drive", 4, 50)
    assert len(rows) == 200
    for row in rows:
        assert row["class"] == NAMES[street(int(row["frame"]))[1][int(row["point"])]]
        local = [float(row[axis]) for axis in "xyz"]
        assert np.allclose(world(row) - (2 * int(row["frame"]), 0, 0), local, atol=1e-3)
    assert pdist([world(row) for row in rows]).min() > 0.199
    assert {row["suggested"] for row in rows[:50]} == {""}
    assert all(row["suggested"] for row in rows[50:])
    # The strip about the kerb is a tenth of the ground.
    late = [world(row)[0] for row in rows[100:] if row["class"] in ("road", "sidewalk")]
    assert np.mean(np.abs(np.subtract(late, 4)) < 1) > 0.3

    run("annotate", "drive", "--answers", "answers", "--replace", "-o", "made.h5")
    truth, made = columns("drive", "label"), columns("made.h5", "label")
    for label in np.unique(truth[truth > 0]):
        assert np.mean(made[truth == label] == label) > 0.95
        assert np.mean(truth[(made == label) & (truth > 0)] == label) > 0.95

    options = "--answers", "answers", "--replace", "--min-probability", 0.9
    run("annotate", "drive", *options, "-o", "sure.h5")
    sure = columns("sure.h5", "label")
    assert 0.5 < np.mean(sure > 0) < 1 and (sure[sure > 0] == made[sure > 0]).all()
    assert np.mean((made == truth)[(sure > 0) & (truth > 0)]) > np.mean((made == truth)[truth > 0])


def test_only_truth_reads_labels():
    folder = write_drive("drive")
    rounds("drive", 1, 110)
    options = "--count", 30, "--answers", "answers"
    expected = ask("drive", *options)
    assert [{**row, "class": ""} for row in ask("drive", *options, "--truth")] == expected
    random = np.random.default_rng(0)
    for frame in range(FRAMES):
        ids = random.permutation(street(frame)[1])
        instances = random.integers(0, 99, len(ids)) << 16
        write_ids(folder / "labels" / f"{frame:06d}.label", ids + instances)
    shutil.rmtree("cache")
    assert ask("drive", *options) == expected
    shutil.rmtree(folder / "labels")
    shutil.rmtree("cache")
    assert ask("drive", *options, "--label-set", "semantickitti") == expected
    assert "Drop it" in error("ask", "drive", "--count", 5, "--truth")
    assert ask("drive", *options, "--seed", 1) != expected


def test_threads_pipes_and_shards_change_nothing():
    write_drive("drive")
    rounds("drive", 1, 110)
    options = "--count", 20, "--answers", "answers"
    expected = run("ask", "drive", *options, "-j", 1).stdout
    line = "lidartools convert drive | lidartools ask --count 20 --answers answers -j 3"
    assert shell(line).stdout == expected
    options = "--answers", "answers", "--replace"
    run("annotate", "drive", *options, "-j", 1, "-o", "whole.h5")
    for part in range(2):
        run("annotate", "drive", *options, "--shard", f"{part}/2", "-o", f"{part}.h5")
    run("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert (columns("merged.h5", "label") == columns("whole.h5", "label")).all()


def test_an_answered_point_keeps_even_a_strange_answer():
    write_drive("drive")
    rows = rounds("drive", 1, 80)
    odd = next(row for row in rows if row["class"] == "road")
    Path("answers/later.csv").write_text(f"{','.join(odd)}\n{','.join(odd.values())[:-4]}fence\n")
    options = "--answers", "answers", "--replace", "--min-probability", 0.8
    run("annotate", "drive", *options, "-o", "made.h5")
    odd["class"] = "fence"
    made = columns("made.h5", "label").reshape(FRAMES, -1)
    names = ["?", *lidartools.open("made.h5").source().header.label_set.names]
    for row in rows:
        assert row["class"] in ("?", names[made[int(row["frame"]), int(row["point"])]])
    # What was inferred is no truth to answer from.
    again = ask("made.h5", "--count", 40, "--answers", "answers", "--truth")
    assert {row["class"] for row in again} == {"?"}


def test_the_cache_saves_work_and_never_changes_a_question(monkeypatch):
    write_drive("drive")
    rounds("drive", 1, 110)
    described, describe = [], reading.describe_rows
    monkeypatch.setattr(
        reading, "describe_rows", lambda *given: described.append(1) or describe(*given)
    )
    options = "drive", "--count", 20, "--answers", "answers"
    expected = ask(*options)
    assert not described
    first, second, _ = Path("cache").iterdir()
    first.write_bytes(first.read_bytes()[:500])
    data = bytearray(second.read_bytes())
    data[len(data) // 2] ^= 255
    second.write_bytes(data)
    assert ask(*options) == expected and len(described) == 2

    xyz, ids = street(0)
    write_frame("drive", ids, xyz, intensity=np.linspace(0, 1, len(ids)))
    changed = ask(*options)
    assert changed != expected and len(described) == 3
    monkeypatch.setattr(cache, "MOST_BYTES", 1)
    assert ask(*options) == changed and not list(Path("cache").iterdir())
    Path("file").touch()
    monkeypatch.setattr(cache, "_folder", lambda: Path("file/unwritable"))
    assert ask(*options) == changed


def test_a_long_drive_is_asked_about_in_a_few_frames(monkeypatch):
    write_drive("drive")
    rows = rounds("drive", 1, 30)
    monkeypatch.setattr(pool, "MOST_FRAMES", 1)
    monkeypatch.setattr(pool, "CANDIDATES", 500)
    more = ask("drive", "--count", 60, "--answers", "answers")
    assert {row["frame"] for row in more} == {"000001"}
    assert pdist([world(row) for row in rows + more]).min() > 0.199


def test_random_questions_follow_the_points():
    write_drive("drive")
    classes = [row["class"] for row in rounds("drive", 1, 300, "--method", "random")]
    assert abs(np.isin(classes, ["road", "sidewalk"]).mean() - 2500 / 3555) < 0.08


def test_skipped_spots_are_not_asked_again_and_spots_run_out():
    xyz = np.array([[5, 0, 0], [5, 0.1, 0], [9, 0, 0], [0, 0, 0], [np.nan, 1, 1], [0, 7, 1]])
    write_frame("few", [0] * 6, xyz)
    done = run("ask", "few", "--count", 6, "--truth", "-o", "skipped.csv")
    assert "asking only 3 questions" in done.stderr
    asked = {row["point"] for row in rows_of(Path("skipped.csv").read_text())}
    assert asked in ({"0", "2", "5"}, {"1", "2", "5"})
    assert "nothing left to ask" in error("ask", "few", "--count", 1, "--answers", "skipped.csv")
    options = "--answers", "skipped.csv", "-o", "made.h5"
    assert "no answer names a class" in error("annotate", "few", *options)


def test_without_poses_it_names_register():
    write_drive("posed")
    write_drive("bare", poses=False)
    assert "register" not in run("ask", "posed", "--count", 5).stderr
    assert (
        "lidartools register" in run("ask", "bare", "--count", 40, "--truth", "-o", "a.csv").stderr
    )
    done = run("annotate", "bare", "--answers", "a.csv", "--replace", "-o", "made.h5")
    assert "lidartools register" in done.stderr and columns("made.h5", "label").all()


def test_a_model_or_the_frames_probabilities_give_a_start():
    write_drive("drive")
    run("train", "drive", "--trees", 8, "--samples", 2000, "-o", "forest.h5")
    run("predict", "drive", "--model", "forest.h5", "--probabilities", "-o", "predicted.h5")
    rows = ask("drive", "--count", 40, "--model", "forest.h5")
    assert ask("predicted.h5", "--count", 40) == rows
    predicted = columns("predicted.h5", "prediction").reshape(FRAMES, -1)
    names = lidartools.open("drive").source().header.label_set.names
    for row in rows:
        assert row["suggested"] == names[predicted[int(row["frame"]), int(row["point"])] - 1]

    # No answer names the wall, so only the model can.
    lines = run("ask", "drive", "--count", 30, "--truth").stdout.splitlines()
    Path("a.csv").write_text("\n".join(line for line in lines if "building" not in line))
    options = "--answers", "a.csv", "--replace"
    run("annotate", "drive", *options, "--model", "forest.h5", "-o", "guided.h5")
    run("annotate", "predicted.h5", *options, "-o", "own.h5")
    made, wall = columns("guided.h5", "label"), columns("drive", "raw_label") == WALL
    assert np.mean(made[wall] == names.index("building") + 1) > 0.9
    assert (made == columns("own.h5", "label")).all()

    common = ask("drive", "--count", 20, "--model", "forest.h5", "--labels", "common")
    assert {"ground"} <= {row["suggested"] for row in common} - set(names)
    Path("mine.yaml").write_text("classes:\n  boat: {ids: [1]}\n  sea: {ids: [2]}\n")
    np.savetxt("bare.xyz", street(0)[0])
    options = "--count", 5, "--model", "forest.h5", "--label-set", "mine.yaml"
    assert "none of the model's classes" in error("ask", "bare.xyz", *options)
    np.savetxt("bare.xyz", np.column_stack([street(0)[0], np.full(3555, 0.5)]))
    options = "--columns", "x,y,z,intensity", "--intensity-scale", 1, "--model", "forest.h5"
    assert {row["suggested"] for row in ask("bare.xyz", "--count", 5, *options)} <= set(names)


@pytest.mark.parametrize("tile_points", [2**20, 1500])
def test_a_map_far_from_the_origin(monkeypatch, tile_points):
    monkeypatch.setattr(inputs, "TILE_POINTS", tile_points)
    monkeypatch.setattr("lidartools.formats.clouds.content.BLOCK_POINTS", tile_points)
    xyz, ids = street(0)
    xyz = np.vstack([np.add(xyz, (770_000, 6_277_000 + 150 * part, 30)) for part in range(2)])
    classes = np.tile(np.where(ids == WALL, 6, np.where(ids == CAR, 5, 2)), 2)
    kept = np.tile(np.isin(ids, (ROAD, SIDEWALK, WALL, CAR)), 2)
    write_las("map.las", classes[kept], xyz[kept])
    rounds("map.las", 2, 40)
    run("annotate", "map.las", "--answers", "answers", "--replace", "-o", "made.h5")
    assert np.mean(columns("made.h5", "raw_label") == classes[kept]) > 0.98


def test_what_cannot_be_asked_is_refused():
    write_drive("drive")
    np.savetxt("bare.xyz", street(0)[0])
    assert "--label-set" in error("ask", "bare.xyz", "--count", 5)
    assert len(ask("bare.xyz", "--count", 5, "--label-set", "asprs")) == 5
    for options in ((0,), (10_001,), (5, "--seed", -1), (5, "--truth", "-o", "page.html")):
        error("ask", "drive", "--count", *options, status=2)
    Path("a.csv").write_text("scene,frame,point,x,y,z,suggested,class\n00,0,7,1.000,2,3,,car\n")
    assert "line 2" in error("ask", "drive", "--count", 5, "--answers", "a.csv")


def test_affinities_match_their_definition():
    random = np.random.default_rng(0)
    places, others = random.normal(size=(2, 30, 7))
    angle = random.uniform(0, 7, 30)
    others[:, 5:] = np.column_stack([np.cos(angle), np.sin(angle)])
    looks, other_looks = random.random((2, 30, 3), np.float32)
    raised, near = random.random(30) < 0.5, random.integers(-1, 30, (30, 8), np.int32)
    found = np.empty(near.shape, np.float32)
    affinity.find_affinities(places, looks, raised, others, other_looks, near, found)
    for (point, rank), other in np.ndenumerate(near):
        x, y, z, *middles = others[other, :5] - places[point, :5]
        turned = complex(x, y) * np.exp(-1j * angle[other])
        scales = affinity.RAISED if raised[point] else affinity.ON_GROUND
        apart = 1 + (np.divide((turned.real, turned.imag, z), scales) ** 2).sum()
        apart *= 1 + raised[point] * np.hypot(*middles) / affinity.BETWEEN_OBJECTS
        expected = np.exp(-np.abs(looks[point] - other_looks[other]).sum()) / apart
        assert found[point, rank] == pytest.approx(expected * (other >= 0), rel=1e-5)
