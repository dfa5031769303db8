"""The 3D page, as people use it: by clicking and typing, and by what is then on the screen."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from support import run, write_frame

import lidartools
from lidartools.core.excerpt import Excerpt
from lidartools.render.viewer.packing import pack
from lidartools.render.viewer.page import whole_page

AWKWARD = "</script><img src=x>"
RED, GREEN, WRONG, RIGHT = (255, 0, 0), (0, 255, 0), (255, 64, 38), (173, 194, 214)
CORNER = np.array([770_500.001, 6_277_500.002, 20.003])


def square(side=40):
    """Level ground with a point every half metre, row by row from the south-west."""
    north, east = np.divmod(np.arange(side**2), side)
    return np.column_stack([east, north, 0 * east]) / 2


@pytest.fixture
def field():
    """Red in the north and green in the south. The prediction is wrong in the north-east."""
    xyz = square()
    label = np.where(xyz[:, 1] >= 10, 1, 2)
    classes = {AWKWARD: {"ids": [1], "color": RED}, "lawn": {"ids": [2], "color": GREEN}}
    Path("classes.yaml").write_text(json.dumps({"classes": classes}))
    first = np.where((label == 1) & (xyz[:, 0] < 10), 0.75, 0.125)
    return lidartools.from_arrays(
        xyz + CORNER,
        label=label,
        probability=np.column_stack([first, 1 - first]),
        fields={
            "<b>serial": 2**60 + np.arange(len(xyz)),
            "gps_time": 3e8 + np.arange(len(xyz)) / 1e4,
            "depth": np.where(label == 1, np.nan, xyz[:, 0]).astype(np.float32),
        },
        scene="<i>field",
        label_set="classes.yaml",
    )


@pytest.fixture
def viewing(open_page):
    def view(*sources, **options):
        lidartools.view(*sources, output="page.html", **options)
        return settled(open_page("page.html"))

    return view


def settled(page):
    page.wait_for_selector(".viewer[aria-busy=false]")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page


def pixels(page):
    address = settled(page).evaluate("document.querySelector('canvas').toDataURL()")
    return imread(io.BytesIO(base64.b64decode(address.split(",")[1])))[..., :3] * 255


def has(image, color):
    red, green, blue = (abs(image[..., i] - channel) < 30 for i, channel in enumerate(color))
    return red & green & blue


def where(page, color):
    """The x and y of each pixel of a colour, from the middle of the canvas, with y up."""
    image = pixels(page)
    rows, columns = np.nonzero(has(image, color))
    return np.column_stack([columns - image.shape[1] / 2, image.shape[0] / 2 - rows])


def middle(page):
    box = page.locator("canvas").bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag(page, right, down, button="left"):
    page.mouse.move(*middle(page))
    page.mouse.down(button=button)
    page.mouse.move(*(middle(page) + np.array([right, down])))
    page.mouse.up(button=button)


def cells(page, rows):
    script = "rows => rows.map(row => [...row.children].map(c => c.textContent).filter(Boolean))"
    return settled(page).locator(rows).evaluate_all(script)


def clicked(page, right=0, down=0):
    page.mouse.click(*(middle(page) + np.array([right, down])))
    return dict(cells(page, ".viewer-inspector .viewer-field"))


def test_the_camera_follows_the_mouse_and_the_keys(viewing, field):
    page = viewing(field)
    first = pixels(page)
    page.keyboard.press("t")
    red = where(page, RED)
    assert red[:, 1].min() > -5 and where(page, GREEN)[:, 1].max() < 5, "north is up"

    page.mouse.move(*middle(page))
    page.mouse.wheel(0, 200)
    smaller = where(page, RED)
    assert np.ptp(smaller[:, 0]) / np.ptp(red[:, 0]) == pytest.approx(np.exp(-0.4), abs=0.03)
    drag(page, 50, 20, "right")
    assert where(page, RED).mean(axis=0) - smaller.mean(axis=0) == pytest.approx([50, -20], abs=3)
    drag(page, 300, 0)
    assert where(page, RED)[:, 0].mean() < where(page, GREEN)[:, 0].mean() - 50, "a quarter turn"
    assert not page.locator(".viewer-inspector").count(), "a drag is no click"

    page.keyboard.press("r")
    assert np.array_equal(pixels(page), first)
    before = len(where(page, RED))
    page.keyboard.press("[")
    assert len(where(page, RED)) < 0.85 * before
    page.keyboard.press("?")
    assert "truth beside prediction" in page.inner_text(".viewer-help")


def test_colours_and_the_legend(viewing, field):
    page = viewing(field)
    page.keyboard.press("t")
    assert cells(page, ".viewer-row") == [[AWKWARD, "800"], ["lawn", "800"]]
    assert page.title() == "<i>field/0"
    assert not page.locator("img, b, i").count()

    page.get_by_label("Colour by").select_option("error")
    assert cells(page, ".viewer-row")[:2] == [["right", "1,200"], ["wrong", "400"]]
    assert (where(page, WRONG) > -5).all() and len(where(page, WRONG)) > 500
    page.get_by_role("button", name="lawn").click()
    assert where(page, RIGHT)[:, 1].min() > -5
    assert not clicked(page, 0, 100), "hidden points cannot be picked"
    page.get_by_role("button", name="show all").click()
    page.get_by_role("button", name="wrong").click(modifiers=["Shift"])
    assert not len(where(page, RIGHT)) and len(where(page, WRONG))

    page.get_by_label("Colour by").select_option("label")
    page.keyboard.press("b")
    assert cells(page, ".viewer-row") == [[AWKWARD, "800", "400"], ["lawn", "800", "1,200"]]
    drag(page, 0, -40)
    page.keyboard.press("-")
    page.keyboard.press("-")
    truth, prediction = np.split(pixels(page), 2, axis=1)
    red = [has(pane, RED).sum() for pane in (truth, prediction)]
    assert red[1] / red[0] == pytest.approx(0.5, abs=0.05)
    assert np.array_equal(truth[..., 2], prediction[..., 2]), "one camera"

    page.keyboard.press("b")
    page.get_by_label("Colour by").select_option("probability of lawn")
    assert cells(page, ".viewer-ticks") == [["0", "1"]]
    page.get_by_label("Colour by").select_option("depth")
    assert cells(page, ".viewer-ticks") == [["0", "19.5"]]
    assert where(page, (107, 107, 107))[:, 1].mean() > 20, "NaN is grey"
    page.keyboard.press("c")
    assert page.get_by_label("Colour by").input_value() == "gps_time"


def test_a_click_gives_a_points_values_to_the_last_digit(viewing, field):
    index = 25 * 40 + 7
    page = viewing(field, at=tuple(square()[index] + CORNER))
    assert clicked(page) == {
        "x": "770503.501",
        "y": "6277512.502",
        "z": "20.003",
        "label": AWKWARD,
        "prediction": AWKWARD,
        f"probability of {AWKWARD}": "0.750",
        "probability of lawn": "0.250",
        "raw_label": "1",
        "source_probability": "0.75, 0.25",
        "<b>serial": str(2**60 + index),
        "gps_time": repr(3e8 + index / 1e4),
        "depth": "NaN",
    }
    elsewhere = clicked(page, 120, 40)
    page.mouse.dblclick(*(middle(page) + np.array([120, 40])))
    assert clicked(settled(page)) == elsewhere


def test_millimetres_far_from_the_origin_are_drawn_apart(viewing):
    """In a GPU's floats these 1,600 points would be at one or two places."""
    page = viewing(lidartools.from_arrays(square() / 500 + CORNER))
    page.keyboard.press("t")
    corner = clicked(settled(page), -100, 100), clicked(page, 100, -100)
    for axis in "xy":
        assert 0.01 < float(corner[1][axis]) - float(corner[0][axis]) < 0.039
    drawn = (pixels(page) != pixels(page)[0, 0]).any(axis=2)
    assert drawn.sum() > 1600 * 20


def test_stepping_through_scans_keeps_the_camera_and_what_is_hidden(viewing):
    for frame, cars in enumerate([100, 300]):
        ids = np.where(np.arange(1600) < cars, 10, 40)
        write_frame("data", ids, square() - [10, 10, 1.7], frame=frame)
    write_frame("data", [40], [0, 0, 0], frame=2)
    page = viewing("data")
    page.get_by_role("button", name="car").click()
    page.keyboard.press("t")
    before = pixels(page)
    page.keyboard.press("ArrowRight")
    assert cells(page, ".viewer-row") == [["car", "300"], ["road", "1,300"]]
    assert page.get_by_label("Frame").input_value() == "00/000001"
    assert page.get_by_role("button", name="car").get_attribute("aria-pressed") == "false"
    half = before.shape[1] // 2
    assert np.array_equal(pixels(page)[:, :half], before[:, :half]) and before[:, :half].max() > 250
    page.get_by_role("button", name="Next").click()
    assert settled(page).inner_text(".viewer-status") == "0 points"
    page.keyboard.press("ArrowLeft")
    assert np.array_equal(pixels(page)[:, :half], before[:, :half])


def test_tiles_are_one_map_that_thins_and_keeps_the_detail_at_a_place(viewing):
    Path("tiles").mkdir()
    for number, name in enumerate(["a", "b", "c"]):
        rows = np.column_stack([square() + CORNER + [20 * number, 0, 0], np.full(1600, number + 1)])
        np.savetxt(
            f"tiles/{name}.csv", rows, "%.3f,%.3f,%.3f,%d", header="x,y,z,label", comments=""
        )
    page = viewing("tiles", at=tuple(CORNER + np.array([55, 10, 0])), max_points=1200)
    assert page.inner_text(".viewer-status") == "1,200 points, thinned from 4,800"
    assert "1,200 of 4,800 points" in page.inner_text(".viewer-notes")
    assert page.inner_text(".viewer-caption").endswith("in c/0.")
    assert clicked(page)["x"] == "770555.001"
    counts = dict(cells(page, ".viewer-row"))
    assert int(counts["3"].replace(",", "")) > 900
    page.get_by_label("Frame").select_option("b/0")
    assert cells(page, ".viewer-row") == [["2", counts["2"]]]
    assert page.inner_text(".viewer-status") == f"{counts['2']} points, thinned from 1,600"


def test_without_webgl_the_page_says_what_to_do(open_page):
    write_frame("data", [10, 40])
    run("view", "data", "-o", "page.html")
    page = open_page("page.html", before="HTMLCanvasElement.prototype.getContext = () => null")
    assert "needs WebGL 2" in settled(page).get_by_role("alert").inner_text()
    assert cells(page, ".viewer-row") == [["car", "1"], ["road", "1"]]


def test_another_page_can_mount_the_viewer_and_drive_it(open_page):
    Path("quiz.js").write_text("""
import { make, pageData } from "./dom.js";
import { Viewer } from "./viewer.js";
const panel = make("div.answers");
const keys = [{ keys: ["a", "r"], does: "accept, reject", run: (which) => {
  panel.append(["yes ", "no "][which]);
  viewer.step(1);
} }];
const viewer = new Viewer(document.body, pageData().records, { keys, panel, stepping: false });
document.addEventListener("keydown", (event) => viewer.press(event));
viewer.show(0);
""")
    xyz = square()
    points = {"xyz": xyz, "label": np.ones(1600, np.uint16)}
    excerpts = [
        Excerpt("s", "0", points, f"Near {x}?", (x, 10, 0), abs(xyz - [x, 10, 0]).max(axis=1) <= 1)
        for x in (5, 15)
    ]
    records = [pack(excerpt, [("red", RED)]) for excerpt in excerpts]
    Path("quiz.html").write_text(whole_page("Quiz", records, str(Path("quiz.js").resolve())))
    page = open_page("quiz.html")
    assert 0 < abs(where(page, RED)).max() < 60, "only the marked points are bright"
    page.keyboard.press("ArrowRight")
    assert settled(page).inner_text(".viewer-caption") == "Near 5?"
    page.keyboard.press("r")
    assert settled(page).inner_text(".viewer-caption") == "Near 15?"
    assert (page.inner_text(".answers"), clicked(page)["x"]) == ("no", "15.0")
    page.keyboard.press("m")
    assert abs(where(page, RED)).max() > 150


def test_a_slow_computer_draws_fewer_points_until_the_camera_rests(open_page):
    slow = """
        const gl = WebGL2RenderingContext.prototype, draw = gl.drawArrays;
        window.drawn = [];
        gl.drawArrays = function (mode, first, count) {
            if (mode === this.POINTS) drawn.push(count);
            draw.call(this, mode, first, count);
        };
        performance.now = () => 1000 * drawn.length;
        window.setTimeout = (later) => void (window.rest = later);
    """
    lidartools.view(lidartools.from_arrays(square(320)), output="page.html")
    page = settled(open_page("page.html", before=slow))
    assert clicked(page)
    page.keyboard.press("q")
    settled(page).evaluate("rest()")
    assert settled(page).evaluate("drawn") == [320**2, 320**2 // 2, 320**2]
