import itertools
from pathlib import Path

import numpy as np
import pytest
from support import IDENTITY, error, result, run, write_frame

import lidartools
from lidartools.ops.select import shortlist
from lidartools.ops.select.cover import cover
from lidartools.ops.select.space import Space

CAR, ROAD, BUILDING = 10, 40, 50


def read(name):
    return [line for line in Path(name).read_text().splitlines() if not line.startswith("#")]


def scenes(keys):
    return {key.rpartition("/")[0] for key in keys}


def test_whole_scenes_and_nested_subsets(drives):
    run("split", drives, "-o", "lists")
    train, test = read("lists/train.txt"), read("lists/test.txt")
    assert (len(train), len(test)) == (15, 5) and not scenes(train) & scenes(test)
    subsets = [read(f"lists/train-size{s}-seed0.txt") for s in (0.125, 0.25, 0.5, 0.75, 1)]
    assert list(map(len, subsets)) == [2, 4, 8, 11, 15]
    assert all(set(small) < set(large) for small, large in itertools.pairwise(subsets))
    assert len({tuple(read(f"lists/train-size0.5-seed{s}.txt")) for s in range(3)}) > 1
    assert result("info", drives, "--frames-from", "lists/test.txt")["frames"] == 5
    assert lidartools.split(drives)["test"] == test
    assert len({lidartools.split(drives, seed=seed)["test"][0] for seed in range(6)}) > 1


def test_groups_and_their_mix(drives):
    groups = "--group", "town=*urban,*campus", "--group", "open=*rural,*highway"
    run("split", drives, *groups, "--test-scenes", "02*,03*", "--equal", "-o", "lists")
    assert scenes(read("lists/town-train.txt")) == {"00-urban"}
    assert scenes(read("lists/mix-test.txt")) == {"02-campus", "03-highway"}
    mix = read("lists/mix-train.txt")
    assert len(mix) == 5 and scenes(mix) == {"00-urban", "01-rural"}


def test_the_gap_holds_where_a_drive_comes_back():
    along = [0, 10, 20, 30, 40, 50, 60, 70, 45, 25, 5, 0]
    for frame in range(len(along)):
        folder = write_frame("data", [CAR], frame=frame)
    arguments = "split", "data", "--within", "--gap", 15, "-o", "lists"
    assert "no pose" in error(*arguments)
    (folder / "calib.txt").write_text(f"Tr: {IDENTITY}\n")
    (folder / "poses.txt").write_text("".join(f"1 0 0 {x} 0 1 0 0 0 0 1 0\n" for x in along))
    run(*arguments)
    train, test = ([along[int(k[3:])] for k in read(f"lists/{n}.txt")] for n in ("train", "test"))
    assert test in (along[:3], along[-3:])
    assert train == [40, 50, 60, 70, 45]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--scenes", "00*"), 1, "--within"),
        (("--group", "a=*", "--group", "b=00*"), 2, "two groups"),
        (("--group", "../a=*"), 2, "letters"),
        (("--group", "a=nowhere"), 1, "nowhere"),
        (("--sizes", "50"), 2, "shares"),
    ],
)
def test_split_refuses(drives, arguments, status, words):
    assert words in error("split", drives, *arguments, "-o", "lists", status=status)
    assert not Path("lists").exists()


def test_split_replaces_only_its_own_lists(drives):
    run("split", drives, "-o", "lists")
    run("split", drives, "--repeats", 0, "-o", "lists")
    assert sorted(path.name for path in Path("lists").iterdir()) == ["test.txt", "train.txt"]
    Path("lists/notes.txt").write_text("mine")
    assert "notes.txt" in error("split", drives, "-o", "lists", status=2)


@pytest.mark.parametrize("by", ["labels", "predictions", "geometry"])
def test_select_takes_one_frame_of_each_kind(by):
    kinds = [0, 0, 0, 0, 1, 1, 1, 2]
    for frame, kind in enumerate(kinds):
        ids = [(ROAD, CAR, BUILDING)[kind]] * 8
        xyz = [(1 + i // 3**kind, 1, i % 3**kind * (by == "geometry")) for i in range(8)]
        given = {"labels": {"ids": ids}, "predictions": {"predictions": ids}}.get(by, {})
        write_frame("data", xyz=xyz, frame=frame, **given)
    done = run("select", "data", "--count", 3)
    assert f"by {by}" in done.stderr
    assert sorted(kinds[int(key[3:])] for key in done.stdout.split()) == [0, 1, 2]
    Path("old.txt").write_text("00/000001\n00/000005\n")
    assert lidartools.select("data", count=1, given="old.txt") == ["00/000007"]
    with pytest.raises(lidartools.DataError, match="6 frames"):
        lidartools.select("data", count=7, given="old.txt")


def test_the_lazy_search_chooses_as_the_plain_one_does():
    shares = np.random.default_rng(0).dirichlet(np.ones(5), 80)
    points = (shares - shares.mean(axis=0)) / shares.std(axis=0)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    chosen = []
    for _ in range(8):
        costs = [distances[[*chosen, row]].min(axis=0).sum() for row in range(80)]
        chosen.append(int(np.argmin(np.round(costs, 6))))
    assert [choice.row for choice in cover(Space.of(shares), 8, [])] == chosen


def many_frames():
    """Six kinds of street, and two frames that are like nothing else."""
    random = np.random.default_rng(0)
    kinds = random.dirichlet(np.ones(6), 6)
    shares = np.array([random.dirichlet(60 * kind + 0.1) for kind in np.repeat(kinds, 200, axis=0)])
    shares = np.column_stack([shares, np.zeros((len(shares), 2))])
    shares[700, 6] = shares[30, 7] = 0.2
    return shares


@pytest.mark.parametrize("given", [[], list(range(100, 400))])
def test_a_shortlist_covers_nearly_as_well_as_all_the_frames(given, monkeypatch):
    space = Space.of(many_frames())
    distances = np.linalg.norm(space.points[:, None] - space.points, axis=2)

    def left(choices):
        return distances[[*given, *(choice.row for choice in choices)]].min(axis=0).sum()

    exact = cover(space, 30, given)
    monkeypatch.setattr(shortlist, "_LENGTH", 240)
    quick = cover(space, 30, given)
    rows = {choice.row for choice in quick}
    assert quick != exact and len(rows) == 30 and {30, 700} <= rows and not rows & set(given)
    assert left(quick) < 1.05 * left(exact)
    assert quick[-1].gain == pytest.approx(1 - left(quick) / left(quick[:-1]), abs=1e-6)


def test_a_shortlist_has_every_holder_of_a_rare_class_and_copes_with_copies(monkeypatch):
    monkeypatch.setattr(shortlist, "_LENGTH", 32)
    shares = np.tile([[0.5, 0.5], [0.1, 0.9]], (200, 1))
    favoured = np.zeros((400, 1))
    favoured[[7, 311], 0] = 1, 4
    rows = [choice.row for choice in cover(Space.of(shares), 8, [], favoured)]
    assert rows[:2] == [311, 7] and rows[2] % 2 == 0 and len(set(rows)) == 8


def test_favoured_classes_take_turns_and_each_choice_has_a_reason():
    bicycle, person = 11, 30
    rare = {1: [bicycle], 2: [bicycle] * 3, 5: [person]}
    for frame in range(8):
        write_frame("data", [ROAD] * (9 + frame) + [CAR] * 20 + rare.get(frame, []), frame=frame)
    chosen = lidartools.select("data", count=4, favour="bicycle,person")
    assert chosen[1] == "00/000005" and {chosen[0], chosen[2]} == {"00/000001", "00/000002"}
    assert lidartools.select("data", count=4, favour=f"{bicycle},{person}") == chosen
    run("select", "data", "--count", 4, "--favour", "bicycle,person", "--why", "-o", "why.txt")
    assert read("why.txt") == chosen
    assert result("info", "data", "--frames-from", "why.txt")["frames"] == 4
    reasons = lidartools.select("data", count=4, favour=["bicycle", "person"], why=True)
    assert list(reasons) == chosen and "favoured" not in reasons[chosen[3]]
    assert reasons["00/000005"].startswith("favoured for 1 point of person; stands for 1 of 8")
    assert "rich in person (2.9%, against 0.36% on average)" in reasons["00/000005"]
    assert "The classes" in error("select", "data", "--count", 1, "--favour", "cow", status=2)
    assert "holds truck" in error("select", "data", "--count", 1, "--favour", "truck")


def test_a_sliver_is_not_chosen_for_its_odd_shares():
    for frame in range(4):
        write_frame("data", [ROAD] * (100 + 20 * frame) + [CAR] * 100, frame=frame)
    write_frame("data", [CAR], frame=4)
    assert "00/000004" not in lidartools.select("data", count=2)
