from support import command, piped, run


def test_the_forest_reaches_its_target_on_a_held_out_sequence(kitti):
    run("train", kitti, "--split", "train", "--labels", "common", "-o", "forest.h5")
    predict = command("predict", kitti, "--split", "valid", "--model", "forest.h5")
    scores = piped(f"{predict} | lidartools evaluate")
    assert scores["frames_seen_in_training"] == 0
    assert scores["miou"] >= 0.35 and scores["accuracy"] >= 0.89
