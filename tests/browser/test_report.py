"""The report, as its reader meets it."""

import io
import json
from pathlib import Path

import numpy as np
from matplotlib.image import imread
from support import ROOT, run, write_frame

import lidartools

NAMES = ["<b>", "</script>", "{{ 7 * 7 }}", "$a_b$", '"><i>']


def open_in_3d(page, button):
    """The caption of the view that a click opens."""
    button.click()
    page.wait_for_selector("dialog[open] .viewer[aria-busy=false]")
    return page.inner_text(".viewer-caption")


def red_pixels(page):
    """Wrong points are red. The right half of the view is coloured by error."""
    picture = imread(io.BytesIO(page.locator(".viewer canvas").screenshot()))
    red, green, blue = np.moveaxis(picture[:, picture.shape[1] // 2 :, :3], -1, 0)
    return np.count_nonzero((red > 0.6) & (green < 0.35) & (blue < 0.3))


def caption_of(region):
    return f"{region['points']:,} points of {region['truth']} predicted as {region['predicted']}"


def test_a_click_opens_squeezeseg_s_worst_region_in_3d(data, kitti, open_page):
    guesses = data / "predictions/squeezeseg"
    run("evaluate", kitti, guesses, "--scenes", "08", "--by", "region", "-o", "scores.h5")
    run("report", "scores.h5", "-o", "report.html")
    worst = max(lidartools.load("scores.h5")["by_region"], key=lambda region: region["points"])
    page = open_page("report.html")
    caption = open_in_3d(page, page.get_by_role("button", name="Regions in 3D"))
    assert caption_of(worst) in caption
    assert "sidewalk predicted as other-ground" in caption
    assert f"08/{worst['frame']}" in page.inner_text(".viewer-frames option:checked")
    assert red_pixels(page) > 1000


def test_each_row_opens_its_own_region_in_any_result_and_order(predicted, open_page):
    first, second = (lidartools.evaluate(predicted, scenes=s, by="region") for s in ("00*", "01*"))
    lidartools.report(("first", first), ("second", second), output="report.html")
    page = open_page("report.html")
    assert not page.locator("canvas").count()
    page.locator(".card").nth(1).get_by_role("link", name="The largest region").click()
    table = page.locator("#result-2 table:has([data-excerpt])")
    table.get_by_role("button", name="points").click()
    smallest = min(second["by_region"], key=lambda region: region["points"])
    assert caption_of(smallest) in open_in_3d(page, table.locator("[data-excerpt]").first)
    assert red_pixels(page) > 0
    page.keyboard.press("Escape")
    assert not page.is_visible("dialog")


def test_a_summary_comes_first_with_each_caveat_once_and_the_detail_folded(predicted, open_page):
    description, scores = lidartools.describe(predicted), lidartools.evaluate(predicted)
    lidartools.report(description, scores, output="report.html")
    page = open_page("report.html")
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.locator("#summary").bounding_box()["height"] < 800
    assert f"mIoU is {scores['miou']:.3f}" in page.inner_text("#summary")
    assert page.text_content("body").count("The data is synthetic") == 1

    page.get_by_role("link", name="mIoU is").first.click()
    section = page.locator("section:target")
    assert section.locator("img").first.is_visible() and section.locator("table").first.is_visible()
    tables = page.locator("table")
    assert page.locator("table:visible").count() < tables.count()
    page.click("#unfold")
    assert page.locator("table:visible").count() == tables.count()
    drawn = page.evaluate("[...document.images].filter((image) => image.naturalWidth).length")
    assert drawn == len(description.figures) + len(scores.figures)
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_what_two_results_both_say_is_in_the_summary_once():
    write_frame("data", [10, 40], predictions=[10, 10])
    runs = [
        (name, lidartools.evaluate("data", label_set="semantickitti", tag={"model": name}))
        for name in ("one", "two")
    ]
    lidartools.report(*runs, output="report.html")
    summary = Path("report.html").read_text().partition("</header>")[0]
    assert summary.count("the IoU says little") == summary.count("Scored:") == 1
    assert summary.count("by the semantickitti rule") == 2


def test_names_stay_text_and_tables_sort(open_page):
    classes = {name: {"ids": [number]} for number, name in enumerate(NAMES, 1)}
    Path("set.yaml").write_text(json.dumps({"classes": classes}))
    truth, guess = np.random.default_rng(0).integers(1, 6, (2, 90))
    write_frame("data", truth, predictions=guess, scene="<b>")
    run("evaluate", "data", "--label-set", "set.yaml", "--by", "region", "-o", "s.h5")
    run("report", "s.h5", "--title", "<i>mine</i>", "-o", "report.html")
    page = open_page("report.html")
    table = page.locator("table").first
    assert page.inner_text("h1") == "<i>mine</i>"
    assert table.locator("td:first-child").all_inner_texts() == NAMES
    columns = []
    for _ in range(3):
        columns.append(list(map(float, table.locator("td:nth-child(2)").all_inner_texts())))
        table.get_by_role("button", name="IoU").click()
    before, rising, falling = columns
    assert before != rising == sorted(before) == falling[::-1]
    caption = open_in_3d(page, page.locator("[data-excerpt]").first)
    assert any(name in caption for name in NAMES)
    assert not page.locator("b, i").count()


def test_many_results_of_the_first_release_make_a_report(open_page):
    kinds = ("scores", "comparison", "info", "check", "labels", "check", "check")
    run("report", *(ROOT / f"tests/stored/v1/{kind}.h5" for kind in kinds), "-o", "report.html")
    page = open_page("report.html")
    assert page.locator(".card").count() == page.locator(".chapter").count() == len(kinds)
    assert not page.locator("[data-excerpt]").count()
