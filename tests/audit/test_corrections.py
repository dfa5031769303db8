"""From the CSV file of `audit`, filled in, to corrected labels."""

import csv
import json
import shlex
from pathlib import Path

import laspy
import numpy as np
import pytest
from spoiled_drive import (
    CAR,
    MOVING_CAR,
    OBJECT,
    ROAD,
    SIDEWALK,
    XYZ,
    car_at,
    label_files,
    write_drive,
)
from support import error, run, shell, write_ids

import lidartools
from lidartools.core.corrections import Members
from lidartools.core.point_sets import Digest, PointSet, runs_of
from lidartools.formats.corrections import as_csv, open_lines

AUDIT = ("audit", "drive", "--evidence", "neighbours,frames")
ANNOTATE = ("annotate", "drive", "--corrections", "decided.csv")


@pytest.fixture
def spoiled():
    ids = write_drive()
    run(*AUDIT, "-o", "suspects.csv")
    return ids


def read_rows(path="suspects.csv"):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(rows, path="decided.csv", encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


def decided(by_car):
    """The rows in the order of their cars, each with the cells that are given for its car."""
    return [row | by_car.get(car_at(row), {}) for row in sorted(read_rows(), key=car_at)]


ACCEPTED = {car: {"decision": "accept"} for car in (1, 2, 3)}


def test_only_accepted_suspects_change_in_all_their_frames_and_twice_is_harmless(spoiled):
    write_rows(decided(ACCEPTED | {3: {"decision": "reject"}}))
    said = run(*ANNOTATE, "-o", "once.h5").stderr
    expected = spoiled.copy()
    expected[:, OBJECT == 1], expected[2, OBJECT == 2] = CAR, MOVING_CAR
    assert f"{(expected != spoiled).sum():,} corrected" in said
    run("annotate", "once.h5", "--corrections", "decided.csv", "-o", "twice.h5")
    for path in ("once.h5", "twice.h5"):
        ids, instances = label_files(path)
        assert (ids == expected).all() and (instances == OBJECT).all()
        origins = [frame["label_origin"] for frame in lidartools.open(path)]
        assert (origins == 2 * (expected != spoiled)).all()


def test_a_spreadsheet_may_respell_sort_and_add_and_a_later_file_wins(spoiled):
    rows = decided({1: {"decision": "Yes"}, 2: {"class": "Other Vehicle"}, 3: {"class": "road"}})
    respelt = [
        {"note": "a; b"} | row | {"scene": "8", "frame": int(row["frame"]), "score": "0,9"}
        for row in rows[::-1]
    ]
    write_rows(respelt, encoding="utf-8-sig", delimiter=";")
    write_rows(decided({1: {"decision": "no"}}), "later.csv")
    said = run(*ANNOTATE, "--corrections", "later.csv", "-o", "out.h5").stderr
    assert "later.csv, line 2 replaces decided.csv, line 4" in said
    spoiled[2, OBJECT == 2], spoiled[3, OBJECT == 3] = 259, ROAD
    ids, instances = label_files("out.h5")
    assert (ids == spoiled).all()
    assert (instances == np.where(ids == ROAD, 0, OBJECT)).all()


def test_pipes_and_shards_give_the_same_labels_and_the_same_file(spoiled):
    write_rows(decided(ACCEPTED))
    shell("lidartools convert drive | lidartools annotate --corrections decided.csv -o piped.h5")
    for index in range(2):
        run(*ANNOTATE, "--shard", f"{index}/2", "-o", f"labels{index}.h5")
        run(*AUDIT, "--shard", f"{index}/2", "-o", f"audit{index}.h5")
    run("merge", "labels0.h5", "labels1.h5", "-o", "merged.h5")
    for path in ("piped.h5", "merged.h5"):
        labels = np.array([frame["label"] for frame in lidartools.open(path)])
        assert (labels[:, OBJECT > 0] == 1).all()
    run("merge", "audit0.h5", "audit1.h5", "-o", "merged.csv")
    assert read_rows("merged.csv") == read_rows()


def test_a_frame_with_two_classes_swapped_is_swapped_back_once():
    expected = write_drive()
    ids, lane_marking = expected[4], 60
    ids[XYZ[:, 1] == 0] = lane_marking
    wrong = np.select([ids == ROAD, ids == SIDEWALK], [SIDEWALK, ROAD], ids)
    write_ids(Path("drive/sequences/08/labels/000004.label"), wrong | OBJECT << 16)
    run(*AUDIT, "-o", "audit.h5")
    run("report", "audit.h5", "-o", "suspects.csv")
    row = read_rows()[-1]
    assert (row["suspect"], row["label"], row["suggested"]) == ("frame 1", "road", "sidewalk")
    write_rows([row | {"class": "terrain"}])
    assert "takes no class" in error(*ANNOTATE, "-o", "out.h5")
    write_rows([row | {"decision": "accept"}])
    assert "keep their labels" not in run(*ANNOTATE, "-o", "once.h5").stderr
    run("annotate", "once.h5", *ANNOTATE[2:], "-o", "twice.h5")
    for path in ("once.h5", "twice.h5"):
        ids, instances = label_files(path)
        assert (ids == expected).all() and (instances == OBJECT).all()


def test_lines_that_cannot_be_obeyed_are_refused(spoiled):
    members = decided({})[1]["members"]
    for cells, words in [
        ({"decision": "maybe"}, "the decision is 'maybe'"),
        ({"class": "cra"}, "there is no class 'cra' (is it car?)"),
        ({"decision": "reject", "class": "pole"}, "it is rejected, and yet"),
        ({"suggested": ""}, "it is accepted, but has no suggestion"),
        ({"members": members[:-8]}, "its `members`"),
        ({"members": ""}, "its `members`"),
        ({"frame": "000004"}, "it names 08/000004"),
    ]:
        write_rows(decided({2: {"decision": "accept"} | cells}))
        assert f"decided.csv, line 3: {words}" in error(*ANNOTATE, "-o", "out.h5")
    assert "Leave it out" in error(*ANNOTATE, "--replace", "-o", "out.h5", status=2)
    assert not Path("out.h5").exists()


def test_other_points_and_other_labels_are_refused(spoiled):
    write_rows(decided(ACCEPTED))
    for options, words in [
        (("--frames", "0:5"), "line 2: there is no frame 08/000005"),
        (("--range", "0,20"), "line 2: 08/000001 has"),
    ]:
        run("filter" if "--range" in options else "convert", "drive", *options, "-o", "other.h5")
        assert words in error("annotate", "other.h5", *ANNOTATE[2:], "-o", "out.h5")

    folder = Path("drive/sequences/08")
    spoiled[2, np.flatnonzero(OBJECT == 2)[:9]] = ROAD
    write_ids(folder / "labels/000002.label", spoiled[2])
    message = error(*ANNOTATE, "-o", "out.h5")
    assert "line 3: 08/000002 has road in place of truck at 9 of its points" in message
    scan = np.fromfile(folder / "velodyne/000003.bin", "<f4").reshape(len(XYZ), 4)
    scan[::-1].tofile(folder / "velodyne/000003.bin")
    assert "line 4: its points in 08/000003 are not where" in error(*ANNOTATE, "-o", "out.h5")
    assert not Path("out.h5").exists()


def test_an_audit_replaces_its_older_file_but_no_decisions(spoiled):
    run(*AUDIT, "-o", "suspects.csv")
    write_rows(rows := decided({1: {"decision": "reject"}}), "suspects.csv")
    assert "holds a person's decisions" in error(*AUDIT, "-o", "suspects.csv", status=2)
    assert read_rows() == rows


def test_an_audit_prints_its_findings_first_and_each_leads_to_its_points():
    write_drive(shuffled=6)
    lines = run(*AUDIT, "-o", "audit.h5", "-o", "audit.json", "-o", "audit.md").stdout.splitlines()
    assert len(lines) <= 40 and lines[2].startswith("- Frame 08/000006 may be wrong as a whole")
    commands = [shlex.split(line) for line in lines if line.startswith("    lidartools view")]
    assert ["--at" in words for words in commands] == [False, True]
    for words in commands:
        run(*words[1:])
    suspects = json.loads(Path("audit.json").read_text())["suspects"]
    everything = " ".join(run("report", "audit.json", "--all").stdout.split())
    assert all(suspect["evidence"] in everything for suspect in suspects)
    assert "these frames are scans" in error("report", "audit.h5", "-o", "a.geojson", status=2)

    # Without the points there is nothing to decide on.
    run("report", "audit.json", "-o", "plain.csv")
    assert "decision" not in read_rows("plain.csv")[0]
    run("report", "audit.h5", "-o", "suspects.csv")
    write_rows([read_rows()[-1] | {"decision": "accept"}])
    assert "keep their labels: 08/000006" in run(*ANNOTATE, "-o", "out.h5").stderr


def test_a_scattered_suspect_of_a_large_map_goes_back_to_a_las_file():
    count = 2**20 + 5_000
    random = np.random.default_rng(0)
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.offsets, header.scales = [870_000, 6_617_000, 0], [0.01] * 3
    tile = laspy.LasData(header)
    tile.X, tile.Y, tile.Z = random.integers(0, 50_000, (3, count))
    tile.classification, tile.user_data = np.full(count, 2), random.integers(0, 255, count)
    tile.write("tile.las")
    rows = np.flatnonzero(random.random(count) < 0.05)
    digest = Digest()
    digest.add(tile.xyz[rows])
    members = Members("tile", [PointSet("0", count, runs_of(rows), str(digest))])
    facts = [1, "tile", "0", 0, 0, 0, len(rows), 1, "ground", "building", 1, "It is flat."]
    Path("suspects.csv").write_text(as_csv(*open_lines([facts], [members])))
    (row,) = read_rows()
    assert row["members_2"] and max(map(len, row.values())) < 32_767
    write_rows([row | {"decision": "accept"}])

    run("annotate", "tile.las", "--corrections", "decided.csv", "-o", "once.las")
    run("annotate", "once.las", "--corrections", "decided.csv", "-o", "twice.las")
    corrected = laspy.read("twice.las")
    assert np.array_equal(np.flatnonzero(corrected.classification != 2), rows)
    assert (corrected.classification[rows] == 6).all()
    assert (corrected.user_data == tile.user_data).all() and (corrected.X == tile.X).all()


def test_a_suspect_of_a_map_is_a_rectangle_in_degrees():
    pyproj = pytest.importorskip("pyproj")
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.offsets, header.scales = [870_000, 6_617_000, 0], [0.01] * 3
    header.add_crs(pyproj.CRS("EPSG:2154"))
    tile = laspy.LasData(header)
    east, north = np.divmod(np.arange(3600), 60)
    tile.X, tile.Y, tile.Z = 50 * east, 50 * north, 0 * east
    tile.classification = np.where((east // 10 == 2) & (north // 10 == 4), 6, 2)
    tile.write("tile.las")
    names = lidartools.labels("asprs")["classes"]
    np.save("tile.npy", np.tile(np.float32([name == "ground" for name in names]), (3600, 1)))
    run("audit", "tile.las", "--predictions", "tile.npy", "-o", "suspects.geojson")

    (feature,) = json.loads(Path("suspects.geojson").read_text())["features"]
    assert [feature["properties"][key] for key in ("label", "suggested")] == ["building", "ground"]
    back = pyproj.Transformer.from_crs("OGC:CRS84", "EPSG:2154", always_xy=True)
    corners = np.transpose(back.transform(*np.transpose(feature["geometry"]["coordinates"][0])))
    assert np.allclose(
        corners[[0, 2]] - header.offsets[:2], [[9.75, 19.75], [14.75, 24.75]], 0, 0.01
    )

    run("audit", "tile.las", "--evidence", "frames", "-o", "suspects.geojson")
    assert json.loads(Path("suspects.geojson").read_text())["features"] == []


def test_corrections_are_carried_to_other_frames(spoiled):
    write_rows(decided({3: {"class": "other-vehicle"}}))
    write_ids(Path("drive/sequences/08/labels/000004.label"), 0 * OBJECT)
    run(*ANNOTATE, "--propagate", "--keyframes", "3", "--frames", "4", "-o", "out.h5")
    labels = lidartools.open("out.h5")[0]["raw_label"]
    assert set(labels[OBJECT == 3]) - {0} == {20}
