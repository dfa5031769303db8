"""Points that `--match nearest` finds no prediction for are misses, under every rule."""

import numpy as np
import pytest
from support import result, run, spread, write_frame

CAR = 10
NEAREST = ["--match", "nearest", "--tolerance", 0.1]


def write_both(predictions):
    """Ten points of one car, of which only the first have predicted points."""
    write_frame("truth", [CAR | 1 << 16] * 10)
    write_frame("model", xyz=spread(len(predictions)), predictions=predictions)
    run("convert", "model", "--label-set", "semantickitti", "-o", "model.h5")
    return ["evaluate", "truth", "model.h5", *NEAREST]


@pytest.mark.parametrize(("rule", "iou"), [("semantickitti", 5 / 10), ("bonnetal", 5 / 8)])
def test_they_are_missed_where_points_predicted_as_ignored_are_not(rule, iou):
    arguments = [*write_both([CAR] * 5 + [0] * 2), "--rule", rule]
    arguments += ["--by", "range,scene,frame,instance-size", "--range-edges", "0,100"]
    found = result(*arguments, "--against", "model.h5")
    assert found["unmatched"] == found["against"]["unmatched"] == 3
    for model in (found, found["against"] | found["against"]["other"]):
        parts = [model, model["by_range"][0], model["by_scene"]["00"], model["by_instance_size"][0]]
        assert [part["iou"]["car"] for part in parts] == [iou] * 4
        assert [part["accuracy"] for part in [*parts, *model["by_frame"]]] == [5 / 8] * 5
    assert "3 labelled points (30.00%) unmatched" in run(*arguments).stdout.splitlines()[3]


def test_a_rule_that_refuses_ignored_predictions_takes_them_and_so_do_voxels():
    arguments = [*write_both([CAR] * 7), "--rule", "nuscenes"]
    for more in ([], ["--voxels", 0.5]):
        found = result(*arguments, *more)
        assert (found["unmatched"], np.round(found["iou"]["car"], 6)) == (3, 0.7)
