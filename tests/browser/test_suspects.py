"""The page of suspects, driven by the keyboard, and the suspects in a report."""

import csv
import io
import json
from pathlib import Path

import numpy as np
from matplotlib.image import imread
from spoiled_drive import (
    CAR,
    MOVING_TRUCK,
    OBJECT,
    ROAD,
    SIDEWALK,
    TRUCK,
    car_at,
    label_files,
    write_drive,
)
from support import run

AWKWARD, AWKWARD_ID = '=</script><img src=x>,"', 20
SOURCE = ("drive", "--label-set", "classes.yaml")
CLASSES = {
    "car": [CAR],
    "<i>truck": [TRUCK, MOVING_TRUCK],
    AWKWARD: [AWKWARD_ID],
    "road": [ROAD],
    "sidewalk": [SIDEWALK],
}


def audit(*outputs):
    ids = write_drive(shuffled=6)
    classes = {name: {"ids": ids, "dynamic": ids[0] < ROAD} for name, ids in CLASSES.items()}
    Path("classes.yaml").write_text(json.dumps({"classes": classes}))
    run("audit", *SOURCE, "--evidence", "neighbours,frames", *outputs)
    return ids


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("[aria-busy=false]")
    return page.inner_text(".steps-position")


def test_a_correction_goes_from_the_page_to_the_labels(open_page):
    ids = audit("-o", "suspects.html", "-o", "suspects.csv")
    listed = rows_of("suspects.csv")
    page = open_page("suspects.html")
    assert press(page, "f") == "4 of 4"
    assert "The whole frame 08/000006" in page.inner_text(".suspects-about")
    assert press(page, "Space", "End") == "1 of 4"
    assert listed[0]["evidence"] in page.inner_text(".suspects-about")
    assert "car" in page.inner_text(".steps-accept")
    assert "<i>truck" in page.inner_text(".suspects-reject")
    picture = imread(io.BytesIO(page.locator("canvas").screenshot()))[..., :3]
    for pane in np.array_split(picture, 2, axis=1):
        assert (np.ptp(pane, axis=2) > 0.3).mean() > 0.002, "the suspect is not drawn brightly"

    assert press(page, "n", "Backspace", "Enter", "Enter", "Backspace", "n") == "3 of 4"
    page.reload()
    assert press(page) == "3 of 4"
    assert "1 accepted, 1 rejected, 1 skipped" in page.inner_text(".steps-tally")
    # Skipping keeps a decision, and the n of a search rejects nothing.
    assert press(page, "Backspace", "Space", "1", "2", "3", "0", "/", "n", "Escape") == "3 of 4"
    assert press(page, "/", *"script", "Enter", "End") == "End of 4"
    assert not page.locator("img, i").count()
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(download.value.suggested_filename)

    decisions = [("accept", ""), ("reject", ""), ("accept", f"'{AWKWARD}"), ("?", "")]
    assert rows_of("corrections.csv") == [
        row | {"decision": decision, "class": name}
        for row, (decision, name) in zip(listed, decisions, strict=True)
    ]
    run("annotate", *SOURCE, "--corrections", "corrections.csv", "-o", "out.h5")
    is_truck = np.isin(ids, CLASSES["<i>truck"])
    is_truck[6] = False
    ids[is_truck & (car_at(listed[0]) == OBJECT)] = CAR
    ids[is_truck & (car_at(listed[2]) == OBJECT)] = AWKWARD_ID
    assert (label_files("out.h5")[0] == ids).all()


def test_each_suspect_of_a_report_is_a_click_away(open_page):
    audit("-o", "audit.h5", "-o", "suspects.csv")
    run("report", "audit.h5", "-o", "report.html")
    page = open_page("report.html")
    openers, listed = page.locator("td .opener"), rows_of("suspects.csv")
    assert openers.count() == len(listed)
    openers.last.click()
    page.wait_for_selector("[aria-busy=false]")
    assert listed[-2]["evidence"] in page.inner_text(".viewer-caption")
