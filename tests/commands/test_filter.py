"""`filter`, as a user meets it."""

import numpy as np
import pytest
from support import error, result, run, shell, write_frame

import lidartools

XYZ = [[1, 0, 0], [3, 4, 0], [0, 0, 0], [np.nan, 0, 0], [0, -10, 2], [30, 0, -1]]
IDS = [10, 40, 0, 40, 252, 48]


@pytest.fixture
def scan(tmp_path):
    write_frame(tmp_path / "scan", IDS, XYZ, [10, 48, 0, 40, 10, 48], intensity=np.arange(6) / 10)
    return tmp_path / "scan"


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("--range 0,5", [0, 1]),
        ("--range 5,inf", [1, 4, 5]),
        ("--box -1,3,-inf,4,0,2", [0, 1, 4]),
        ("--outside -2,2,-1,1,-1,1", [1, 4, 5]),
        ("--drop-invalid", [0, 1, 4, 5]),
        ("--where intensity>0.1", [2, 3, 4, 5]),
        ("--where intensity==0.3", [3]),
        ("--where label==car", [0, 4]),
        ("--where label==ignore", [2]),
        ("--where label!=prediction", [1]),
        ("--where raw_label>=48", [4, 5]),
        ("--where label!=car --where range>4 --box -9,9,-9,9,-9,9", [1]),
        ("--where z>100", []),
        (["--where", "label==car or label==road and not (x<2 or y<0)"], [0, 1, 3, 4]),
    ],
)
def test_it_keeps_what_passes_and_says_how_many(scan, options, rows):
    options = options.split() if isinstance(options, str) else options
    said = run("filter", scan, *options, "-o", "kept.h5").stderr
    (kept,), (whole,) = lidartools.open("kept.h5"), lidartools.open(scan)
    assert f"kept {len(rows)} of 6 points" in said
    for name in ("xyz", "intensity", "label", "raw_label", "prediction"):
        np.testing.assert_array_equal(kept[name], whole[name][rows])


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        (f"stamp>{2**63}", [1, 2]),
        (f"stamp=={2**63 + 1}", [1]),
        (f"stamp<={2**63 + 1}.5", [0, 1]),
        ("stamp>-1 and stamp<1e999999", [0, 1, 2]),
        ("stamp==0.5", []),
        ("normal[1]>2", [1, 2]),
        ("time<1 or flag==true", [0, 2]),
        ('"range">=2000', [1, 2]),
    ],
)
def test_any_column_is_compared_exactly(where, rows):
    fields = {
        "stamp": np.arange(3, dtype="u8") + np.uint64(2**63),
        "normal": np.arange(9.0).reshape(3, 3),
        "time": np.arange(3.0),
        "flag": np.array([False, False, True]),
        "range": np.array([1000, 2000, 3000]),
    }
    cloud = lidartools.from_arrays(np.eye(3), fields=fields)
    assert lidartools.filter(cloud, where=where)[0]["stamp"].tolist() == [2**63 + n for n in rows]
    with pytest.raises(lidartools.DataError, match="may not be in metres"):
        lidartools.filter(cloud, where="range<5")[0]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ([], 2, "say which points"),
        (["--range", "5,2"], 2, "lower bound"),
        (["--range", "nan,2"], 2, "lower bound"),
        (["--box", "1,2,3"], 2, "X0,X1"),
        (["--range", "1,2", "--range", "3,4"], 2, "twice"),
        (["--where", "print('x')"], 2, "expected one of"),
        (["--where", "x>1 && y>1"], 2, "expected `and`"),
        (["--where", "(" * 500], 2, "levels"),
        (["--where", "speed>1"], 1, "It has: x, y, z"),
        (["--where", "label==tree"], 1, "vegetation"),
        (["--where", "label==40"], 1, "raw_label==40"),
        (["--where", "xyz>1"], 1, "xyz[0]"),
        (["--where", "z>high"], 1, "with a number"),
    ],
)
def test_what_it_cannot_obey_is_refused(scan, tmp_path, options, status, words):
    assert words in error("filter", scan, *options, "-o", "kept.h5", status=status)
    assert not (tmp_path / "kept.h5").exists()


def test_no_layer_or_index_into_one_is_left(scan):
    shell(
        f"lidartools voxelize {scan} | lidartools sample --points 3 | "
        "lidartools filter --where 'voxel>0' -o kept.h5"
    )
    (kept,) = lidartools.open("kept.h5")
    assert kept.keys() == lidartools.open(scan)[0].keys()
    assert kept["raw_label"].tolist() == [40, 252, 48]


def test_a_long_frame_comes_out_in_whole_blocks():
    xyz = np.random.default_rng(0).random((2_500_000, 3), np.float32)
    kept = lidartools.filter(lidartools.from_arrays(xyz), where="x<0.5")
    blocks = [block["xyz"] for block in kept.source().frames[0].open().blocks({"xyz"})]
    assert len(blocks) == 2 and len(blocks[0]) == 2**20
    np.testing.assert_array_equal(np.concatenate(blocks), xyz[xyz[:, 0] < 0.5])


def test_only_shards_of_one_filter_merge(scan):
    write_frame(scan, IDS, XYZ, IDS, frame=1)
    for name, shard, limit in (("a", 0, 5), ("b", 1, 5), ("c", 1, 6)):
        run("filter", scan, "--range", f"0,{limit}", "--shard", f"{shard}/2", "-o", f"{name}.h5")
    run("merge", "a.h5", "b.h5", "-o", "whole.h5")
    assert result("info", "whole.h5")["points"] == 4
    assert "another run" in error("merge", "a.h5", "c.h5", "-o", "mixed.h5")


def test_workers_report_their_counts(scan):
    write_frame(scan, IDS, XYZ, IDS, frame=1)
    done = run("filter", scan, "--drop-invalid", "--scheduler", "local", "-j", 2, "-o", "kept.h5")
    assert "kept 8 of 12 points" in done.stderr


def test_a_las_stays_whole(data):
    laspy = pytest.importorskip("laspy")
    path = data / "clouds/870000_6618000.subset.postValidation.laz"
    said = run("filter", path, "--where", "classification==6", "-o", "kept.laz").stderr
    whole, kept = laspy.read(path), laspy.read("kept.laz")
    wanted = whole.points.array[whole.classification == 6]
    assert len(wanted) and kept.points.array.tobytes() == wanted.tobytes()
    assert f"kept {len(wanted):,} of {len(whole):,}" in said
    assert kept.header.maxs[2] == kept.z.max()
