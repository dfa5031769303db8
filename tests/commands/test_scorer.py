"""`Scorer` gives what `evaluate` gives, whatever form its batches take."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lidartools
from lidartools import DataError, Scorer, UsageError
from lidartools.core.rules import RULES

K = 19
RAW = np.array([10, 11, 15, 18, 20, 30, 31, 32, 40, 44, 48, 49, 50, 51, 70, 71, 72, 80, 81])


def batch(*shape, seed=0, classes=K):
    """Labels, of which some are 255, and logits with the classes last."""
    random = np.random.default_rng(seed)
    label = random.integers(0, classes - 1, shape)
    logits = random.normal(size=(*shape, classes)) + 2 * np.eye(classes)[label]
    return np.where(random.random(shape) < 0.1, 255, label), logits.astype(np.float32)


def counted(label, predicted, classes=K):
    matrix = np.zeros((classes + 1, classes + 1), int)
    for truth, guess in zip(np.ravel(label), np.ravel(predicted), strict=True):
        matrix[0 if truth == 255 else truth + 1, guess + 1] += 1
    return matrix.tolist()


def confusion(label, prediction, classes=K, **options):
    scorer = Scorer(classes=classes, **options)
    scorer.update(label, prediction)
    return scorer.compute()["confusion"]


@pytest.mark.parametrize("rule", [None, *RULES])
def test_it_gives_all_that_evaluate_gives(rule):
    label, logits = batch(3000)
    scorer = Scorer("semantickitti", ids="zero-based", ignore=255, rule=rule)
    for part in np.array_split(np.arange(3000), 7):
        scorer.update(label[part], logits[part])
    raw = np.where(label == 255, 0, RAW[label % K])
    frame = lidartools.from_arrays(label=raw, prediction=logits, label_set="semantickitti")
    ours, theirs = dict(scorer.compute()), dict(lidartools.evaluate(frame, rule=rule))
    assert ours == theirs | {"scored": ours["scored"]}


@given(
    st.integers(0, 99),
    st.sampled_from([(0,), (1,), (5,), (700,), (2, 2100), (2, 3, 7), (1, 4, 1)]),
    st.sampled_from([np.float16, np.float32, np.float64]),
    st.sampled_from(["last", "second", "a view"]),
)
def test_scores_are_read_as_numpy_reads_them(seed, shape, real, layout):
    label, logits = batch(*shape, seed=seed, classes=6)
    # Rounding makes ties, and rows of zeros.
    logits = np.round(logits / 3).astype(real)
    logits[logits < 0] = -np.inf if seed % 2 else -1
    logits[..., 3] = np.maximum(logits[..., 3], -1)
    best = np.where(logits.any(axis=-1), logits.argmax(axis=-1), -1)
    if layout != "last":
        logits = np.moveaxis(logits, -1, 1)
    logits = logits.copy() if layout == "second" else logits
    logits.flags.writeable = label.flags.writeable = bool(seed % 3)
    assert confusion(label, logits, 6) == counted(label, best, 6)


@pytest.mark.parametrize("whole", ["u1", "i2", ">i4", "u4", "i8", "u8", "f4"])
def test_ids_of_any_type(whole):
    label, logits = batch(4, 50)
    predicted = logits.argmax(axis=-1)
    found = confusion(label.astype(whole).T, predicted.astype(whole).T[:, None])
    assert found == counted(label, predicted)


def test_tensors():
    torch = pytest.importorskip("torch")
    label, logits = batch(2, 4, 30)
    logits[0, 0] = 0
    images = torch.from_numpy(logits).permute(0, 3, 1, 2).contiguous().requires_grad_()
    last = images.to(memory_format=torch.channels_last)
    for scores in (images * 2, last, images.half(), images.bfloat16(), images.double()):
        values = scores.detach().double().numpy()
        best = np.where(values.any(axis=1), values.argmax(axis=1), -1)
        assert confusion(torch.from_numpy(label).byte(), scores) == counted(label, best)
    with pytest.raises(DataError, match="NaN"):
        confusion(label, images.half() * np.nan)
    with pytest.raises(DataError, match="once for each"):
        confusion([torch.zeros(2), torch.zeros(3)], [0, 0])


def test_it_agrees_with_torchmetrics():
    torch, peers = pytest.importorskip("torch"), pytest.importorskip("torchmetrics.classification")
    label, logits = map(torch.from_numpy, batch(500))
    scorer, peer = Scorer(classes=K), peers.MulticlassJaccardIndex(K, ignore_index=255)
    scorer.update(label, logits)
    assert scorer.compute()["miou"] == pytest.approx(float(peer(logits, label)))


def test_an_unclear_class_axis_is_refused_until_it_is_stated():
    label, logits = batch(2, K)
    with pytest.raises(DataError, match="class_axis=1 or class_axis=2"):
        confusion(label, logits)
    assert confusion(label, logits, class_axis=-1) == counted(label, logits.argmax(axis=2))
    assert confusion(label, logits, class_axis=1) == counted(label, logits.argmax(axis=1))
    assert confusion(label[0], logits[0]) == counted(label[0], logits[0].argmax(axis=1))
    label, logits = batch(4, 5)
    assert confusion(label, np.moveaxis(logits, 2, 0)) == counted(label, logits.argmax(axis=2))


def test_a_score_for_the_ignored_class_must_be_placed():
    logits = np.eye(3)
    with pytest.raises(DataError, match='prediction_ids="class"'):
        confusion([0, 0, 1], logits, 2)
    first, last = [[0, 0, 0], [1, 1, 0], [0, 0, 1]], [[0, 0, 0], [0, 1, 1], [1, 0, 0]]
    assert confusion([0, 0, 1], logits, 2, prediction_ids="class") == first
    assert confusion([1, 1, 2], logits, 2, ids="class") == first
    assert confusion([0, 0, 1], logits, 2, prediction_ids="zero-based") == last
    assert confusion([0, 0, 1], logits, 2, ignore=2) == last


def test_255_is_ignored_only_where_it_is_no_class():
    scorer = Scorer("semantickitti", ids="raw", prediction_ids="zero-based")
    scorer.update([255, 0, 10], [7, 3, 0])
    assert scorer.compute()["support"]["motorcyclist"] == 1 == scorer.compute()["accuracy"]
    assert confusion([255], [255], 300)[256][256] == 1
    assert confusion([-100, -1, 0], [0, 0, 0], 1, ignore=[-100, -1]) == [[0, 2], [0, 1]]


def test_an_ignored_class_is_left_out_of_the_mean():
    scorer = Scorer(classes=["unlabelled", "car", "road"], ignore=0)
    scorer.update([0, 1, 1, 2], np.eye(3)[[2, 1, 0, 2]])
    assert scorer.compute()["iou"] == {"car": 0.5, "road": 1}
    with pytest.raises(UsageError, match='ids="class"'):
        Scorer("semantickitti", ignore=0)


@pytest.mark.parametrize(
    ("label", "prediction", "advice"),
    [
        ([0, 19], [0, 0], 'ids="class"'),
        ([0, 0], [40, 10], 'prediction_ids="raw"'),
        ([-1, 0], [0, 0], "`ignore`"),
        ([40 + 2**16], [0], "0xFFFF"),
        ([2**32], [0], "32 bits"),
        ([0, 1], [0.3, 0.9], "whole numbers"),
        (np.zeros((2, 3), int), np.zeros((3, 2), int), "same shape"),
        (np.ones((2, K)), [0, 1], r"update\(label, prediction\)"),
        ([0, 1], np.ones((2, 5)), "5 scores"),
        ([0, 1], np.ones((3, K)), "shape of the labels"),
        ([0], [[1.0] * 18 + [np.nan]], "NaN"),
        ([[0, 0]], [[[1.0] * 2] * 18 + [[1, np.nan]]], "NaN"),
        ([0], [[1.0] * 18 + [np.inf]], "infinite"),
    ],
)
def test_a_bad_batch_is_refused_and_adds_nothing(label, prediction, advice):
    scorer = Scorer("semantickitti")
    with pytest.raises(DataError, match=advice):
        scorer.update(label, prediction)
    assert not np.any(scorer.compute()["confusion"])


def test_scorers_add_and_pickle_and_hold_only_their_tally():
    label, logits = batch(3, 4000)
    parts = [Scorer(classes=K) for _ in label]
    size = len(pickle.dumps(parts[0]))
    for part, *own in zip(parts, label, logits, strict=True):
        part.update(*own)
    assert len(pickle.dumps(parts[0])) == size
    whole = counted(label, logits.argmax(axis=-1))
    assert sum(pickle.loads(pickle.dumps(parts))).compute()["confusion"] == whole
    alone = sum(parts[:1])
    alone.update(label[1], logits[1])
    assert (parts[0] + parts[1]).compute() == alone.compute()
    alone.reset()
    assert alone.compute()["miou"] is None
    assert "0 labelled points" in str(alone.compute())
    for other in (Scorer(classes=3), Scorer(classes=K, rule="waymo")):
        with pytest.raises(UsageError, match="do not add"):
            alone + other


def test_its_result_is_saved_and_compared():
    label, logits = batch(200)
    for name, prediction in (("a", logits), ("b", -logits)):
        scorer = Scorer(classes=K)
        scorer.update(label, prediction)
        scorer.compute(tag={"model": name}).save(f"{name}.h5")
    cells = lidartools.compare("a.h5", "b.h5")["cells"]
    assert cells[0]["mean"] > cells[1]["mean"] == scorer.compute()["miou_present"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"classes": 3, "label_set": "common"},
        {"classes": ["a", "a"]},
        {"classes": "abc"},
        {"classes": 3, "ids": "raw"},
        {"classes": 3, "ids": "one-based"},
        {"classes": 3, "rule": "mine"},
        {"classes": 1, "ignore": 0},
        {"classes": 3, "ignore_index": 0},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(UsageError):
        Scorer(**options)
