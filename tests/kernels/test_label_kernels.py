from collections import Counter

import numpy as np
import pytest
import reference
from clouds import CLASSES, clouds
from hypothesis import given
from hypothesis import strategies as st

from lidartools.core.errors import DataError
from lidartools.kernels import labels
from lidartools.ops.evaluate.summary import summarise
from lidartools.ops.evaluate.tally import Evaluate, Scoring
from lidartools.run.threads import run_tally
from lidartools.sources import ids

seeds = st.integers(0, 2**32)
counts = st.sampled_from([0, 1, 511, 512, 513, 1500])


@pytest.mark.parametrize("compiled", [False, True])
@given(seeds, counts, st.sampled_from([(0, 300), (-40, 40), (-(2**31), 2**31 - 1)]))
def test_lookup(compiled, seed, count, span):
    random = np.random.default_rng(seed)
    classes = {raw: int(random.integers(20)) for raw in random.integers(*span, 12).tolist()}
    table = ids.IdTable(classes, lambda found, met: found)
    raw = random.choice(list(classes), count).astype(np.int32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ids, "numba_is_running", lambda: compiled)
        assert table(raw, "f").tolist() == [classes[value] for value in raw.tolist()]
        for strange in {1 - 2**31, 2**31 - 1, max(classes) + 1, 7} - set(classes):
            with pytest.raises(DataError, match=rf"f: {strange} \(2 points\)"):
                table(np.append(raw, np.int32([strange] * 2)), "f")


@given(seeds, counts, st.sampled_from([1, 20, 300]), st.sampled_from([1, 3]))
def test_confusion_matrices(seed, count, side, planes):
    random = np.random.default_rng(seed)
    truth, predicted = random.integers(0, side, (2, count), np.uint16).repeat(2, axis=1)
    bins = random.integers(0, planes, 2 * count, np.uint8)
    matrices = np.ones((planes, side, side), np.int64)
    labels.count_confusion(
        truth, predicted, bins[: len(bins) * (planes > 1)], side, matrices.reshape(-1)
    )
    for plane, matrix in enumerate(matrices):
        assert np.array_equal(
            matrix - 1, reference.confusion(truth[bins == plane], predicted[bins == plane], side)
        )


@given(
    seeds,
    counts,
    st.sampled_from([1, 20, 64]),
    st.sampled_from([1, 3]),
    st.sampled_from([None, 0, 1]),
)
def test_confusion_of_packed_ids(seed, count, side, planes, spoilt):
    random = np.random.default_rng(seed)
    words = random.integers(0, 2**32, (2, count + 1), np.uint32)
    tables = random.integers(0, side, (2, 2**16), np.uint16)
    truth, predicted = (table[ids % 2**16] for table, ids in zip(tables, words, strict=True))
    if spoilt is not None:
        tables[spoilt, words[spoilt, -1] % 2**16] = 0xFFFF
    bins = random.integers(0, planes, count + 1, np.uint8)
    matrices = np.zeros((planes, side, side), np.int64)
    arguments = words[0], tables[0], words[1], tables[1], bins[: len(bins) * (planes > 1)], side
    assert labels.count_packed(*arguments, matrices.reshape(-1)) == (spoilt is None)
    for plane, matrix in enumerate(matrices):
        chosen = (bins == plane) & (spoilt is None)
        assert np.array_equal(matrix, reference.confusion(truth[chosen], predicted[chosen], side))


@given(seeds, counts)
def test_counts_of_pairs(seed, count):
    random = np.random.default_rng(seed)
    first, second = random.choice([-(2**63), -1, 0, 5, 2**32, 2**62], (2, count))
    weights = random.integers(1, 9, count)
    sums = Counter()
    for a, b, weight in zip(first.tolist(), second.tolist(), weights.tolist(), strict=True):
        sums[a, b] += weight
    assert labels.count_pairs(first, second, weights).tolist() == [
        [*pair, n] for pair, n in sums.items()
    ]


def scores(cloud, **settings):
    return summarise(run_tally(cloud.source, Evaluate(cloud.source, Scoring(**settings)), 1))


@given(clouds(least=33))
def test_scores_by_range_and_by_instance_size(cloud):
    found = scores(
        cloud, by=("range", "instance-size"), range_edges=(0, 0.5, 3), size_edges=(0, 5, 60)
    )
    truth, predicted = cloud["label"], cloud["prediction"]
    matrix = reference.confusion(truth, predicted, CLASSES + 1)
    assert found["confusion"] == matrix.tolist()
    assert found["miou_present"] == pytest.approx(reference.present_miou(matrix))

    ranges = np.array(
        [reference.length(p) if reference.is_valid(p) else 0 for p in cloud["xyz"].tolist()]
    )
    keys = list(zip(truth.tolist(), cloud["instance"].tolist(), strict=True))
    members = Counter(keys)
    sizes = np.array([members[key] if all(key) else -1 for key in keys])
    for values, parts in ((ranges, found["by_range"]), (sizes, found["by_instance_size"])):
        for part in parts:
            chosen = (values >= part["from"]) & (values < (part["to"] or np.inf))
            assert (
                part["confusion"]
                == reference.confusion(truth[chosen], predicted[chosen], CLASSES + 1).tolist()
            )


@given(clouds(least=33, maps=True))
def test_scores_by_voxel(cloud):
    cells = [np.array(m) for m in reference.voxels(cloud["xyz"], (2,) * 3, cloud.scan).values()]
    labelled = [members[cloud["label"][members] > 0] for members in cells]
    truth, predicted = (
        [reference.majority(cloud[name][m].tolist()) for m in labelled]
        for name in ("label", "prediction")
    )
    assert (
        scores(cloud, voxels=2)["confusion"]
        == reference.confusion(truth, predicted, CLASSES + 1).tolist()
    )
