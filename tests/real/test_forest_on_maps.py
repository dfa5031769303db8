from support import result, run


def test_the_forest_learns_an_airborne_map_from_its_neighbours(data):
    """With a fifth of the default trees and samples, for speed."""
    tiles = sorted((data / "maps/adjacent").iterdir())
    run("train", *tiles[:4], "--labels", "asprs", "--trees", 20, "--samples", 20_000, "-o", "m.h5")
    run("predict", *tiles[4:], "--model", "m.h5", "-o", "p.h5")
    scores = result("evaluate", "p.h5")
    assert scores["frames_seen_in_training"] == 0
    assert scores["miou"] >= 0.57 and scores["accuracy"] >= 0.9
