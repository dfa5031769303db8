"""Functions and commands take the same options, with types, and obey or refuse each."""

import inspect
import os
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from support import ROOT, error, result, run, write_frame

import lidartools
from lidartools.cli import main
from lidartools.ops.evaluate.tally import Scoring

COMMANDS = [name for names in main.SECTIONS.values() for name in names]
#: Options that are arguments of `Result.text`, `Result.save` or `Frames.save` in Python.
OF_SAVING = {"format", "output", "to", "compress", "drop_points", "all", "figure"}


def function_of(name):
    return getattr(lidartools, name.replace("-", "_"))


def options_of(name):
    command = main.lidartools.get_command(click.Context(main.lidartools), name)
    flags = [max(p.opts, key=len) for p in command.params if isinstance(p, click.Option)]
    return {flag.removeprefix("--").replace("-", "_") for flag in flags}


@pytest.mark.parametrize("name", COMMANDS)
def test_keywords_are_the_command_s_options(name):
    parameters = inspect.signature(function_of(name)).parameters.values()
    keywords = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
    if name == "evaluate":
        # An older name for `tag`, which still works.
        keywords.remove("tags")
    as_options = {"from" if keyword == "format" else keyword for keyword in keywords}
    assert as_options == options_of(name) - (OF_SAVING - as_options)
    shown = pydoc.render_doc(function_of(name), renderer=pydoc.plaintext)
    assert all(f"{keyword}:" in shown for keyword in keywords)
    assert "**" not in shown


@pytest.mark.parametrize("name", COMMANDS)
def test_help_takes_its_defaults_from_the_code(name):
    assert "{" not in run(name, "--help").stdout
    text = (ROOT / "lidartools/cli" / f"{name.replace('-', '_')}.py").read_text()
    assert not re.search(r"\[default:[^\]]*\b\d|show_default", text)


def test_help_follows_a_default_that_changes(monkeypatch):
    monkeypatch.setattr(Scoring, "block_frames", 123)
    assert "[default: 123]" in run("evaluate", "--help").stdout
    assert "[default: 16384]" in run("sample", "--help").stdout


def test_the_list_of_commands_loads_nothing_heavy():
    program = (
        "import sys; from lidartools.cli import main; sys.argv[1:] = ['--help']; main.run(); "
        "assert not {'numpy', 'h5py', 'yaml', 'lidartools.api'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_mypy_accepts_the_documented_calls_and_rejects_mistakes(tmp_path):
    pytest.importorskip("mypy")
    page = (ROOT / "docs/python.md").read_text()
    documented = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    mistakes = [
        'lidartools.evaluate("a", "b", panoptc=True)',
        "lidartools.descrbe",
        'lidartools.describe("a", size="large")',
        'lidartools.describe("a", label_set=["car"])',
        'lidartools.evaluate("a").summary["mioo"]',
        'lidartools.describe("a").summary["total"]["frames"].upper()',
    ]
    Path("user.py").write_text(documented + "\n".join(mistakes))
    # On PYTHONPATH a package counts as installed, so it needs its py.typed.
    Path("site").mkdir()
    Path("site/lidartools").symlink_to(ROOT / "lidartools")
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--config-file=", "user.py"],
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    lines = {int(n) for n in re.findall(r"^user.py:(\d+): error", done.stdout, re.MULTILINE)}
    first = documented.count("\n") + 1
    assert lines == set(range(first, first + len(mistakes))), done.stdout


@pytest.mark.parametrize(
    ("name", "keywords", "advice"),
    [
        ("describe", {"size": "large"}, "as size a number"),
        ("describe", {"range_edges": "0,10"}, "a list (each a number)"),
        ("evaluate", {"panoptic": "no"}, "True or False"),
        ("evaluate", {"by": 3}, "a string or a list"),
        ("evaluate", {"panoptc": True}, "Did you mean panoptic?"),
        ("evaluate", {"match": "row"}, "'position' or 'nearest' or 'order'"),
        ("describe", {"label_set": ["car"]}, "label"),
        ("sample", {"points": 1.5}, "a whole number"),
        ("view", {"output": 3}, "a string or a Path"),
        ("view", {}, "output"),
        ("labels", {"into": ["car"]}, "a string or a Path"),
        ("split", {"group": {"urban": 5}}, "a dict"),
        ("compare", {"metric": None}, "a string"),
    ],
)
def test_a_wrong_type_is_told_what_to_give(name, keywords, advice):
    with pytest.raises(lidartools.UsageError, match=re.escape(advice)):
        function_of(name)("data", **keywords)


def test_results_and_paths_in_the_wrong_place_are_told_so(drives):
    found = lidartools.info(drives)
    with pytest.raises(lidartools.UsageError, match="its own argument"):
        found.save(["a.json"])
    with pytest.raises(lidartools.UsageError, match="a string or a Path"):
        lidartools.open(drives).save(3)
    with pytest.raises(lidartools.UsageError, match="was given a result"):
        lidartools.describe(found)


def test_a_description_in_other_classes_is_made_again(drives):
    run("describe", drives, "-o", "d.h5")
    assert "describe --labels common" in error("distance", "d.h5", "--labels", "common")
    run("describe", drives, "--labels", "common", "-o", "d.h5")
    run("distance", "d.h5", "--labels", "common")


def test_numpy_values_and_lists_do_as_well_as_python_s(predicted):
    found = lidartools.evaluate(
        predicted, by=["range"], range_edges=np.array([0, 5]), ci=np.True_, seed=np.int64(1)
    )
    found.save("scores.h5")
    assert [part["from"] for part in found["by_range"]] == [0, 5]
    cells = np.array([8, 8, 4])
    lidartools.voxelize(predicted, frames=0, grid="polar", cells=cells).save("voxels.h5")


def test_groups_are_given_as_on_the_command_line_or_as_a_dict(drives):
    groups = {"a": ["00*", "01*"], "b": "02*,03*"}
    as_dict = lidartools.split(drives, group=groups, mix={"both": ["a", "b"]})
    assert as_dict == lidartools.split(drives, group=["a=00*,01*", "b=02*,03*"], mix="both=a,b")
    assert "both-train" in as_dict


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("evaluate {} --range-edges 0,10,20,30,40,50", "--by range"),
        ("evaluate {} --size-edges 0,9", "--by instance-size"),
        ("evaluate {} --block-frames 2", "--ci"),
        ("evaluate {} --seed 0", "--ci"),
        ("view {0} --predictions {0} -o a.png --color height", "--color error"),
        ("split {} -o lists --gap 0", "--within"),
    ],
)
def test_an_option_that_needs_another_names_it(predicted, line, remedy):
    assert remedy in error(*line.format(predicted).split(), status=2)
    run(*line.format(predicted).split(), *remedy.split())


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("distance {}/description.h5", "--label-field class"),
        ("distance {}/description.h5", "--origin 0,0,0"),
        ("distance {}/description.h5", "--scheduler local"),
        ("info {}/scores.h5", "--scenes 00"),
        ("info {}/scores.h5", "--from las"),
        ("check {}/scores.h5", "--shard 0/2"),
        ("merge {0}/description-0.h5 {0}/description-1.h5", "--compress"),
        ("labels", "--into common"),
        ("split {}/frames.h5 -o lists --test-scenes 00*", "--test 0.5"),
        ("split {}/frames.h5 -o lists --repeats 0", "--sizes 0.5"),
        ("split {}/frames.h5 -o lists --repeats 0 --test-scenes 00*", "--seed 1"),
        ("voxelize {}/frames.h5 --as-points -o thin.h5", "--drop-points"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(line, option):
    arguments = line.format(ROOT / "tests/stored/v1").split()
    assert option.split()[0] in error(*arguments, *option.split(), status=2)
    run(*arguments)


def test_range_edges_on_a_map_need_an_origin():
    Path("map.csv").write_text("x,y,z,label\n1,2,3,1\n40,5,6,2\n")
    assert "--origin" in error("describe", "map.csv", "--range-edges", "0,9", status=2)
    found = result("describe", "map.csv", "--range-edges", "0,9", "--origin", "0,0,1")
    assert found["total"]["range"]["points"] == [1, 1]


def test_view_draws_the_predictions_that_it_is_given():
    write_frame("data", [10, 40], predictions=[40, 40])
    run("view", "data", "--predictions", "data", "-o", "a.svg")
    assert "by prediction" in Path("a.svg").read_text()
