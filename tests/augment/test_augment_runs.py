"""Augmented frames in runs: their draws, their names, and what results and models know of them."""

import multiprocessing
import pickle

import numpy as np
import pytest
from support import error, piped, result, run

import lidartools
from lidartools.api.epoch import Epoch
from lidartools.core.content import BLOCK_POINTS

OPTIONS = ("--blend", "polar", "--rotate", "--jitter", "--dropout", "--copies", 2)


def same(ours, theirs):
    pairs = zip(ours, theirs, strict=True)
    return all(np.array_equal(a["xyz"], b["xyz"]) and a["name"] == b["name"] for a, b in pairs)


@pytest.fixture(scope="module")
def few(drives):
    path = drives.with_name("few to augment.h5")
    lidartools.open(drives, frames=":2").save(path)
    return path


def test_threads_shards_and_python_make_the_same_draws(few):
    # A source may follow an option that has no value.
    run("augment", "--rotate", few, *OPTIONS[:2], *OPTIONS[3:], "-j", 1, "-o", "one.h5")
    for shard in range(3):
        run("augment", few, *OPTIONS, "--shard", f"{shard}/3", "-j", 3, "-o", f"{shard}.h5")
    run("merge", "0.h5", "1.h5", "2.h5", "-o", "merged.h5")
    options = {"blend": "polar", "rotate": True, "jitter": True, "dropout": True, "copies": 2}
    whole = lidartools.open("one.h5")
    assert same(whole, lidartools.open("merged.h5"))
    assert same(whole, lidartools.augment(few, **options))
    assert not same(whole, lidartools.augment(few, seed=1, **options))

    run("augment", few, *OPTIONS, "--seed", 1, "--shard", "2/3", "-o", "2.h5")
    assert "another run" in error("merge", "0.h5", "1.h5", "2.h5", "-o", "merged.h5")
    assert "to augment itself" in error("augment", "0.h5", *OPTIONS, "-o", "x.h5", status=2)


def test_a_frame_s_draws_depend_on_neither_selection_nor_other_options(few):
    whole = lidartools.augment(few, rotate=True, copies=3)
    alone = lidartools.augment(few, rotate=True, frames="1:", jitter=1e-4)
    np.testing.assert_allclose(whole[3]["xyz"], alone[0]["xyz"], atol=1e-3)
    assert not np.allclose(whole[3]["xyz"], whole[4]["xyz"], atol=0.1)
    twice = lidartools.augment(lidartools.augment(few, jitter=1), jitter=1)[0]["xyz"]
    assert (twice - lidartools.open(few)[0]["xyz"]).std() == pytest.approx(2**0.5, rel=0.02)
    once = lidartools.augment(few, dropout=0.5)
    np.testing.assert_array_equal(once.read(0, "label")["label"], once[0]["label"])


def test_a_pipe_gives_what_files_do(few):
    run("augment", few, *OPTIONS, "-o", "a.h5")
    options = " ".join(map(str, OPTIONS))
    found = piped(f"cat '{few}' | lidartools augment {options} | lidartools info")
    assert found["by_scene"] == result("info", "a.h5")["by_scene"]


@pytest.mark.parametrize("format", ["semantickitti", "pointcept", "ply", "laz"])
def test_exports_keep_copies_apart_and_say_that_they_are_augmented(few, format):
    frames = lidartools.augment(few, split="valid", flip=True, dropout=True, copies=2)
    frames.save("out", to=format)
    found = result("info", "out")
    assert (found["frames"], found["points"]) == (len(frames), sum(len(f["xyz"]) for f in frames))
    assert found["sources"][0]["augmented"] == ["--dropout 0.1 --flip xy --copies 2 --seed 0"]


def test_set_epoch_draws_afresh_through_later_stages(few):
    frames = lidartools.filter(lidartools.augment(few, rotate=True), range=(1, 50))
    first = frames[0]
    frames.set_epoch(1)
    assert not same([first], [frames[0]])
    copy = pickle.loads(pickle.dumps(frames))
    assert same([copy[0]], [frames[0]])
    frames.set_epoch(0)
    assert same([first], [frames[0]]) and not same([first], [copy[0]])
    with pytest.raises(lidartools.UsageError, match="augment"):
        lidartools.open(few).set_epoch(1)


def test_a_spawned_process_shares_the_epoch():
    epoch = Epoch()
    child = multiprocessing.get_context("spawn").Process(target=Epoch.set, args=(epoch, 7))
    child.start()
    child.join()
    assert epoch.get() == 7


@pytest.mark.filterwarnings("ignore:.*fork")
def test_persistent_workers_follow_set_epoch(few):
    torch = pytest.importorskip("torch")
    frames = lidartools.augment(few, split="valid", rotate=True)
    loader = torch.utils.data.DataLoader(
        frames, batch_size=None, num_workers=1, persistent_workers=True,
        multiprocessing_context="fork",
    )  # fmt: skip
    epochs = []
    for epoch in range(2):
        frames.set_epoch(epoch)
        epochs.append(list(loader))
        assert same(epochs[-1], frames)
    assert not same(*epochs)


def test_a_map_of_several_blocks_turns_as_one_and_has_fresh_noise_in_each():
    xyz = np.zeros((BLOCK_POINTS + 1000, 3))
    xyz[:, 0] = np.arange(len(xyz))
    frames = lidartools.from_arrays(xyz)
    after = lidartools.augment(frames, rotate=(180, 180), jitter=0.01)[0]["xyz"]
    noise = after - xyz[::-1]
    assert np.abs(noise).max() < 0.04
    assert abs(np.corrcoef(noise[:1000, 2], noise[BLOCK_POINTS:, 2])[0, 1]) < 0.15


def seen(source, model):
    return lidartools.evaluate(lidartools.predict(source, model=model))["frames_seen_in_training"]


def test_models_know_the_scans_that_augmented_ones_were_made_of(few):
    one = lidartools.open(few, scenes=lidartools.open(few)[0]["scene"])
    other = lidartools.open(few, split="valid", frames=":1")
    lidartools.augment(one, blend="laser", rotate=True).save("a.h5")
    # One blended frame, through a filter, beside a recorded one.
    blended = lidartools.filter("a.h5", frames=":1", range=(1, 15))
    lidartools.open(blended, other).save("both.h5")
    said = run("train", "both.h5", "--trees", 1, "--samples", 500, "-o", "m.h5").stderr
    assert "with augmentation" in said and "no longer says" not in said
    assert result("info", "m.h5")["augmented"] == ["--blend laser --rotate -180,180 --seed 0"]
    assert seen(one, "m.h5") == 2
    noisy = lidartools.augment(few, split="valid", corrupt="crosstalk:2")
    scores = lidartools.evaluate(lidartools.predict(noisy, model="m.h5"), tag="model=m")
    assert scores["frames"] > scores["frames_seen_in_training"] == 1
    assert scores["tags"] == {"corruption": "crosstalk:moderate", "model": "m"}
    text = " ".join(str(scores).split())
    assert "were augmented: --corrupt crosstalk:moderate" in text
    assert "learnt from augmented frames: --blend laser" in text
    assert "were augmented" in run("describe", "a.h5", "--format", "md").stdout


def test_models_know_the_maps_that_augmented_patches_were_cut_from():
    def ground(seed):
        xyz = np.random.default_rng(seed).uniform(0, [40, 40, 2], (8000, 3))
        return lidartools.from_arrays(xyz, label=1 + (xyz[:, 2] > 1), scene=f"map{seed}")

    patches = lidartools.augment(lidartools.tile(ground(0), size=20), rotate=True)
    lidartools.train(patches, output="m.h5", trees=1, samples=500)
    assert seen(ground(0), "m.h5") == seen(lidartools.augment(ground(0), jitter=True), "m.h5") == 1
    assert seen(ground(1), "m.h5") == 0
    first = patches[0]
    patches.set_epoch(1)
    assert not same([first], [patches[0]])


def test_set_epoch_reaches_an_augment_whose_frames_another_has_spooled():
    ground = lidartools.from_arrays(np.random.default_rng(0).uniform(0, 40, (500, 3)))
    patches = lidartools.tile(lidartools.augment(ground, jitter=True), size=20)
    frames = lidartools.augment(patches, rotate=(5, 5))
    first = frames[0]
    frames.set_epoch(1)
    assert not same([first], [frames[0]])


def test_augmenting_held_out_frames_unasked_is_warned_of(few):
    def warned(*options):
        return "give --split train" in run("augment", few, *options, "-o", "a.h5").stderr

    assert warned("--rotate")
    assert not warned("--rotate", "--split", "train,valid")
    assert not warned("--corrupt", "crosstalk:1")
