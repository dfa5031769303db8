"""Results say what they rest on, have the shape that they declare, and replace no data."""

import copy
import csv
import io
import json
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from support import ROOT, error, piped, result, run, shell, write_frame, write_predictions

import lidartools
from lidartools.core.content import InMemory
from lidartools.core.shapes import misfit
from lidartools.ops.distance.spreads import spreads
from lidartools.render.kinds import kind_of

CAR, ROAD = 10, 40
V1 = ROOT / "tests/stored/v1"
TEXT_FORMS = ("table", "json", "csv", "md", "tex", "html")


class Changed:
    """Frames whose source has been through a function."""

    def __init__(self, frames, change):
        self.source, self.paths = lambda: change(frames.source()), frames.paths


def every_form(found):
    texts = {form: found.text(form) for form in TEXT_FORMS}
    if found["kind"] != "check":
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            found.save("figure.svg")
        texts["svg"] = Path("figure.svg").read_text()
    return texts


def test_scores_say_what_was_scored_and_left_out_in_every_form():
    for scene, frame in (("00", 0), ("00", 777), ("unpredicted", 0)):
        write_frame("data", [CAR, ROAD], scene=scene, frame=frame)
    write_predictions("guesses", [CAR, CAR])
    scores = lidartools.evaluate("data", "guesses", partial=True, label_set="semantickitti")
    for found in (scores, lidartools.compare(scores)):
        for form, text in every_form(found).items():
            assert all(word in text for word in ("unpredicted", "00/000777")), form
            assert "scored" in text.lower() and "guesses" in text, form

    rows = list(csv.DictReader(io.StringIO(scores.text("csv"))))
    assert [row["class"] for row in rows] == scores["classes"]
    assert list(rows[0])[:4] == ["by", "part", "class", "iou"]
    assert {row["scored"] for row in rows} == {scores["scored"]}
    assert (rows[0]["left_out"], rows[0]["missing"]) == ("unpredicted", "00/000777")


@pytest.mark.parametrize("command", ["describe", "evaluate", "info", "check", "distance"])
def test_files_that_were_passed_over_are_named_in_every_form(command):
    write_frame("data", [CAR, ROAD], predictions=[CAR, CAR])
    reason = "hollow.csv: it is empty"
    frames = Changed(lidartools.open("data"), lambda s: s.with_header(passed_over=(reason,)))
    found = getattr(lidartools, command)(frames)
    assert found["passed_over"] == [reason]
    for form, text in every_form(found).items():
        assert "hollow.csv" in text, form
    assert len({len(row) for row in csv.reader(io.StringIO(found.text("csv")))}) == 1


def test_withheld_points_are_counted_and_enter_no_statistic():
    random = np.random.default_rng(0)
    points = {
        "xyz": random.normal(0, 9, (60, 3)).astype(np.float32),
        "label": np.repeat([CAR, ROAD, 30], 20),
        "instance": np.repeat([1, 0, 2, 3], 15),
        "intensity": random.random(60, np.float32),
    }
    withheld = (np.arange(60) % 2 == 0) | (np.arange(60) >= 40)

    def flagged(source):
        (frame,) = source.frames
        block = {**frame.open().whole(frame.columns), "withheld": withheld.astype(np.uint8)}
        frame = replace(frame, columns=frozenset(block), open=lambda: InMemory(block))
        return replace(source, frames=[frame])

    options = {"label_set": "semantickitti", "sensor": "vlp16"}
    frames = Changed(lidartools.from_arrays(**points, **options), flagged)
    rest = lidartools.from_arrays(**{k: v[~withheld] for k, v in points.items()}, **options)
    found, expected = (lidartools.describe(f, pixels=True) for f in (frames, rest))
    assert found["total"] == {**expected["total"], "all_points": 60, "withheld_points": 40}
    for key in ("instances", "coverage", "class_weights", "channels"):
        assert found[key] == expected[key]
    assert "40 withheld points" in str(found)
    assert lidartools.info(frames)["withheld_points"] == 40


def test_long_names_that_differ_in_the_middle_are_shown_apart():
    for number in (17, 28, 39):
        write_frame(
            "data", [CAR] * number + [ROAD], scene=f"a_long_prefix_of_{number}_and_a_long_suffix"
        )
    texts = every_form(lidartools.distance("data"))
    matrix = texts["table"].partition("Scene distance")[2].partition("\n\n")[0]
    for number in (17, 28, 39):
        assert f"_{number}_" in matrix
        assert texts["svg"].count(f"_{number}_") >= 2


def test_info_lists_every_column_with_its_type():
    np.savez("a.npz", xyz=np.ones((2, 3), "f4"), label=[1, 2], age=np.ones(2, "u1"))
    found = result("info", "a.npz")
    assert found["columns"] == list(found["column_types"])
    assert (found["column_types"]["xyz"], found["column_types"]["age"]) == ("float32 [3]", "uint8")
    assert ["age", "uint8"] in [line.split() for line in run("info", "a.npz").stdout.splitlines()]


@pytest.fixture(scope="module")
def results(predicted, drives):
    by = "range,scene,frame,instance-size"
    scores = lidartools.evaluate(predicted, against=predicted, by=by, border=True, block_frames=1)
    runs = [
        {**scores, "tags": {"size": size, "seed": seed, "test": test}}
        for size in ("1", "2", "4")
        for seed in "01"
        for test in "ab"
    ]
    ids = {"label": [CAR], "prediction": [CAR], "instance": [1], "predicted_instance": [1]}
    return {
        "scores": scores,
        "panoptic": lidartools.evaluate(
            lidartools.from_arrays(**ids, label_set="semantickitti"), panoptic=True
        ),
        "description": lidartools.describe(drives, labels="common"),
        "distances": lidartools.distance(drives, labels="common"),
        "comparison": lidartools.compare(*map(lidartools.Result, runs)),
        "info": lidartools.info(predicted),
        "about": lidartools.info(scores),
        "check": lidartools.check(drives),
        "label sets": lidartools.labels(),
        "label set": lidartools.labels("semanticposs"),
    }


def test_each_result_has_the_shape_that_it_declares(results):
    for name, found in results.items():
        assert json.loads(found.text("json")) == dict(found), name
        assert misfit(dict(found), kind_of(dict(found)).shape) is None, name


def places(value, path=()):
    """The path of each key, and of the first member of each list or table by name."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    alike = len({type(value[key]) for key in keys}) == 1 and path
    for key in keys[:1] if alike else keys:
        yield (*path, key)
        if isinstance(value[key], dict | list):
            yield from places(value[key], (*path, key))


def edits(summary):
    for *path, last in places(summary):
        for change in ("delete", None, "text"):
            edited = holder = dict(summary)
            for key in path:
                holder[key] = holder = copy.copy(holder[key])
            if change == "delete":
                del holder[last]
            else:
                holder[last] = change
            yield (*path, last, change), edited


def test_an_edited_result_is_used_or_refused_by_name(results):
    further = {"scores": lidartools.compare, "description": lidartools.distance}
    crashes, refusals = [], 0
    for name, found in results.items():
        for edit, edited in islice(edits(dict(found)), 0, None, 13):
            Path("edited.json").write_text(json.dumps(edited))
            try:
                loaded = lidartools.load("edited.json")
                lidartools.info(loaded).text("md")
                loaded.text("md")
                loaded.text("csv")
                further.get(name, dict)(loaded)
            except lidartools.LidarError:
                refusals += 1
            except Exception as crash:
                crashes.append((name, edit, crash))
    assert not crashes
    assert refusals > 50
    Path("edited.json").write_text(json.dumps({**results["scores"], "frames": "many"}))
    assert (
        "edited.json is not a result as lidartools writes it: frames has the wrong type"
        in error("report", "edited.json", "-o", "report.html")
    )


def test_a_bug_of_ours_is_not_blamed_on_the_result(monkeypatch):
    monkeypatch.setattr("lidartools.ops.compare.summary.plain_tests", lambda results: {}["bug"])
    with pytest.raises(KeyError):
        lidartools.compare(V1 / "scores.h5")


def test_a_result_from_a_pipe_replaces_no_data(drives):
    shutil.copy(drives, "a.h5")
    Path("a.csv").write_text("x,y,z,label\n1,2,3,1\n4,5,6,2\n")
    for name in ("a.h5", "a.csv"):
        before = Path(name).read_bytes()
        line = f"lidartools describe {name} | lidartools distance -o {name}"
        assert "may be an input" in shell(line, status=2).stderr
        assert Path(name).read_bytes() == before
    assert "input" in shell("lidartools convert a.h5 | lidartools describe -o a.h5", 2).stderr


def test_a_result_of_a_saved_one_replaces_older_results_and_no_data():
    Path("tiles").mkdir()
    Path("tiles/b.csv").write_text("x,y,z,label\n1,2,3,1\n4,5,6,2\n")
    run("describe", "mine=tiles", "-o", "d.json")
    for command in ("distance", "info"):
        assert "Choose another" in error(command, "d.json", "-o", "tiles/b.csv", status=2)
    for _ in range(2):
        run("distance", "d.json", "-o", "b.csv", "-o", "b.h5")
    with pytest.raises(lidartools.UsageError, match="input"):
        lidartools.info(lidartools.describe("tiles")).save("tiles/b.csv")


@pytest.mark.parametrize("name", ["same.h5", "same.json", "same.csv", "same.md"])
def test_a_shard_does_not_replace_another_of_its_run(drives, name):
    for _ in range(2):
        run("describe", drives, "--shard", "0/2", "-o", name)
    before = Path(name).read_bytes()
    assert "same-1." in error("describe", drives, "--shard", "1/2", "-o", name, status=2)
    assert Path(name).read_bytes() == before
    run("describe", drives, "--shard", "1/3", "-o", name)


def test_closed_streams_give_no_traceback(drives):
    assert "standard output is closed" in shell("lidartools labels >&-", 1).stderr
    assert "standard output is closed" in shell(f"lidartools convert {drives} >&-", 1).stderr
    assert "standard input is empty" in shell("lidartools describe <&-", 2).stderr
    shell(f"lidartools sample {drives} -o a.h5 <&- >&- 2>&-")
    assert piped("lidartools check a.h5 2>&-")["frames"] == 20
    assert not shell("lidartools describe nothing 2>&-", 1).stdout


def test_many_classes_by_range_take_bounded_memory():
    classes = {f"c{number}": {"ids": [number]} for number in range(1, 2001)}
    Path("many.yaml").write_text(json.dumps({"classes": classes}))
    random, right = np.random.default_rng(0), 0
    for frame in range(100):
        truth = random.integers(1, 2001, 200)
        guess = np.where(random.random(200) < 0.5, truth, random.integers(1, 2001, 200))
        write_frame("data", truth, random.uniform(-40, 40, (200, 3)), guess, frame=frame)
        right += np.count_nonzero(truth == guess)
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    done = shell(
        f"python -c '{measure}' lidartools evaluate data --label-set many.yaml --by range "
        "--format csv -o scores.json"
    )
    assert int(done.stderr.split()[-1]) < 800_000
    assert float(next(csv.DictReader(io.StringIO(done.stdout)))["accuracy"]) == right / 20_000


def test_many_sources_of_one_scene_do_not_repeat_the_matrix():
    random = np.random.default_rng(0)
    Path("pair").mkdir()
    names = [f"{number}.npz" for number in range(40)]
    for name in [*names, "pair/a.npz", "pair/b.npz"]:
        np.savez(name, xyz=random.normal(0, 9, (30, 3)), label=random.integers(1, 4, 30))
    rows = result("distance", "pair", *names)["between_sources"]
    assert [row["distance"]["pairs"] for row in rows] == [1] + [2] * 40


@pytest.mark.parametrize("seed", range(5))
def test_spreads_are_those_of_each_group_alone(seed):
    random = np.random.default_rng(seed)
    values, groups = random.random(40), random.integers(0, 12, 40)
    values[::7] = np.nan
    for group, found in enumerate(spreads(values, groups, 13)):
        own = values[(groups == group) & np.isfinite(values)]
        if len(own):
            quantiles = np.quantile(own, [0, 0.25, 0.5, 0.75, 1])
            assert list(found.values()) == pytest.approx(
                [len(own), own.mean(), own.std(), *quantiles]
            )
        else:
            assert found is None
