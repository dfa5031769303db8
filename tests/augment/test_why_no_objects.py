"""What `augment --paste` says of classes that give no objects."""

from pathlib import Path

from support import error

import lidartools


def test_each_reason_holds_for_every_split():
    Path("small.yaml").write_text("height: 16\nwidth: 256\nfov_up: 3\nfov_down: -25\n")
    lidartools.simulate(frames=1, sensor="small.yaml").save("drives.h5")
    train, valid = (lidartools.open("drives.h5", split=split) for split in ("train", "valid"))
    building = train.classes.index("building") + 1
    assert (train[0]["label"] == building).sum() > 100 and building not in valid[0]["label"]
    asked = "road,building,parking,traffic-sign"
    said = error("augment", "drives.h5", "--paste", asked, "-o", "a.h5")
    for words in ("road (surfaces", "building (none seen well", "parking (no points)"):
        assert words in said
    assert "traffic-sign (under 25 points" in said
