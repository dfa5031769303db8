"""Each loss against values worked out without it."""

from math import log, sqrt

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from lidartools.learn.networks import losses  # noqa: E402

PROBABILITY = torch.tensor([[0.7, 0.2, 0.1], [0.4, 0.5, 0.1], [0.6, 0.3, 0.1]])
TARGET = torch.tensor([0, 1, 1])
CE = -(log(0.7) + log(0.5) + log(0.3)) / 3
# Class 0 has errors .6, .4, .3 and 1 - IoU of 1/2, 2/3, 1. Class 1: .7, .5, .2 and 1/2, 1, 1.
LOVASZ = ((0.6 / 2 + 0.4 / 6 + 0.3 / 3) + (0.7 / 2 + 0.5 / 2)) / 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ce", CE),
        ("weighted", -(log(0.7) / sqrt(0.8) + (log(0.5) + log(0.3)) / sqrt(0.15)) / 3),
        ("focal", -(0.09 * log(0.7) + 0.25 * log(0.5) + 0.49 * log(0.3)) / 3),
        ("geo", -(log(0.5) / 2 + log(0.3) / 6) / 3),
        ("lovasz", LOVASZ),
        ("ce+lovasz", CE + LOVASZ),
        ("lovasz, ce", CE + LOVASZ),
    ],
)
def test_values(text, expected):
    frequency, anisotropy = torch.tensor([0.8, 0.15, 0.05]), torch.tensor([0, 1 / 2, 1 / 6])
    found = losses.total(losses.parse(text), PROBABILITY.log() + 3, TARGET, frequency, anisotropy)
    assert found.item() == pytest.approx(expected, rel=1e-5)


def test_lovasz_of_hard_predictions_is_one_less_iou():
    truth, guess = np.random.default_rng(0).integers(0, [[4], [5]], (2, 300))
    iou = [
        ((truth == c) & (guess == c)).sum() / ((truth == c) | (guess == c)).sum() for c in range(4)
    ]
    found = losses.lovasz(torch.eye(5)[guess], torch.tensor(truth))
    np.testing.assert_allclose(found, 1 - np.array(iou), atol=1e-6)


def test_anisotropy_counts_the_faces_that_touch_another_class():
    random = np.random.default_rng(0)
    cells = np.unique(random.integers(-3, 3, (150, 3)), axis=0)
    label = random.integers(0, 4, len(cells)).astype(np.uint16)
    touching = np.abs(cells[:, None] - cells).sum(2) == 1
    expected = (touching & (label[:, None] != label) & (label > 0)).sum(1) / 6
    found = losses.anisotropy(((cells + 0.5) * 0.2).astype(np.float32), label)
    np.testing.assert_allclose(found, expected, atol=1e-6)
