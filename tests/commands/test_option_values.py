"""An option is obeyed or refused, and a wrong value is told what to give."""

import pytest
from support import error, write_frame, write_predictions

import lidartools


def test_options_that_cannot_apply_are_refused(drives, predicted):
    write_frame("data", [10, 40])
    write_predictions("p", [10, 10])
    for *arguments, option, value in (
        ("describe", drives, "--label-field", "kind"),
        ("describe", drives, "--columns", "x,y,z"),
        ("describe", drives, "--from", "ply"),
        ("describe", drives, "--prediction-ids", "class"),
        ("evaluate", predicted, "--prediction-ids", "class"),
        ("evaluate", drives, predicted, "--prediction-ids", "class"),
        ("evaluate", "data", "p", "--prediction-field", "net"),
        ("unproject", predicted, "--truth", "-o", "x.h5", "--k", "3"),
    ):
        assert option in error(*arguments, option, value, status=2)


@pytest.mark.parametrize(
    "call",
    [
        lambda frames: lidartools.evaluate([frames]),
        lambda frames: lidartools.describe(3),
        lambda frames: lidartools.describe(frames, label_set=["road", "car"]),
        lambda frames: lidartools.describe(frames, label_set={1: "road"}),
        lambda frames: lidartools.describe(frames, threads="two"),
        lambda frames: lidartools.evaluate(frames, tag="forest"),
    ],
)
def test_wrong_python_values_say_what_to_give(call):
    with pytest.raises(lidartools.UsageError):
        call(lidartools.from_arrays(label=[1, 2], prediction=[1, 1]))


def test_tags_are_given_as_text_or_as_a_mapping():
    frames = lidartools.from_arrays(label=[1, 2], prediction=[1, 1])
    for tag in ("size=4", ["size=4"], {"size": 4}):
        assert lidartools.evaluate(frames, tag=tag)["tags"] == {"size": "4"}
