from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import error, result, run, write_frame

from lidartools.core import document
from lidartools.core.errors import LidarError
from lidartools.core.label_files import load_label_set

BY_NAME = """
classes:
  flat: [ground]
  marking: [lane-marking]
  no: {from: [car, person], color: [1, 2, 3], dynamic: yes}
ignore: [building]
"""
DEVKIT = """
labels: {0: unlabeled, 10: car, 40: road, 60: lane-marking, 30: person, 70: tree, 50: house}
color_map: {0: [0, 0, 0], 10: [245, 150, 100], 40: [255, 0, 255]}
learning_map: {0: 0, 10: 1, 40: 2, 60: 2, 30: 0, 70: 0, 50: 0}
learning_map_inv: {0: 0, 1: 10, 2: 40}
learning_ignore: {0: True, 1: False, 2: False}
split: {train: [1], valid: [0]}
"""


@pytest.fixture
def data():
    write_frame("data", [10, 30, 40, 40, 60, 70, 50])
    return "data"


def test_a_map_by_name_takes_raw_names_classes_and_common_ones_and_says_what_it_drops(data):
    Path("mine.yaml").write_text(BY_NAME)
    assert result("describe", data, "--labels", "mine.yaml")["total"]["class_points"] == {
        "flat": 2,
        "marking": 1,
        "no": 2,
    }
    message = run("describe", data, "--labels", "mine.yaml").stderr
    assert "fence" in message
    assert "building" not in message


@pytest.mark.parametrize("option", ["--labels", "--label-set"])
def test_a_label_set_by_id(data, option):
    Path("mine.yaml").write_text(
        "classes:\n  a: [10, 30]\n  b: {ids: [40, 60]}\nignore: [70, 50]\n"
    )
    assert result("describe", data, option, "mine.yaml")["total"]["class_points"] == {
        "a": 2,
        "b": 3,
    }
    Path("mine.yaml").write_text("classes:\n  a: [10, 30]\n  b: {ids: [40, 60]}\n")
    assert "50 (1 point), 70 (1 point)" in error("describe", data, option, "mine.yaml")


def test_the_devkit_s_config_is_a_label_set_with_splits(data):
    Path("config.yaml").write_text(DEVKIT)
    found = result("describe", data, "--label-set", "config.yaml", "--split", "valid")
    assert found["total"]["class_points"] == {"car": 1, "road": 3}
    assert (found["colors"]["car"], found["dynamic_classes"]) == ("#6496f5", ["car"])


def test_one_dataset_s_ids_are_never_read_as_another_s(data):
    Path("cloud.csv").write_text("x,y,z,label\n1,2,3,1\n4,5,6,2\n")
    for source, labels in (("cloud.csv", "common"), (data, "semanticposs")):
        assert "no map" in error("describe", source, "--labels", labels)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("classes:\n  a: [1]\n  a: [2]\n", "'a' appears twice"),
        ("classes:\n  a: [1]\n  b: [1]\n", "id 1 already"),
        ("classes:\n  a: {ids: [1], colour: [1, 2, 3]}\n", "unknown key 'colour'"),
        ("classes:\n  a: {ids: [1.5]}\n", "not a whole number"),
        ("classes:\n\ta: [1]\n", "line 2"),
        ("", "'classes' is missing"),
    ],
)
def test_a_bad_label_set_names_its_fault(data, text, words):
    Path("bad.yaml").write_text(text)
    message = error("describe", data, "--labels", "bad.yaml")
    assert "bad.yaml" in message
    assert words in message


def test_labels_lists_them_all_and_shows_what_a_map_merges_and_drops():
    assert list(result("labels")["label_sets"]) == document.built_in("label_sets")
    common = result("labels", "semanticposs")["maps"]["common"]
    assert common["merges"]["traffic-sign/pole"] == ["traffic sign", "pole"]
    assert common["drops"] == ["trashcan", "cone/stone"]
    assert result("labels", "rellis3d")["maps"]["common"]["merges"]["building"] == ["building"]


@pytest.mark.parametrize("name", sorted(set(document.built_in("label_sets")) - {"common"}))
def test_every_label_set_maps_into_common(name):
    assert set(load_label_set(name).maps["common"].values()) <= set(load_label_set("common").names)


@settings(max_examples=600)
@given(
    st.sampled_from(
        [BY_NAME, DEVKIT, (document.DATA / "label_sets/semanticposs.yaml").read_text()]
    ),
    st.data(),
)
def test_a_mangled_label_set_loads_or_is_refused(text, data):
    content = text.encode()
    pieces = st.sampled_from(
        [
            b"",
            b"[",
            b"]",
            b"{}",
            b": ",
            b"-",
            b"\n",
            b"&a ",
            b"*a",
            b"? ",
            b"1e99",
            b"\xff",
            b"[[1]]",
            b"!!python/none ",
        ]
    )
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content = content[:at] + data.draw(pieces) + content[at + data.draw(st.integers(0, 12)) :]
    Path("mangled.yaml").write_bytes(content)
    try:
        label_set = load_label_set("mangled.yaml")
    except LidarError as refusal:
        assert "mangled.yaml" in str(refusal)
    else:
        assert len(set(label_set.names)) == len(label_set) >= max(label_set.ids.values(), default=0)
