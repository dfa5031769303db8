"""The page of questions, driven by the keyboard."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from support import run

import lidartools

AWKWARD = '=</script><img src=x>,"'
NAMES = ["lawn", "wall", AWKWARD]


@pytest.fixture
def garden():
    """A lawn with a wall along it, and two answers, so that there are suggestions."""
    along, across = np.divmod(np.arange(900), 30)
    lawn = np.column_stack([along, across, 0 * along])
    xyz = np.vstack([lawn, lawn[:, [0, 2, 1]] + [0, 31, 0]]) / 2
    classes = {name: {"ids": [number]} for number, name in enumerate(NAMES, 1)}
    Path("classes.yaml").write_text(json.dumps({"classes": classes}))
    lidartools.from_arrays(xyz, scene="<i>garden", label_set="classes.yaml").save("garden.h5")
    frame = lidartools.open("garden.h5")[0]["name"]
    lines = [
        f"<i>garden,{frame},{point},{','.join(map(str, xyz[point]))},,{name}\n"
        for point, name in ((465, "lawn"), (1365, "wall"))
    ]
    Path("first.csv").write_text("scene,frame,point,x,y,z,suggested,class\n" + "".join(lines))
    outputs = ["-o", "round2.html", "-o", "asked.csv"]
    run("ask", "garden.h5", "--count", 6, "--answers", "first.csv", *outputs)
    return rows_of("asked.csv")


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("[aria-busy=false]")
    return page.inner_text(".steps-position")


def saved(page, key):
    with page.expect_download() as download:
        page.keyboard.press(key)
    download.value.save_as(download.value.suggested_filename)
    return rows_of("round2.csv")


def test_from_the_first_question_to_labels(garden, open_page):
    page = open_page("round2.html")
    assert press(page) == "1 of 6"
    assert garden[0]["suggested"] in page.inner_text(".steps-accept")
    picture = imread(io.BytesIO(page.locator(".viewer-stage").first.screenshot()))[..., :3]
    height, width, _ = picture.shape
    assert np.allclose(picture[height // 2, width // 2] * 255, (255, 40, 200), atol=2)
    assert (np.ptp(picture, axis=2) > 0.2).mean() > 0.005, "no coloured points are drawn"

    assert press(page, "Enter", "l", "Backspace", "W", "Space") == "4 of 6"
    page.reload()
    assert press(page) == "4 of 6"
    assert "2 answered, 1 skipped" in page.inner_text(".steps-tally")
    so_far = [garden[0]["suggested"], "wall", "?"]
    assert [row["class"] for row in saved(page, "Control+s")] == [*so_far, "", "", ""]

    # Going back and accepting keeps an answer, and what is typed in the search answers nothing.
    assert press(page, "Backspace", "Backspace", "Enter", "End", "/", *"script") == "4 of 6"
    assert AWKWARD in page.inner_text(".steps-classes")
    assert press(page, "Enter") == "5 of 6"
    page.keyboard.down("l")
    page.keyboard.down("l")
    page.keyboard.up("l")
    assert press(page, "1", "3", "ArrowLeft", "+", "0") == "6 of 6"
    assert press(page, "w") == "End of 6"
    assert not page.locator("img, i").count()

    answers = [*so_far, f"'{AWKWARD}", "lawn", "wall"]
    rows = saved(page, "Enter")
    assert rows == [row | {"class": answer} for row, answer in zip(garden, answers, strict=True)]
    run("annotate", "garden.h5", "--answers", "round2.csv", "-o", "labelled.h5")
    labels = lidartools.open("labelled.h5")[0]["label"]
    for row in rows[:2] + rows[3:]:
        assert NAMES[labels[int(row["point"])] - 1] == row["class"].removeprefix("'")


def test_a_browser_that_keeps_nothing_says_so_and_still_saves(garden, open_page):
    page = open_page("round2.html", "Storage.prototype.setItem = () => { throw new Error() }")
    assert press(page, "w") == "2 of 6"
    assert "save them often" in page.inner_text(".steps-warning")
    assert saved(page, "Control+s")[0]["class"] == "wall"
