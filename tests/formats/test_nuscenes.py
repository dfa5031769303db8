"""nuScenes' channels and panoptic files. The scores are those of nuscenes-devkit 1.2.0."""

import json
import shutil
from pathlib import Path

import pytest
from nuscenes_download import write_download
from support import error, result, run

import lidartools

PANOPTIC = {
    "pq": 0.4028823940554337,
    "sq": 0.649128019215489,
    "rq": 0.5416351103173859,
    "pq_dagger": 0.4497533658974912,
    "miou": 0.4729856865300814,
}


def panoptic_scores(truth):
    found = result("evaluate", truth, "model/panoptic", "--panoptic")
    return {name: (found | found["panoptic"])[name] for name in PANOPTIC}


def test_both_benchmarks_score_as_in_the_devkit_with_things_outside_every_box():
    write_download("nusc", "model")
    assert result("evaluate", "nusc", "model/lidarseg")["miou"] == pytest.approx(0.49944711087181)
    run("convert", "nusc", "-o", "nusc.h5")
    for truth in ("nusc", "nusc.h5"):
        assert panoptic_scores(truth) == pytest.approx(PANOPTIC, abs=1e-9)


def test_frames_without_the_panoptic_classes_ignore_things_of_no_object():
    write_download("nusc", "model")
    run("convert", "nusc", "--drop", "panoptic_raw_label", "-o", "less.h5")
    assert panoptic_scores("less.h5") == pytest.approx(PANOPTIC)


@pytest.mark.parametrize(
    "absent", [["lidarseg"], ["lidarseg", "v1.0-mini/lidarseg.json", "samples"]]
)
def test_a_download_with_panoptic_files_alone_is_labelled(absent):
    write_download("nusc", "model")
    for name in absent:
        shutil.move(f"nusc/{name}", Path(name).name)
    assert panoptic_scores("nusc") == pytest.approx(PANOPTIC, abs=1e-9)
    assert result("check", "nusc")["faults"] == []


def test_the_only_lidar_is_named_and_one_of_several_is_chosen():
    write_download("one", "model", channels=["LIDAR_CONCAT"])
    assert "LIDAR_CONCAT" in result("describe", "one")["sources"][0]["assumed"]
    write_download("two", "model", channels=["LIDAR_LEFT", "LIDAR_RIGHT"])
    for options in ([], ["--channel", "LIDAR_TOP"]):
        assert "--channel: LIDAR_LEFT, LIDAR_RIGHT" in error("info", "two", *options)
    assert set(lidartools.open("two", channel="LIDAR_RIGHT")[0]["ring"]) == {1}


def test_other_data_in_these_tables_has_its_own_classes():
    write_download("own", "model")
    rows = [{"token": str(i), "name": f"kind {i}", "index": i} for i in range(32)]
    Path("own/v1.0-mini/category.json").write_text(json.dumps(rows))
    assert result("describe", "own")["classes"] == [row["name"] for row in rows]


@pytest.mark.parametrize("content", ["[", "{}", "[3]", '[{"token": "a"}]', '[{"name": "a"}]'])
def test_a_damaged_table_is_named(content):
    write_download("nusc", "model")
    Path("nusc/v1.0-mini/scene.json").write_text(content)
    assert "scene.json" in error("info", "nusc")
