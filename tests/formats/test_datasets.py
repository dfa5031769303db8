"""Each dataset as its download unpacks, written to its documented layout."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import error, result, run, write_ids
from writers import XYZ, made, table, write_las, write_ply, write_text

import lidartools


def described(source, *options):
    """The dataset, and each scene's split and the classes that it holds."""
    found = result("describe", source, *options)
    scenes = {
        name: (scene["split"], {c: n for c, n in scene["class_points"].items() if n})
        for name, scene in found["scenes"].items()
    }
    return found["sources"][0]["dataset"], scenes


def test_semantic3d():
    columns = [-2048, 0, 2047], *[[1, 2, 3]] * 3
    for name in ("station1_xyz_intensity_rgb", "sg27_station10_intensity_rgb"):
        write_text(f"s3d/{name}.txt", *columns, xyz=np.eye(3) * [1, 1, 40])
    scene = "neugasse_station1_xyz_intensity_rgb"
    labels = made(f"s3d/sem8_labels_training/{scene}.labels")
    labels.write_text("0\n5\n8\n")
    assert described("s3d") == (
        "semantic3d",
        {
            "sg27_station10_intensity_rgb": ("test", {}),
            scene: ("train", {"buildings": 1, "cars": 1}),
        },
    )
    assert result("describe", "s3d")["total"]["range"]["points"] == [1, 0, 1, 0, 0]

    made(f"model/{scene}.labels").write_text("1\n5\n5\n")
    for truth in ("s3d", labels.parent):
        assert result("evaluate", truth, "model")["miou"] == 0.5 / 8
    labels.write_text("0\n5\n")
    assert "holds 2 labels" in error("describe", "s3d")


def test_any_seven_columns_with_a_labels_file_are_semantic3d():
    write_text("scan.txt", *[[1, 2, 3]] * 4)
    Path("scan.labels").write_text("1\n2\n2\n")
    assert described("scan.txt", "--labels", "common") == (
        "semantic3d",
        {"scan": ("test", {"ground": 3})},
    )


@pytest.fixture
def nuscenes():
    turn = [0.5**0.5, 0, 0, 0.5**0.5]
    scans = [
        ("late", "s1", 2, "lidar", True),
        ("early", "s1", 1, "lidar", True),
        ("other", "s2", 3, "lidar", True),
    ]
    rows = [*scans, ("sweep", "s1", 0, "lidar", False), ("photo", "s1", 1, "camera", True)]
    tables = {
        "sensor": [{"token": "L", "channel": "LIDAR_TOP"}, {"token": "C", "channel": "CAM_FRONT"}],
        "calibrated_sensor": [
            {
                "token": name,
                "sensor_token": name[0].upper(),
                "translation": [1, 0, 2],
                "rotation": turn,
            }
            for name in ("lidar", "camera")
        ],
        "scene": [{"token": "s1", "name": "scene-0103"}, {"token": "s2", "name": "scene-0061"}],
        "sample": [{"token": scene, "scene_token": scene} for scene in ("s1", "s2")],
        "ego_pose": [{"token": "e", "translation": [100, 0, 0], "rotation": turn}],
        "sample_data": [
            {
                "token": token,
                "sample_token": sample,
                "timestamp": time * 10**6,
                "is_key_frame": key,
                "calibrated_sensor_token": sensor,
                "ego_pose_token": "e",
                "filename": f"samples/LIDAR_TOP/{token}.pcd.bin",
            }
            for token, sample, time, sensor, key in rows
        ],
        "lidarseg": [
            {"token": t, "sample_data_token": t, "filename": f"lidarseg/v1.0-mini/{t}_lidarseg.bin"}
            for t, *_ in scans
        ],
    }
    for name, content in tables.items():
        made(f"nusc/v1.0-mini/{name}.json").write_text(json.dumps(content))
    for token, *_ in scans:
        np.float32([[5, 0, 0, 200, 31], [0, 5, 0, 9, 0], [1, 1, 1, 0, 3]]).tofile(
            made(f"nusc/samples/LIDAR_TOP/{token}.pcd.bin")
        )
        np.uint8([17, 24, 31]).tofile(made(f"nusc/lidarseg/v1.0-mini/{token}_lidarseg.bin"))
        np.uint8([4, 4, 16]).tofile(made(f"model/lidarseg/mini_val/{token}_lidarseg.bin"))
    return "nusc"


def test_nuscenes(nuscenes):
    classes = {"car": 2, "driveable_surface": 2}
    assert described(nuscenes, "--split", "valid") == (
        "nuscenes",
        {"scene-0103": ("mini_val", classes)},
    )
    frame = lidartools.open(nuscenes, split="mini_val")[0]
    assert (frame["time"], frame["ring"].tolist()) == (1, [31, 0, 3])
    assert frame["pose"] @ [5, 0, 0, 1] == pytest.approx([95, 1, 2, 1])
    assert result("evaluate", nuscenes, "model")["miou"] == 0.25
    assert result("evaluate", nuscenes, "model", "--labels", "common")["iou"]["vehicle"] == 0.5


def test_a_nuscenes_submission(nuscenes):
    arguments = (
        "convert",
        nuscenes,
        "--predictions",
        "model",
        "--to",
        "nuscenes-submission",
        "-o",
        "out.zip",
    )
    assert "one split" in error(*arguments)
    run(*arguments, "--split", "valid")
    with zipfile.ZipFile("out.zip") as archive:
        assert archive.read("lidarseg/mini_val/early_lidarseg.bin") == bytes([4, 4, 16])
        assert json.loads(archive.read("mini_val/submission.json"))["meta"]["use_lidar"]
    Path("model/lidarseg/mini_val/late_lidarseg.bin").write_bytes(bytes([4, 4, 0]))
    assert "incomplete" in error(*arguments, "--split", "valid")


def test_rellis_splits_a_sequence_by_its_lists():
    for frame, ids in enumerate(([3, 12], [4, 12])):
        np.ones((2, 4), "f4").tofile(
            made(f"r/Rellis-3D/00000/os1_cloud_node_kitti_bin/00000{frame}.bin")
        )
        write_ids(
            Path(f"r/Rellis-3D/00000/os1_cloud_node_semantickitti_label_id/00000{frame}.label"), ids
        )
    for frame, split in enumerate(("train", "val")):
        Path(f"r/Rellis-3D/pt_{split}.lst").write_text(
            f"00000/os1_cloud_node_kitti_bin/00000{frame}.bin 00000/labels\n"
        )
    run("convert", "r", "-o", "r.h5")
    for source in ("r", "r.h5"):
        assert described(source, "--split", "valid") == (
            "rellis3d",
            {"00000": ("valid", {"tree": 1})},
        )
    assert described("r", "--labels", "common")[1]["00000"] == (
        None,
        {"vegetation": 1, "building": 2, "ground": 1},
    )


def test_kitti360_weighs_points_by_confidence():
    drive = "2013_05_28_drive_0000_sync"
    rows = table(
        semantic=[26, 26, 34], instance=[26001, 26000, 34000], confidence=np.float32([1, 0.5, 1])
    ).repeat(10)
    for kind in ("static", "dynamic"):
        write_ply(f"k/data_3d_semantics/train/{drive}/{kind}/0000000002_0000000385.ply", rows)
    assert described("k") == ("kitti360", {drive: ("train", {"building": 10, "car": 20})})
    assert result("describe", "k")["total"]["instances_per_frame"]["car"] == 1
    np.save(made("model/0000_0000000002_0000000385.npy"), np.uint8([26, 11, 11]).repeat(10))
    assert result("evaluate", "k", "model")["iou"]["car"] == 10 / 15
    assert result("evaluate", "k", "model", "--rule", "default")["iou"]["car"] == 0.5


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_kitti360_refuses_a_confidence_that_is_no_weight(bad):
    path = "k/data_3d_semantics/train/2013_05_28_drive_0000_sync/static/0000000002_0000000385.ply"
    np.save(made("model/0000_0000000002_0000000385.npy"), np.uint8([26, 11, 11]))
    confidence = np.float32([3, 1, bad])
    write_ply(path, table(semantic=[26, 26, 34], confidence=confidence))
    assert "non-finite confidence" in error("evaluate", "k", "model")
    write_ply(path, table(semantic=[26, 26, 0], confidence=confidence))
    assert result("evaluate", "k", "model")["iou"]["car"] == 3 / 4


@pytest.mark.parametrize(
    ("dataset", "path", "field", "scene", "split", "classes"),
    [
        (
            "paris-lille-3d",
            "training_10_classes/Lille2.ply",
            "class",
            "Lille2",
            "train",
            {"ground": 1, "car": 1},
        ),
        ("toronto3d", "L002.ply", "scalar_Label", "L002", "valid", {"road": 1, "fence": 1}),
        (
            "sensaturban",
            "ply/cambridge_block_7.ply",
            "class",
            "cambridge_block_7",
            "valid",
            {"ground": 1, "high vegetation": 1, "street furniture": 1},
        ),
        (
            "dales",
            "test/5080_54435_new.ply",
            "sem_class",
            "5080_54435",
            "test",
            {"ground": 1, "buildings": 1},
        ),
        (
            "scannet",
            "scans/scene0000_00/scene0000_00_vh_clean_2.labels.ply",
            "label",
            "scene0000_00",
            None,
            {"wall": 1, "door": 1},
        ),
    ],
)
def test_datasets_of_ply_files(dataset, path, field, scene, split, classes):
    write_ply(f"download/{path}", table(**{field: [0, 1, 8]}), faces="after")
    assert (
        described("download")
        == described(f"download/{path}")
        == (dataset, {scene: (split, classes)})
    )


def test_dales_in_las_is_not_read_as_asprs():
    write_las("dales/train/5080_54435.las", [1, 2, 2])
    assert described("dales")[1]["5080_54435"] == ("train", {"ground": 1, "vegetation": 2})
    assert described("dales", "--from", "las")[1]["train/5080_54435"] == (
        None,
        {"unclassified": 1, "ground": 2},
    )


def test_sensaturban_s_predictions_are_bytes():
    write_ply("s/birmingham_block_1.ply", table(**{"class": [0, 1, 1]}))
    made("model/birmingham_block_1.label").write_bytes(bytes([0, 1, 0]))
    assert result("evaluate", "s", "model")["iou"]["ground"] == 0.5


def test_scannet_s_instances_come_from_its_segments():
    write_ply("scans/s/s_vh_clean_2.labels.ply", table(label=[5, 5, 5]))
    write_ply("scans/s/s_vh_clean_2.ply", table())
    Path("scans/s/s_vh_clean_2.0.010000.segs.json").write_text('{"segIndices": [70, 9, 4]}')
    Path("scans/s/s.aggregation.json").write_text(
        '{"segGroups": [{"segments": [9]}, {"segments": [70]}]}'
    )
    (frame,) = lidartools.open("scans")
    assert frame["instance"].tolist() == [2, 1, 0]


def test_s3dis():
    for name in ("ceiling_1", "chair_1", "chair_2", "stairs_1"):
        write_text(f"s3dis/Area_5/office_1/Annotations/{name}.txt", *[[9, 9, 9]] * 3)
    write_text("s3dis/Area_5/office_1/office_1.txt", *[[9, 9, 9]] * 3)
    assert described("s3dis") == (
        "s3dis",
        {"Area_5/office_1": ("valid", {"ceiling": 3, "chair": 6, "clutter": 3})},
    )
    assert result("describe", "s3dis")["coverage"]["chair"]["objects"] == 2


def test_oakland():
    made("o/part2.xyz_label_conf").write_text(
        "# x y z\n#\n1 2 3 1200 2\n4 5 6 1004 2\n7 8 9 1000 2\n"
    )
    assert described("o") == ("oakland", {"part2": (None, {"scatter_misc": 1, "load_bearing": 1})})


def test_waymo_s_labels_read_an_export():
    np.savez("frame.npz", xyz=XYZ, label=[0, 1, 18], prediction=[1, 1, 1])
    assert result("evaluate", "frame.npz", "--label-set", "waymo")["miou"] == (0.5 + 0 + 20) / 22


def test_a_user_adds_a_dataset_in_yaml():
    write_ply("orchard/row_1.ply", table(kind=[1, 2, 2], label=[9, 9, 9]))
    write_ply("orchard/preview.ply", table())
    Path("orchard.yaml").write_text(
        "files: [row_*.ply]\nfields: {label: kind}\nsplits: {valid: [row_1]}\n"
        "label_set:\n  classes: {soil: [1], tree: [2]}\n  maps: {common: {vegetation: [tree]}}\n"
    )
    assert described("orchard", "--from", "orchard.yaml") == (
        "orchard",
        {"row_1": ("valid", {"soil": 1, "tree": 2})},
    )
    Path("orchard.yaml").rename("orchard/lidartools.yaml")
    assert described("orchard", "--labels", "common")[1] == {"row_1": ("valid", {"vegetation": 2})}
