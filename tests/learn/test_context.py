"""Windows and tiles against what the whole data says that they hold."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from clouds import LABEL_SET, clouds
from hypothesis import given, settings
from hypothesis import strategies as st
from support import command, error, run, shell

import lidartools
from lidartools.core.columns import Column
from lidartools.core.content import InMemory, concatenate
from lidartools.core.errors import DataError, LidarError
from lidartools.core.frame import Frame
from lidartools.core.scene import Provenance, Scene
from lidartools.core.source import Header, Source
from lidartools.ops.context import Tiles, Window, neighbours_of, tiling_of
from lidartools.run.threads import loading
from lidartools.run.tiles import with_tiles
from lidartools.run.windows import with_windows

PROVENANCE = Provenance("test", "test", LABEL_SET, LABEL_SET.ids)
MARKED = frozenset({"mark"})


class Recording:
    """Frames whose column `mark` says which they are, and which note what is done to them."""

    def __init__(self, keys):
        self.keys, self.opened, self.read = keys, [], Counter()
        self.frames = [
            Frame(Scene(scene, PROVENANCE), str(number), MARKED | {"xyz"}, partial(self.open, i))
            for i, (scene, number) in enumerate(keys)
        ]

    def open(self, i):
        self.opened.append(i)
        content = InMemory({"xyz": np.ones((2, 3), np.float32), "mark": np.full(2, i)})
        blocks = content.blocks
        content.blocks = lambda columns: self.read.update([i]) or blocks(columns)
        return content

    def source(self, cuts=None):
        header = Header(LABEL_SET, columns={"mark": Column("mark", "int64")})
        if cuts is None:
            return Source(header, self.frames)
        ends = [0, *sorted(cuts), len(self.frames)]
        return Source.in_parts(Source(header, self.frames[a:b]) for a, b in pairwise(ends))


def windows_in(source, step=1):
    """For every `step`th frame, its mark and those of its neighbours."""
    found, count = {}, 0
    for part in source.parts():
        for frame in part.frames:
            if count % step == 0:
                content = frame.open()
                marks = {k: int(n.points()["mark"][0]) for k, n in neighbours_of(content).items()}
                found[int(content.whole(frame.columns)["mark"][0])] = marks
            count += 1
    return found


def expected_windows(keys, window, step=1):
    if not window.by_number:
        keys = [(scene, [s for s, _ in keys[:i]].count(scene)) for i, (scene, _) in enumerate(keys)]
    offsets = range(-window.before, window.after + 1)
    return {
        i: {k: keys.index((scene, number + k)) for k in offsets if (scene, number + k) in keys}
        for i, (scene, number) in list(enumerate(keys))[::step]
    }


drive_numbers = st.lists(st.sets(st.integers(0, 12), min_size=1), min_size=1, max_size=6)
windows = st.builds(Window, st.integers(0, 3), st.integers(0, 3), st.just(MARKED), st.booleans())


@given(drive_numbers, windows, st.integers(1, 4), st.none() | st.lists(st.integers(0, 30)))
def test_windows_from_files_and_from_pipes_cut_anywhere(numbers, window, step, cuts):
    keys = [(f"s{scene}", number) for scene, own in enumerate(numbers) for number in sorted(own)]
    recording = Recording(keys)
    found = windows_in(with_windows(recording.source(cuts), window), step)
    assert found == expected_windows(keys, window, step)
    assert set(recording.read.values()) == {1}
    if cuts is not None:
        assert recording.opened == list(range(len(keys)))


def test_a_pipe_is_read_no_further_than_the_window():
    recording = Recording([("a", number) for number in range(50)])
    for part in with_windows(recording.source(range(5, 50, 5)), Window(2, 1, MARKED)).parts():
        for frame in part.frames:
            frame.open()
            assert len(recording.opened) <= int(frame.name) + 2


def test_threads_share_one_reading_of_each_frame():
    recording = Recording([("a", number) for number in range(40)])
    with loading(with_windows(recording.source(), Window(3, 3)), 4, Counter()) as loaded:
        marks = [frame.open().whole(MARKED)["mark"][0] for frame in loaded.frames]
    assert marks == list(range(40)) and set(recording.read.values()) == {1}


def test_a_shuffled_part_is_served_and_a_late_frame_refused():
    keys, window = [("a", 2), ("b", 0), ("a", 0), ("b", 1), ("a", 1)], Window(2, 1, MARKED, True)
    assert windows_in(with_windows(Recording(keys).source([]), window)) == expected_windows(
        keys, window
    )
    with pytest.raises(DataError, match="a/0 does not come beside"):
        windows_in(with_windows(Recording(keys).source([2]), window))


def test_changing_a_frame_changes_no_neighbour():
    first, second = with_windows(Recording([("a", 0), ("a", 1)]).source(), Window(1)).frames
    first.open().whole({"xyz"})["xyz"][:] = 7
    assert (neighbours_of(second.open())[-1].points()["xyz"] == 1).all()


def residuals(frames):
    return {f"{f['scene']}/{f['name']}": f["range_image"]["residual"].tobytes() for f in frames}


def test_residuals_from_a_pipe_in_parts_need_no_temporary_file(drives):
    whole = lidartools.project_range(drives, residuals=2, width=256)
    assert whole[2]["range_image"]["residual"].any(axis=(1, 2)).all()
    for shard in range(3):
        run("convert", drives, "--shard", f"{shard}/3", "-o", f"{shard}.h5")
    project = "lidartools project-range --residuals 2 --width 256"
    # No file can be written by the stage, whose output is a pipe.
    shell(f"cat 0.h5 1.h5 2.h5 | (ulimit -f 0; {project}) | lidartools convert -o out.h5")
    assert residuals(lidartools.open("out.h5")) == residuals(whole)

    last = whole.keys[-1].split("/")[0]
    shell(f"cat 0.h5 1.h5 2.h5 | {project} --scenes {last} --frames 3: -o end.h5")
    shell(f"{command('convert', drives)} | {project} --frames 1::2 --shard 1/2 -o odd.h5")
    for name, count in (("end.h5", 2), ("odd.h5", 4)):
        found = residuals(lidartools.open(name))
        assert len(found) == count and found.items() <= residuals(whole).items()

    assert "merge the shards" in shell(f"cat 0.h5 2.h5 | {project} -o x.h5", status=1).stderr
    shell(f"lidartools merge 2.h5 0.h5 1.h5 | {project} -o merged.h5")
    assert residuals(lidartools.open("merged.h5")) == residuals(whole)


def test_the_advice_for_a_pipe_out_of_order_works(drives):
    run("convert", drives, "--frames", ":2", "-o", "early.h5")
    run("convert", drives, "--frames", "2:", "-o", "late.h5")
    project = "lidartools project-range --residuals 1 --width 64 -o out.h5"
    assert "save it first" in shell(f"cat late.h5 early.h5 | {project}", status=1).stderr
    expected = residuals(lidartools.project_range(drives, residuals=1, width=64))
    for line in (
        f"cat late.h5 early.h5 | lidartools convert -o saved.h5 && {project} saved.h5",
        f"cat early.h5 late.h5 | {project}",
    ):
        shell(line)
        assert residuals(lidartools.open("out.h5")) == expected


def test_shards_must_agree_on_the_number_of_residuals(drives):
    for shard in (0, 1):
        options = "--residuals", shard + 1, "--width", 64, "--shard", f"{shard}/2"
        run("project-range", drives, *options, "-o", f"{shard}.h5")
    assert "another run" in error("merge", "0.h5", "1.h5", "-o", "merged.h5")


def test_a_pipe_that_changes_its_sensor_is_refused_until_one_is_named(drives):
    run("convert", f"b={drives}", "--frames", 0, "--sensor", "hdl32e", "-o", "other.h5")
    line = f"cat {drives} other.h5 | lidartools project-range --width 64 -o out.h5"
    assert "--sensor" in shell(line, status=1).stderr
    shell(f"{line} --sensor vlp16")


def withholding(source, hide):
    """The frames with every other point withheld, or else made invalid."""

    def open_frame(frame):
        points = frame.open().whole(frame.columns)
        withheld = np.arange(len(points["xyz"])) % 2 == 0
        if hide:
            return InMemory({**points, "withheld": withheld.astype(np.uint8)})
        return InMemory({**points, "xyz": np.where(withheld[:, None], np.nan, points["xyz"])})

    added = {"withheld"} if hide else set()
    frames = [
        replace(f, columns=f.columns | added, open=partial(open_frame, f)) for f in source.frames
    ]
    return replace(source, frames=frames)


def test_withheld_points_stay_out_of_residuals_training_and_prediction(drives):
    plain = lidartools.open(drives, frames="0:2", split="valid").source()
    hidden, invalid = withholding(plain, True), withholding(plain, False)
    found = [residuals(lidartools.project_range(s, residuals=1)) for s in (hidden, invalid, plain)]
    assert found[0] == found[1] != found[2]
    small = {"trees": 3, "samples": 1000, "output": "m.h5"}
    models = [lidartools.train(source, **small).heading() for source in (plain, invalid, hidden)]
    assert models[0] != models[1] == models[2]
    first, second = (lidartools.predict(source, model="m.h5")[0] for source in (hidden, invalid))
    assert (first["prediction"] == second["prediction"]).all() and first["model"]["seen"]
    assert not first["prediction"][::2].any() and first["prediction"][1::2].all()


@settings(max_examples=40)
@given(clouds(maps=True), st.sampled_from([0, 0.5, 4]), st.sampled_from([60, 400]), st.booleans())
def test_tiles_own_each_valid_point_once_with_exact_halos(cloud, halo, points, in_feet):
    count = len(cloud["xyz"])
    cloud.points |= {"normal": np.arange(2 * count, dtype="f2").reshape(count, 2)}
    cloud.points |= {"withheld": (np.arange(count) % 9 == 0).astype(np.uint8)}
    source = cloud.source.with_scenes(lambda s: replace(s, units=(0.3048 if in_feet else 1.0,) * 3))
    scene = source.frames[0].scene
    valid = scene.valid(cloud["xyz"]) & (cloud["withheld"] == 0)
    plan = scene.in_metres(cloud["xyz"])[:, :2].astype(np.float64)
    asked = Tiles(halo, frozenset({"normal", "absent"}), points)
    tiling = tiling_of(with_tiles(source, asked, 2).frames[0].open())

    owned = np.zeros(count, int)
    for held, own, rows in tiling.map(lambda tile: tile.whole()):
        assert held.keys() == {"xyz", "normal"} and (np.diff(rows) > 0).all() and valid[rows].all()
        assert all(np.array_equal(values, cloud[name][rows]) for name, values in held.items())
        low, high = plan[rows[own]].min(axis=0) - halo, plan[rows[own]].max(axis=0) + halo
        assert set(np.flatnonzero(valid & ((low < plan) & (plan < high)).all(axis=1))) <= set(rows)
        owned[rows[own]] += 1
    assert (owned == valid).all()

    def own_rows(tile):
        _, own, rows = tile.whole()
        return ({"row": piece} for piece in np.array_split(rows[own], 3))

    blocks = list(tiling.columns(own_rows, lambda count: {"row": np.full(count, -1)}))
    assert [len(b["row"]) for b in blocks] == [len(b["xyz"]) for b in cloud.blocks({"xyz"})]
    assert (concatenate(blocks)["row"] == np.where(valid, np.arange(count), -1)).all()


def test_no_room_for_tiles_names_tmpdir(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "absent")
    (frame,) = with_tiles(Recording([("a", 0)]).source(), Tiles(1), 1).frames
    with pytest.raises(LidarError, match="TMPDIR"):
        tiling_of(frame.open())
    monkeypatch.setattr("tempfile.tempdir", ".")
    assert len(tiling_of(frame.open()).tiles) == 1
