"""The votes of one frame's cells on another's, against a search of all pairs."""

import numpy as np
import pytest

from lidartools.kernels import audit_cells


def cells_of(random, shift):
    xyz = random.uniform(-6, 6, (500, 3))
    labels = random.integers(0, 4, 500).astype(np.uint16)
    xyz[0], xyz[1] = np.nan, 0
    to_cells = np.eye(4)
    to_cells[:3, 3] = shift
    keys = np.empty(500, np.int64)
    audit_cells.cell_keys(xyz, labels, to_cells, True, keys)
    assert ((keys >= 0) == ((labels > 0) & (np.arange(500) > 1))).all()
    distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return distinct[1:], counts[1:], np.floor(xyz + shift)[first[1:]], labels[first[1:]]


@pytest.mark.parametrize("reach", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_votes(seed, reach):
    random, shift = np.random.default_rng(seed), (0.0, -3e5, 1e7)[seed]
    keys, _, places, classes = cells_of(random, shift)
    others, counts, their_places, their_classes = cells_of(random, shift)
    votes = np.empty(len(keys), np.uint16)
    audit_cells.vote(keys, others, counts, reach, votes)
    for vote, place, own in zip(votes, places, classes, strict=True):
        near = np.abs(their_places - place).max(axis=1) <= reach
        if own in their_classes[near]:
            assert vote == own
        elif near.any():
            assert vote in their_classes[near & (counts == counts[near].max())]
        else:
            assert vote == 0
