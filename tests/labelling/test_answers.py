"""Files of answers, as people and spreadsheets leave them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from support import error, run, write_frame

import lidartools
from lidartools.core.errors import DataError
from lidartools.sources.answers import read_answers

HEADINGS = "scene,frame,point,x,y,z,suggested,class"
XYZ = np.array([[1.2345, -2.5, 0.25], [10.4567, 3.125, -1.75], [20.5, 7.891, 2.0]])
CAR = "08,000012,1,10.4567,3.125,-1.75,road,car"


@pytest.fixture
def drive():
    write_frame("drive", [40] * 3, XYZ, scene="08", frame=12)
    write_frame("drive", [40] * 3, XYZ + 30, scene="09", frame=12)
    return "drive"


def write(name, *lines, headings=HEADINGS):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join([headings, *lines, ""]), "utf-8")
    return name


def read(frames, *paths):
    source = lidartools.open(frames).source()
    answers = read_answers(paths, source)
    for frame in source.frames:
        rows = answers.rows_of(frame)
        answers.verify(rows, frame.open().whole(["xyz"])["xyz"][answers.point[rows]])
    names = np.array(["?", *source.header.label_set.names])[answers.label]
    return list(zip(answers.scene, answers.frame, answers.point, names, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADINGS}\n{CAR}\n08,000012,0,1.2345,-2.5,0.25,road,\n",
        "\ufeffScene;Frame;Point;X;Y;Z;Suggested;Class\r\n8;12;1;10,46;3,13;-1,75;road; CAR \r\n",
        f'sep=,\n{HEADINGS}\n"8","12","1.0","10,4567","3,125","-1,75","road","Car"\n,,,,,,,\n',
        "Round 1\n\nclass\tnote\tscene\tframe\tpoint\tx\ty\tz\ncar\tred\t'08\t12\t1\t10\t3\t-2",
        f"{HEADINGS}\n{CAR}\n{HEADINGS}\n{CAR}\n",
    ],
)
def test_a_file_means_the_same_however_it_was_saved(drive, text):
    Path("a.csv").write_bytes(text.encode())
    assert read(drive, "a.csv") == [("08", "000012", 1, "car")]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("08,000012,0,1.2345,-2.5,0.25,,vegetaton", "no class 'vegetaton' (is it vegetation?)"),
        ("08,000012,0,1.2445,-2.5,0.25,,car", "is at (1.2345"),
        ("09,000012,0,1.2345,-2.5,0.25,,car", "is at (31.2345"),
        ("08,000012,3,1.2345,-2.5,0.25,,car", "no point 3 of 08/000012"),
        ("08,000012,-3,1.2345,-2.5,0.25,,car", "whole number from 0"),
        ("08,000013,0,1.2345,-2.5,0.25,,car", "no frame 08/000013"),
        ("08,000012,0,nan,-2.5,0.25,,car", "x is 'nan'"),
        ("08,000012,0,1,2345,-2,5,0,25,,car", "11 cells"),
        ("8;12;0;1.2345;-2.5;0.25;;car", "under 8 headings"),
        ("08,000012,1,1.2345,-2.5,0.25,,car", "other coordinates"),
        (f'08,000012,0,1.2345,-2.5,0.25,"road,\n{CAR}', "quotation mark"),
    ],
)
def test_a_faulty_answer_is_refused_by_its_line(drive, line, words):
    said = error("ask", drive, "--count", 1, "--answers", write("a.csv", CAR, line))
    assert "a.csv, line 3: " in said and words in said


def test_the_later_answer_wins_and_a_skip_takes_none_back(drive):
    for name, answer in [("2", "road"), ("10 (1)", "pole"), ("10", "fence"), ("11", "?")]:
        write(f"answers/round{name}.csv", CAR.replace("car", answer))
    Path("answers/round1.html").touch()
    assert read(drive, "answers") == [("08", "000012", 1, "pole")]
    assert read(drive, "answers", write("a.csv", CAR))[0][3] == "car"
    assert read(drive, "a.csv", "answers")[0][3] == "pole"
    Path("answers/round3.xlsx").touch()
    with pytest.raises(DataError, match=r"Save it as round3\.csv"):
        read(drive, "answers")


def test_names_that_a_spreadsheet_ruined_are_told_apart_by_their_points():
    write_frame("drive", [40] * 3, XYZ + 1, scene="08", frame=1532402928147847)
    write_frame("drive", [40] * 3, XYZ, scene="08", frame=1532402927647951)
    lines = ["8,1.5324E+15,0,2.23,-1.5,1.25,,car", "8,1532402927647950,2,20.5,7.891,2,,pole"]
    assert read("drive", write("a.csv", *lines)) == [
        ("08", "1532402927647951", 2, "pole"),
        ("08", "1532402928147847", 0, "car"),
    ]
    with pytest.raises(DataError, match=r"line 2: .* none has that point"):
        read("drive", write("a.csv", "8,1.5324E+15,0,5,5,5,,car"))


def test_awkward_names_stay_text_and_come_back():
    names = ['=cmd|"x", y', "Straße"]
    classes = {name: {"ids": [number]} for number, name in enumerate(names, 1)}
    Path("classes.yaml").write_text(json.dumps({"classes": classes}))
    xyz = np.array([770_500.0, 6_277_500.0, 20.0]) + XYZ
    frames = lidartools.from_arrays(xyz, label=[1, 2, 1], scene="@home", label_set="classes.yaml")
    frames.save("map.h5")
    run("ask", "map.h5", "--count", 3, "--truth", "-o", "a.csv")
    with Path("a.csv").open(encoding="utf-8", newline="") as file:
        headings, *rows = csv.reader(file)
    assert headings == HEADINGS.split(",")
    assert {(row[0], row[7]) for row in rows} == {("'@home", f"'{names[0]}"), ("'@home", "Straße")}
    assert [answer[3] for answer in read("map.h5", "a.csv")] == [names[0], names[1], names[0]]


def test_ask_says_what_it_did_with_answers_and_never_replaces_them(drive):
    other = "09,000012,0,31.2345,27.5,30.25,,car"
    write("a.csv", CAR, other, CAR.replace("car", "pole"))
    asking = ["ask", drive, "--count", 1, "--method", "random", "--scenes", "08"]
    said = run(*asking, "--answers", "a.csv", "-o", "new.csv").stderr
    assert "pole (a.csv, line 4) replaces car (a.csv, line 2)" in said
    assert "left out 1 answer about frames that are not selected" in said

    run(*asking, "-o", "new.csv")
    for encoding in ("utf-8", "utf-16"):
        kept = f"{HEADINGS}\n{CAR}\n".encode(encoding)
        Path("b.csv").write_bytes(kept)
        assert "holds answers" in error(*asking, "-o", "b.csv", status=2)
        assert Path("b.csv").read_bytes() == kept
