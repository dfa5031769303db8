"""LAS in and LAS out: only what was asked for changes."""

import struct
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.vlrlist import VLRList
from support import error, result, run, shell, write_frame
from writers import XYZ, write_las

import lidartools
from lidartools.core import content
from lidartools.formats.clouds import las_records
from lidartools.formats.export.choose import Export

COUNT = 40
US_FOOT = 1200 / 3937


def records(vlrs):
    kept = [vlr for vlr in vlrs or () if vlr.user_id != "copc"]
    return [(v.user_id, v.record_id, v.description, v.record_data_bytes()) for v in kept]


def assert_whole(source, copy):
    original, back = laspy.read(source), laspy.read(copy)
    assert original.points.array.dtype == back.points.array.dtype, source
    assert original.points.array.tobytes() == back.points.array.tobytes(), source
    for name in ("version", "file_source_id", "uuid", "system_identifier", "extra_vlr_bytes"):
        assert getattr(original.header, name) == getattr(back.header, name), (source, name)
    for name in ("scales", "offsets"):
        assert np.array_equal(getattr(original.header, name), getattr(back.header, name))
    assert original.header.global_encoding.value == back.header.global_encoding.value
    assert original.point_format.id == back.point_format.id
    assert records(original.vlrs) == records(back.vlrs), source
    assert records(original.evlrs) == records(back.evlrs), source


def write_full(path, point_format, seed=0):
    """Random bytes in every field, with extra fields of each kind and records before and after."""
    random = np.random.default_rng(seed)
    version = "1.4" if point_format > 5 else "1.3" if point_format > 3 else "1.2"
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.file_source_id, header.system_identifier = 77, "SCANNER 9"
    header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    extra = laspy.ExtraBytesParams
    header.add_extra_dims(
        [
            extra("echo width", "i2", "in ns", np.array([5.0]), np.array([0.1]), no_data=[-9]),
            extra("normal", "3i2", offsets=np.zeros(3), scales=np.array([1e-4, 1e-3, 1e-2])),
            extra("serial", "u8"),
            extra("confidence", "f4"),
            extra("blob", "7u1"),
        ]
    )
    header.vlrs.append(laspy.VLR("vendor", 7, "settings", random.bytes(60_000)))
    dtype = header.point_format.dtype()
    rows = np.frombuffer(random.bytes(COUNT * dtype.itemsize), dtype).copy()
    for axis in "XYZ":
        rows[axis] //= 2**16
    rows["echo width"][:3] = -9
    cloud = laspy.LasData(header, laspy.PackedPointRecord(rows, header.point_format))
    if point_format > 5:
        cloud.scanner_channel[:] = 1
        cloud.evlrs = VLRList([laspy.VLR("vendor", 8, "log", random.bytes(70_000))])
    cloud.write(path)


def test_every_real_file_comes_back_whole(data):
    paths = [path for path in sorted(data.rglob("*.la[sz]")) if "1.2r0" not in path.name]
    assert len(paths) > 15
    for path in paths:
        run("convert", path, "-o", "direct.laz")
        assert_whole(path, "direct.laz")
        if "4326" not in path.name:
            run("voxelize", path, "--size", 5, "-o", "voxels.h5")
            run("convert", "voxels.h5", "-o", "stored.las")
            assert_whole(path, "stored.las")


@pytest.mark.parametrize("point_format", range(11))
def test_every_point_format_comes_back_whole(point_format):
    write_full("tile.las", point_format, seed=point_format)
    run("convert", "tile.las", "-o", "tile.h5")
    for name in ("back.las", "back.laz"):
        run("convert", "tile.h5", "-o", name)
        assert_whole("tile.las", name)


def test_pipes_shards_and_merge_keep_each_tile_s_own_format():
    Path("tiles").mkdir()
    for name, point_format in (("a", 1), ("b", 8), ("c", 3)):
        write_full(f"tiles/{name}.las", point_format)
    shell(
        "for i in 0 1; do lidartools voxelize tiles --shard $i/2 | lidartools convert -o $i.h5; "
        "done; lidartools merge 0.h5 1.h5 | lidartools convert --to laz -o back"
    )
    for name in "abc":
        assert_whole(f"tiles/{name}.las", f"back/{name}.laz")


def test_scaled_fields_have_their_meaning_and_records_stay_out_of_results():
    write_full("tile.las", 6)
    frame, stored = lidartools.open("tile.las")[0], laspy.read("tile.las").points.array
    assert np.isnan(frame["echo width"][:3]).all()
    assert frame["echo width"][3:] == pytest.approx(stored["echo width"][3:] * 0.1 + 5)
    assert np.array_equal(frame["serial"], stored["serial"])
    assert frame["normal"].shape == (COUNT, 3)
    for name in ("info", "describe"):
        assert len(run(name, "tile.las", "--format", "json").stdout) < 50_000


def test_waveforms_are_where_the_header_says(data):
    def waveforms(path):
        start = laspy.read(path).header.start_of_waveform_data_packet_record
        return Path(path).read_bytes()[start + 60 :]

    run("convert", data / "clouds/simple1_3.las", "-o", "back.laz")
    assert waveforms("back.laz") == waveforms(data / "clouds/simple1_3.las") != b""


def test_a_record_too_large_to_travel_is_named(monkeypatch):
    monkeypatch.setattr(las_records, "_LARGEST", 65_000)
    write_full("tile.las", 6)
    assert "record vendor 8" in run("convert", "tile.las", "-o", "back.las").stderr


def test_bytes_that_no_record_describes_and_version_1_0_come_back():
    write_full("tile.las", 1)
    changed = bytearray(Path("tile.las").read_bytes().replace(b"LASF_Spec", b"elsewhere"))
    changed[25] = 0
    Path("tile.las").write_bytes(changed)
    run("convert", "tile.las", "-o", "back.las")
    assert_whole("tile.las", "back.las")


@pytest.mark.parametrize(
    "options",
    [
        ("--instance-field", "tree"),
        ("--instance-field", "point_source_id"),
        ("--prediction-field", "model"),
        ("--prediction-field", "classification"),
    ],
)
def test_a_field_that_is_read_as_ids_comes_back_as_it_was(options):
    write_las("tile.las", [2, 5, 6], tree=[0, -1, 4], model=[2, np.nan, 5])
    run("convert", "tile.las", *options, "-o", "tile.h5")
    run("convert", "tile.h5", "-o", "back.laz")
    assert_whole("tile.las", "back.laz")


def test_real_no_data_is_no_instance_and_comes_back(data):
    path = data / "maps/MixedConifer.laz"
    trees = np.asarray(laspy.read(path).treeID)
    frames = lidartools.open(path, instance_field="treeID")
    assert np.array_equal(frames[0]["instance"], np.where(trees > 1e300, 0, trees))
    frames.save("back.laz")
    assert_whole(path, "back.laz")


def test_a_chosen_label_field_leaves_the_classification_as_a_column():
    write_las("tile.las", [2, 5, 6], truth=[10, np.nan, 40])
    frames = lidartools.open("tile.las", label_field="truth", label_set="semantickitti")
    assert frames[0]["classification"].tolist() == [2, 5, 6]
    frames.save("back.las")
    assert (
        laspy.read("back.las").points.array.tobytes()
        == laspy.read("tile.las").points.array.tobytes()
    )
    assert lidartools.open("back.las")[0]["label"].tolist() == [1, 0, 9]


def test_new_predictions_leave_the_old_ones_in_their_field():
    write_las("tile.las", [2, 5, 6], prediction=[6, 6, 6])
    np.save("tile.npy", np.array([2, 5, 5]))
    run("convert", "tile.las", "--predictions", "tile.npy", "-o", "back.las")
    assert laspy.read("back.las").prediction.tolist() == [6, 6, 6]
    assert result("evaluate", "back.las")["accuracy"] == 2 / 3


@pytest.mark.parametrize(("before", "after"), [(0, 2), (1, 3), (6, 7), (8, 8)])
def test_colour_is_added_only_when_asked_for(before, after):
    write_full("tile.las", before)
    run("convert", "tile.las", "--color", "label", "-o", "back.las")
    original, back = laspy.read("tile.las"), laspy.read("back.las")
    assert (back.point_format.id, back.header.version) == (after, original.header.version)
    assert (back.red % 257 == 0).all()
    assert np.array_equal(back.return_number, original.return_number)


def test_a_class_past_31_late_in_a_frame_widens_the_point_format():
    cloud = laspy.LasData(laspy.LasHeader(version="1.2", point_format=1))
    cloud.header.add_crs(pyproj.CRS(2992))
    count = content.BLOCK_POINTS + 1
    cloud.xyz, cloud.scan_angle_rank = np.zeros((count, 3)), np.full(count, 30)
    cloud.write("tile.las")
    frames = lidartools.open("tile.las")
    frames.save("tile.h5")
    source = lidartools.open("tile.h5").source()
    points = source.frames[0].open().whole(source.frames[0].columns)
    points["raw_label"][-1] = points["label"][-1] = 70
    edited = replace(source.frames[0], open=lambda: content.InMemory(points))
    Export("las", folder=False).writer()(replace(source, frames=[edited]), Path("back.las"))
    back = laspy.read("back.las")
    assert (back.point_format.id, back.classification[-1], back.scan_angle[0]) == (6, 70, 5000)
    assert back.header.global_encoding.wkt
    assert back.header.parse_crs().to_epsg() == 2992


def test_dropping_a_field_changes_nothing_else():
    write_full("tile.las", 7)
    run("convert", "tile.las", "--drop", "serial,user_data", "-o", "back.las")
    original, back = laspy.read("tile.las"), laspy.read("back.las")
    assert not back.user_data.any()
    for name in set(original.points.array.dtype.names) - {"serial", "user_data"}:
        assert original.points.array[name].tobytes() == back.points.array[name].tobytes()
    assert "serial" not in back.points.array.dtype.names


def test_no_code_in_the_classification_is_false():
    write_las("tile.las", [2, 5, 6])
    run("convert", "tile.las", "--labels", "common", "-o", "common.laz")
    assert list(laspy.read("common.laz").classification) == [2, 5, 6]
    found = result("describe", "common.laz")["total"]["class_points"]
    assert [found[name] for name in ("ground", "vegetation", "building")] == [1, 1, 1]

    # A car, whose id is ASPRS's for rail; a building; and nothing.
    write_frame("drive", [10, 50, 0])
    run("convert", "drive", "-o", "scan.las")
    run("convert", "scan.las", "-o", "again.las")
    assert list(laspy.read("scan.las").classification) == [64, 6, 0]
    assert (
        laspy.read("again.las").points.array.tobytes()
        == laspy.read("scan.las").points.array.tobytes()
    )
    assert lidartools.open("again.las")[0]["raw_label"].tolist() == [10, 50, 0]


def write_with_keys(path, keys, doubles=()):
    header = laspy.LasHeader(version="1.2", point_format=1)
    rows = [(1, 1, 0, len(keys)), *((key, 0, 1, value) for key, value in keys.items())]
    rows = [(key, 34736, 1, 0) if key == 3077 else (key, *rest) for key, *rest in rows]
    header.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", np.array(rows, "<u2").tobytes()))
    header.vlrs.append(
        laspy.VLR("LASF_Projection", 34736, "", struct.pack(f"<{len(doubles)}d", *doubles))
    )
    header.offsets = XYZ[0].round()
    cloud = laspy.LasData(header)
    cloud.xyz = XYZ
    cloud.write(path)


@pytest.mark.parametrize(
    ("keys", "units"),
    [
        ({1024: 1, 2048: 4269, 3072: 32767}, (1, 1, 1)),
        ({1024: 1, 2048: 4269, 3072: 32767, 3076: 9002}, (0.3048,) * 3),
        ({1024: 1, 3072: 32767, 3076: 32767, 3077: 0}, (0.5,) * 3),
        ({1024: 1, 3072: 26912, 4096: 6360}, (1, 1, US_FOOT)),
        ({1024: 1, 3072: 2992, 4096: 5703}, (0.3048, 0.3048, 1)),
        ({1024: 1, 3072: 26912, 4096: 5703, 4099: 9003}, (1, 1, US_FOOT)),
    ],
)
def test_geotiff_keys_give_the_units_through_any_chain(keys, units):
    write_with_keys("tile.las", keys, [0.5])
    run("convert", "tile.las", "-o", "tile.ply")
    run("convert", "tile.ply", "-o", "back.las")
    for name in ("tile.las", "tile.ply", "back.las"):
        assert lidartools.open(name).source().frames[0].scene.units == pytest.approx(units)
    assert records(laspy.read("back.las").vlrs) == records(laspy.read("tile.las").vlrs)


def test_geographic_keys_are_still_degrees():
    write_with_keys("tile.las", {1024: 2, 2048: 4269})
    assert "degrees" in error("describe", "tile.las")


def test_keys_without_their_header_stay_in_a_format_that_heeds_them():
    write_with_keys("tile.las", {1024: 1, 3072: 32767, 3076: 9002, 0: 0})
    # As frames that release 0.1.0 stored have them.
    source = lidartools.open("tile.las").source()
    del source.frames[0].scene.extras["las_envelope"]
    Export("las", folder=False).writer()(source, Path("back.las"))
    back = laspy.read("back.las")
    assert (back.point_format.id, back.header.global_encoding.wkt) == (3, False)
    assert [key.id for key in back.vlrs[0].geo_keys] == [1024, 3072, 3076]


def test_a_vector_too_long_for_extra_bytes_is_named():
    np.savez("cloud.npz", xyz=XYZ, features=np.ones((3, 512), "f4"), short=np.ones((3, 5), "f4"))
    assert "features" in run("convert", "cloud.npz", "-o", "out.las").stderr
    assert lidartools.open("out.las")[0]["short"].shape == (3, 5)


def test_intensities_that_turn_fractional_late_are_not_rounded():
    intensity = np.append(np.zeros(content.BLOCK_POINTS, "f4"), np.float32(0.5))
    np.savez("cloud.npz", xyz=np.ones((len(intensity), 3), "f4"), intensity=intensity)
    assert "--intensity-scale" in error("convert", "cloud.npz", "-o", "out.las")
    run("convert", "cloud.npz", "--intensity-scale", 1, "-o", "out.las")
    assert lidartools.open("out.las")[0]["intensity"][-1] == 0.5
