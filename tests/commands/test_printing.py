"""The answer comes first, and tables and figures come out ready for a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import matplotlib
import pytest
from matplotlib.image import imread
from support import ROOT, error, run, shell, write_frame

import lidartools
from lidartools.render.figures.panel import curve_style
from lidartools.render.kinds import page_of
from lidartools.render.latex import as_latex
from lidartools.render.markup import as_markdown
from lidartools.render.table import Cell, Page, Section, Table
from lidartools.render.terminal import as_plain_text

STORED = sorted(
    path
    for path in (ROOT / "tests/stored").glob("v*/*.h5")
    if path.stem in ("description", "distances", "scores", "comparison", "geometry", "labels")
    or path.stem in ("info", "check")
)
CLASSES = [f"class-{letter * 6}" for letter in "abcdefghijklmnopqrs"]


def squeezed(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def scores(predicted):
    path = predicted.with_name("printed-scores.h5")
    lidartools.evaluate(predicted, by="range").save(path)
    return path


@pytest.mark.parametrize("command", ["describe", "distance", "evaluate"])
def test_the_real_sample_prints_in_50_lines_with_its_findings_first(data, kitti, command):
    sources = [kitti]
    if command == "evaluate":
        sources += [data / "predictions/squeezeseg", "--scenes", "08"]
    printed = run(command, *sources, "--format", "table", "-o", "saved.json").stdout
    assert len(printed.splitlines()) <= 50
    assert max(map(len, printed.splitlines())) <= 80
    page = page_of(dict(lidartools.load("saved.json")))
    opening = " - ".join([page.title, *page.answers])
    assert page.answers and squeezed(printed).startswith(squeezed(opening))
    assert printed.splitlines()[-1].startswith("--all adds")


def test_all_adds_the_remarks_the_other_tables_and_every_row():
    long = Table("Long", [("n", "text")], [[f"row{n}"] for n in range(70)], main=True)
    lesser = Table("Lesser", [("n", "text")], [["hidden"]])
    sections = [
        Section("First", ["An answer."], [long]),
        Section("Second", [], [lesser], remarks=["A remark."]),
    ]
    page = Page("Title", ["A note."], snippet="weights: [1]", sections=sections)
    brief, whole = as_plain_text(page), as_plain_text(page, whole=True)
    order = ["Title", "An answer.", "row39", "And 30 more", "A note.", "--all adds: second"]
    assert sorted(order, key=brief.index) == order
    for words in ("row69", "hidden", "A remark.", "weights: [1]"):
        assert words in whole and words in as_markdown(page) and words not in brief
    assert "--all" not in whole
    assert "row69" in as_latex(page) and "hidden" in as_latex(page)


def test_all_is_the_same_from_a_command_a_saved_result_and_python(predicted, scores):
    printed = run("evaluate", predicted, "--by", "range", "--all").stdout
    assert printed == run("report", scores, "--all").stdout
    assert printed == lidartools.load(scores).text(all=True)
    assert run("report", scores).stdout == str(lidartools.load(scores))
    assert len(str(lidartools.load(scores))) < len(printed)


def test_all_into_a_pipe_prints_a_description_s_tables(drives):
    assert "weights_" in shell(f"lidartools describe {drives} --frames 0 --all | cat").stdout


def test_options_that_would_do_nothing_are_refused(scores):
    assert "Leave it out" in error("report", scores, "--all", "--format", "json", status=2)
    assert "-o FILE.pdf" in error("describe", "absent", "--figure", "classes", status=2)
    assert "--title" in error("report", scores, "--title", "Mine", "-o", "a.md", status=2)
    assert "only in a page" in error("report", scores, scores, "-o", "a.md", status=2)
    run("report", scores, "-o", "a.json")
    assert "input" in error("report", "a.json", "-o", "a.json", status=2)


def paper_page():
    rows = [
        ["ours_1", *(Cell(0.5 + n / 100, best=True, spread=0.012) for n in range(19))],
        ["50% & co", Cell(0.25, interval=(0.2, 0.3)), None, *[0.25] * 17],
    ]
    columns = [("model", "text"), *((name, "percent") for name in CLASSES)]
    table = Table("IoU", columns, rows, "† Published.", marked=frozenset({1}), for_paper=True)
    return Page("Title", ["A note."], [table, Table("Other", [("n", "text")], [["x " * 3000]])])


def test_a_paper_s_table_keeps_its_marks_in_every_form():
    page = paper_page()
    terminal, markdown, latex = as_plain_text(page), as_markdown(page), as_latex(page)
    assert max(map(len, terminal.splitlines())) <= 80
    ours = " ".join(line for line in terminal.splitlines() if line.startswith("ours_1"))
    assert re.findall(r"(\d+)\.0\*±1\.2", ours) == [str(50 + n) for n in range(19)]
    assert "50% & co † 25.0 [20.0, 30.0] -" in squeezed(terminal)
    assert r"| ours\_1 | **50.0** ±1.2 |" in markdown
    assert latex.count(r"\textbf") == latex.count(r"\rotatebox{90}") == 19
    assert latex.count("\n\\midrule") == 2
    assert "Other" not in latex and "Other" in as_latex(page, whole=True)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("packages", ["", r"\usepackage{booktabs,graphicx}"])
def test_latex_compiles_and_with_its_packages_fits_the_page(scores, packages):
    Path("table.tex").write_text(as_latex(paper_page(), whole=True))
    run("report", scores, "-o", "scores.tex")
    Path("paper.tex").write_text(
        rf"\documentclass[twocolumn]{{article}}{packages}"
        r"\begin{document}\input{table}\input{scores}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout
    assert not packages or rb"Overfull \hbox" not in done.stdout


def test_one_figure_is_saved_at_a_column_s_width(predicted, scores):
    run("evaluate", predicted, "--figure", "iou", "-o", "direct.png", "-o", "direct.pdf")
    run("report", scores, "--figure", "iou", "-o", "saved.png")
    lidartools.load(scores).save("python.png", figure="iou")
    assert imread("direct.png").shape[1] == 3.4 * 300
    assert b"/MediaBox [ 0 0 244.8 " in Path("direct.pdf").read_bytes()
    assert len({Path(f"{name}.png").read_bytes() for name in ("direct", "saved", "python")}) == 1


def test_a_wrong_figure_lists_the_right_ones_and_loses_no_numbers(predicted):
    message = error("evaluate", predicted, "--figure", "x", "-o", "a.pdf", "-o", "a.h5", status=2)
    assert ", ".join(lidartools.load("a.h5").figures) in message
    assert not Path("a.pdf").exists()


def test_curves_differ_without_their_colours():
    styles = [curve_style(number) for number in range(40)]
    assert len({(style["linestyle"], style["marker"]) for style in styles}) == 40


def test_tiles_that_differ_in_the_middle_stay_distinct_in_each_figure():
    for number in (17, 28, 39):
        name = f"LHD_FXX_survey_2021_{number}_PTS_C_LAMB93_IGN69"
        write_frame("data", [10] * number + [40], predictions=[10] * (number + 1), scene=name)
    for found in (
        lidartools.info("data"),
        lidartools.distance("data"),
        lidartools.evaluate("data", by="scene"),
    ):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            found.save("sheet.svg")
        for text in (Path("sheet.svg").read_text(), found.text(all=True)):
            assert all(f"_{number}_" in text for number in (17, 28, 39))
            assert not re.search(r"LHD_FXX\w*…\w*IGN69", text)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_results_of_earlier_releases_print_and_have_named_figures(path):
    found = lidartools.load(path)
    page = page_of(dict(found))
    for text in (str(found), found.text(all=True)):
        assert squeezed(text).startswith(page.title)
    assert found.text("tex").count(r"\begin{tabular}") >= len(page.main_tables[:1])
    assert all(found.figures) and len(set(found.figures)) == len(found.figures)
