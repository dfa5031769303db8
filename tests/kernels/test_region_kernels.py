import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lidartools.core.best import Best, Candidate
from lidartools.kernels import regions

near = st.integers(-3, 3)
keys = st.lists(st.tuples(st.integers(0, 1), near, near, near), max_size=60)


def as_array(rows, offset=0):
    return np.array(rows, np.int64).reshape(-1, 4) + np.array([0, offset, -offset, 0])


def by_first_appearance(values):
    return [list(dict.fromkeys(values)).index(value) for value in values]


def sets_of(pairs, count):
    sets = list(range(count))
    for one, another in pairs:
        sets = [sets[one] if each == sets[another] else each for each in sets]
    return by_first_appearance(sets)


@given(keys)
def test_number_cells(rows):
    assert regions.number_cells(as_array(rows)).tolist() == by_first_appearance(rows)


@given(keys, st.sampled_from([0, 2**52]))
def test_connect_cells(rows, offset):
    rows = list(dict.fromkeys(rows))
    touching = [
        (i, j)
        for i, a in enumerate(rows)
        for j, b in enumerate(rows)
        if i != j and a[0] == b[0] and all(abs(a[k] - b[k]) <= 1 for k in (1, 2, 3))
    ]
    flagged, beside = np.arange(len(rows)) % 5 == 0, np.zeros(len(rows), bool)
    found = regions.connect_cells(as_array(rows, offset), flagged, beside)
    assert found.tolist() == sets_of(touching, len(rows))
    assert set(np.flatnonzero(beside)) == {i for i, j in touching if flagged[j]}


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=30))
def test_connect_pairs(pairs):
    first, second = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
    assert regions.connect_pairs(first, second, 20).tolist() == sets_of(pairs, 20)


@given(st.lists(st.tuples(st.integers(0, 2), near, near), max_size=30))
def test_combine_rows(rows):
    table, into = np.array(rows, np.int64).reshape(-1, 3), np.array([[0, 9]] * 3, np.int64)
    regions.combine_rows(table[:, 1:].copy(), table[:, 0].copy(), 1, into)
    for owner, (total, least) in enumerate(into):
        own = [row for row in rows if row[0] == owner]
        assert (total, least) == (sum(r[1] for r in own), min([9, *(r[2] for r in own)]))


@given(st.lists(st.tuples(st.sampled_from("abcdef"), near, st.integers(0, 2)), max_size=40))
def test_the_best_are_the_same_in_any_grouping(entries):
    candidates = [Candidate(group, (rank, i)) for i, (group, rank, _) in enumerate(entries)]
    shards, merged = [Best(3) for _ in range(3)], Best(3)
    for candidate, (_, _, shard) in zip(candidates, entries, strict=True):
        shards[shard].add([candidate])
    for shard in shards:
        merged.add(shard.kept)
    groups = {candidate.group for candidate in candidates}
    bests = [min(c.rank for c in candidates if c.group == group) for group in groups]
    assert [candidate.rank for candidate in merged.kept] == sorted(bests)[:3]
