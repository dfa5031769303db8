"""LAS records are cut up and put together by us, and only the wanted layers of LAZ are decoded."""

import laspy
import lazrs
import numpy as np
import pytest
from support import error, run

import lidartools
from lidartools.formats.clouds import las_points


def write_noise(path, point_format, count):
    """Every bit of every record is random, but for floats, which stay finite."""
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    header.add_extra_dims(
        [laspy.ExtraBytesParams("echo", "u2"), laspy.ExtraBytesParams("n", "3i1")]
    )
    header.scales, header.offsets = np.full(3, 0.01), np.array([5e5, 6e6, 0])
    random, dtype = np.random.default_rng(point_format), header.point_format.dtype()
    records = random.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
    for name in dtype.names:
        if dtype[name].kind == "f":
            records[name] = random.random(count)
    cloud = laspy.LasData(header, laspy.PackedPointRecord(records, header.point_format))
    cloud.write(path)
    return laspy.read(path)


@pytest.mark.parametrize("point_format", [1, 3, 6, 8, 10])
def test_each_field_alone_reads_as_laspy_reads_them_all(tmp_path, point_format):
    whole = write_noise(tmp_path / "noise.laz", point_format, 500)
    for name in whole.point_format.dimension_names:
        name = name.lower() if name in "XYZ" else name
        (block,) = las_points.read_fields(tmp_path / "noise.laz", [name])
        assert np.array_equal(block[name], whole[name]), name


@pytest.mark.parametrize(("point_format", "ending"), [(3, "laz"), (8, "laz"), (6, "las")])
def test_records_and_header_survive_in_any_parts(tmp_path, monkeypatch, point_format, ending):
    source, copy = tmp_path / f"noise.{ending}", tmp_path / f"copy.{ending}"
    before = write_noise(source, point_format, 2500)
    monkeypatch.setattr(las_points, "BLOCK_POINTS", 1100)
    monkeypatch.setattr(las_points, "_CHUNK_POINTS", 300)
    monkeypatch.setattr(las_points, "_CACHED_POINTS", 256)
    lidartools.convert(source, output=copy, threads=2)
    after = laspy.read(copy)
    assert after.points.array.tobytes() == before.points.array.tobytes()
    for name in ("point_count", "mins", "maxs", "number_of_points_by_return"):
        assert np.array_equal(getattr(after.header, name), getattr(before.header, name)), name


def test_lazrs_gets_no_more_chunks_at_once_than_there_are_threads(tmp_path, monkeypatch):
    header = laspy.LasHeader(version="1.2", point_format=0)
    laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(230_000, header=header)).write(
        tmp_path / "flat.laz"
    )
    calls = []

    def watched(real, method):
        class Watched:
            def __init__(self, *arguments):
                self._real = real(*arguments)

            def __getattr__(self, name):
                if name != method:
                    return getattr(self._real, name)
                return lambda data: (calls.append(len(data) // 20), getattr(self._real, name)(data))

        return Watched

    for kind, method in (("Decompressor", "decompress_many"), ("Compressor", "compress_many")):
        name = f"ParLasZip{kind}"
        monkeypatch.setattr(lazrs, name, watched(getattr(lazrs, name), method))
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    lidartools.convert(tmp_path / "flat.laz", output=tmp_path / "copy.laz", threads=2)
    assert calls == [100_000, 100_000, 30_000] * 2


def test_a_point_size_that_the_compression_contradicts_is_an_error(tmp_path):
    path = tmp_path / "noise.laz"
    write_noise(path, 6, 10)
    run("info", path)
    data = bytearray(path.read_bytes())
    data[105] += 1
    path.write_bytes(data)
    assert "disagree on a point's size" in error("info", path)
