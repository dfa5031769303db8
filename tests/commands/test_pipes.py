"""What a pipe carries, and how: the same frames as a file, whoever reads it and however late."""

import ctypes
import errno
import fcntl
import io
import os
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import xxhash
from stream_parts import datasets_in, files_in, pieces_in
from support import BIN, environment, piped, result, run, shell, write_frame
from writers import write_text

import lidartools
from lidartools.core.content import BLOCK_POINTS
from lidartools.core.errors import DataError
from lidartools.kernels.packing import copy_xyz
from lidartools.ops.project_range import ProjectRange
from lidartools.store import contiguous, outlet
from lidartools.store.stream import write_stream

on_linux = pytest.mark.skipif(not hasattr(os, "splice"), reason="only Linux splices")


def stream_of(frames, ends=os.pipe):
    """The bytes that cross a real pipe, or what else `ends` makes."""
    reading, writing = ends()
    with ThreadPoolExecutor(1) as reader, os.fdopen(reading, "rb") as file:
        stream = reader.submit(file.read)
        try:
            write_stream(frames.source(), writing)
        finally:
            os.close(writing)
        return stream.result()


def through_pipe(frames):
    path = Path(f"stream-{len(list(Path().iterdir()))}")
    path.write_bytes(stream_of(frames))
    return path


def typed(value):
    if isinstance(value, dict):
        return {key: typed(inner) for key, inner in value.items()}
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


def assert_same_frames(stream, frames):
    frames.save("plain.h5")
    for found, expected in zip(lidartools.open(stream), lidartools.open("plain.h5"), strict=True):
        assert typed(found) == typed(expected)
    Path("plain.h5").unlink()


def version_of(stream):
    with h5py.File(io.BytesIO(files_in(stream)[0])) as header:
        return header.attrs["version"]


@pytest.fixture
def images(drives):
    return lidartools.project_range(drives, frames=":1")


def test_h5py_reads_every_part_by_the_documented_rules(images):
    stream = stream_of(images)
    header, *parts, trailer = files_in(stream)
    assert version_of(stream) == 3
    assert datasets_in(parts[0])["points/label"].dtype == np.uint8
    assert "range_image/xyz" not in datasets_in(parts[0])
    pieces = [piece for part in parts for piece in pieces_in(part)]
    for piece, frame in zip(pieces, images, strict=True):
        for name in ("xyz", "intensity", "label", "raw_label", "instance", "row", "column"):
            assert np.array_equal(piece[f"points/{name}"], frame[name])
        for name, channel in frame["range_image"].items():
            assert np.array_equal(piece[f"range_image/{name}"][0], channel)
    assert datasets_in(trailer)["totals/points"] == sum(len(frame["xyz"]) for frame in images)

    checksums = datasets_in(header)
    seed = int(checksums["checksums/header"][0] ^ checksums["checksums/frames/name"][0]) >> 1
    for number, part in enumerate([*parts, trailer]):
        seal = datasets_in(part)["seal"].tobytes()
        blank = part.replace(seal, seal[:16] + bytes(8))
        assert xxhash.xxh3_64_digest(blank, seed + number) == seal[16:]


@pytest.mark.parametrize("seed", range(5))
def test_parts_of_any_arrays_are_hdf5(seed):
    random = np.random.default_rng(seed)
    types = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", ">f4", "?"]
    arrays = {}
    for number, dtype in enumerate(types * 3):
        shape = random.choice([0, 1, 3, 3, 17, 17], random.integers(1, 4))
        group = random.choice(["", "points/", "höhe/"])
        values = random.integers(0, 100, shape).astype(dtype)
        arrays[f"{group}{'é' * random.integers(200)}{number}"] = values[::-1]
    file = np.concatenate(contiguous.lay_out(arrays))
    assert files_in(file.tobytes()) == [file.tobytes()]
    assert typed(datasets_in(file.tobytes())) == typed(arrays)
    assert typed(contiguous.datasets_in(file)) == typed(arrays)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(0, 4), (1, 3), (1001, 4), (1001, 5)])
def test_coordinates_are_cut_from_records(shape, dtype):
    scan = np.random.default_rng(0).normal(size=shape).astype(dtype)
    xyz = np.zeros((len(scan), 3), dtype)
    copy_xyz(scan, xyz)
    assert np.array_equal(xyz, scan[:, :3])


def test_whole_numbers_at_the_edge_of_each_type_come_back():
    edges = [(0, 255), (0, 256), (-1, 127), (-1, 128), (-129, 0), (0, 65535), (-1, 32768)]
    for frame in range(len(edges) + 1):
        write_frame("data", [10, 40], frame=frame)
    run("convert", "data", "-o", "edges.h5")
    with h5py.File("edges.h5", "a") as file:
        file["points/firing"] = np.array([*edges, (-(2**31), 2**31 - 1)], np.int32).reshape(-1)
    for selection in (":", *(f"{i}:{i + 1}" for i in range(len(edges)))):
        frames = lidartools.open("edges.h5", frames=selection)
        assert_same_frames(through_pipe(frames), frames)


def test_a_stream_that_nothing_shortens_keeps_version_1():
    write_frame("data", xyz=[1, 2, 3])
    assert version_of(stream_of(lidartools.open("data"))) == 1


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("open", {}),
        ("open", {"drop": "intensity"}),
        ("open", {"labels": "common"}),
        ("open", {"origin": (1, 2, 3)}),
        ("project_range", {"width": 64, "origin": (1, 2, 3)}),
        ("project_range", {"width": 64, "residuals": 1}),
        ("unproject", {"truth": True}),
        ("unproject", {"truth": True, "method": "nearest"}),
        ("voxelize", {}),
        ("voxelize", {"as_points": True}),
    ],
)
def test_a_stage_makes_the_same_of_a_shortened_stream_as_of_a_file(drives, command, options):
    images, stage = lidartools.project_range(drives, scenes="00*"), getattr(lidartools, command)
    images.save("images.h5")
    passed_on = through_pipe(stage(through_pipe(images), **options))
    assert_same_frames(passed_on, stage("images.h5", **options))


def test_a_stage_passes_an_image_on_without_restoring_it(images):
    stream = stream_of(lidartools.unproject(through_pipe(images), truth=True))
    assert "range_image/xyz" not in datasets_in(files_in(stream)[1])


def test_an_image_that_is_wanted_before_its_points_is_projected_once(images, monkeypatch):
    expected = [typed(frame) for frame in lidartools.unproject(through_pipe(images), truth=True)]
    started, start = [], ProjectRange.start
    monkeypatch.setattr(ProjectRange, "start", lambda *work: started.append(1) or start(*work))
    back = lidartools.unproject(images, truth=True)
    assert [typed(frame) for frame in back] == expected
    lidartools.evaluate(back)
    assert len(started) == 2 * len(expected)


def test_predictions_of_another_length_are_noticed_beside_a_kept_block():
    write_frame("data", [10, 40], predictions=[10, 40])
    write_frame("data", xyz=[1, 2, 3], predictions=[10, 40, 40], scene="01")
    images = lidartools.project_range(lidartools.open("data", predictions="data"))
    content = images.source().frames[1].open()
    content.layer("range_image")
    with pytest.raises(DataError, match="holds 3 labels"):
        list(content.blocks({"row", "prediction"}))


def test_an_image_without_its_points_is_sent_whole(images):
    shell(f"lidartools project-bev {through_pipe(images)} --drop-points | cat > stream")
    for found, frame in zip(lidartools.open("stream"), images, strict=True):
        assert typed(found["range_image"]) == typed(frame["range_image"])


def test_frames_whose_images_can_and_cannot_be_restored_share_a_stream():
    xyz = np.random.default_rng(0).normal(size=(BLOCK_POINTS + 1, 3))
    for frame, count in enumerate([50, 1, len(xyz), 50]):
        write_frame("data", xyz=xyz[:count], frame=frame)
    write_text("dark.txt", [1, 2, 3])
    run("convert", "dark.txt", "--columns", "x,y,z,-", "--origin", "0,0,0", "-o", "dark.h5")
    view = {"height": 8, "width": 32, "fov_up": 30, "fov_down": -30}
    images = lidartools.project_range("data", "dark.h5", labels="common", **view)
    assert_same_frames(through_pipe(images), images)


def test_a_stream_survives_tee_and_gzip(drives):
    line = (
        f"lidartools project-range {drives} --frames :1 | tee copy | gzip -1 | gunzip | "
        "lidartools unproject --truth | lidartools evaluate"
    )
    alone = lidartools.unproject(lidartools.project_range(drives, frames=":1"), truth=True)
    assert piped(line)["confusion"] == lidartools.evaluate(alone)["confusion"]
    assert result("info", "copy")["frames"] == 4


@on_linux
def test_a_reader_may_splice_every_page_onward_and_read_none_until_the_writer_is_gone(drives):
    """The stage sends pages that it read, and pages that it filled."""
    sent = through_pipe(lidartools.project_range(drives, width=4096))
    arguments = [BIN / "lidartools", "unproject", sent, "--truth"]
    stage = subprocess.Popen(arguments, stdout=subprocess.PIPE, env=environment())
    held = []
    while not held or os.splice(stage.stdout.fileno(), held[-1][1], 2**20):
        if not (held and select.select([], [held[-1][1]], [], 0)[1]):
            held.append(os.pipe())
            fcntl.fcntl(held[-1][1], fcntl.F_SETPIPE_SZ, 2**20)
    assert stage.wait() == 0
    with Path("late").open("wb") as late:
        for reading, writing in held:
            os.close(writing)
            with os.fdopen(reading, "rb") as file:
                late.write(file.read())
    assert Path("late").stat().st_size > 2**24
    assert_same_frames("late", lidartools.unproject(sent, truth=True))


@on_linux
@pytest.mark.parametrize("fault", [None, errno.EPERM, errno.EINTR])
def test_the_bytes_are_the_same_if_vmsplice_fails_midway(images, monkeypatch, fault):
    real, spliced = outlet._vmsplice, []

    def failing_once(*arguments):
        spliced.append(-1 if fault and len(spliced) == 1 else real(*arguments))
        ctypes.set_errno(fault or 0)
        return spliced[-1]

    monkeypatch.setattr(outlet, "_vmsplice", None)
    _, *written = files_in(stream_of(images))
    monkeypatch.setattr(outlet, "_vmsplice", failing_once)
    assert files_in(stream_of(images))[1:] == written
    after_header = sum(map(len, written))
    assert (sum(max(count, 0) for count in spliced) == after_header) == (fault != errno.EPERM)


def test_other_systems_and_sockets_get_the_stream_by_write(images, monkeypatch):
    by_socket = stream_of(images, lambda: [end.detach() for end in socket.socketpair()])
    monkeypatch.setattr(outlet, "_vmsplice", None)
    monkeypatch.delattr(fcntl, "F_SETPIPE_SZ", raising=False)
    stream = through_pipe(images)
    # Headers differ in the time at which HDF5 made them.
    assert files_in(stream.read_bytes())[1:] == files_in(by_socket)[1:]
    assert_same_frames(stream, images)
