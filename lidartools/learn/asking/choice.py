"""Which points of the pool to ask about next."""

import heapq
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array
from lidartools.learn.asking.learner import Learner, Verdict
from lidartools.learn.asking.nearby import Nearby, Untouched
from lidartools.learn.asking.pool import Asked, Pool
from lidartools.learn.asking.spots import Spots

#: This share of a round seeks what looks new, and all of it until there are this many answers.
_VARIED_SHARE, _VARIED_FIRST = 0.05, 100
#: Each kind of question is chosen among this many, or among a few for each if that is more.
_DOUBTFUL_FINALISTS, _VARIED_FINALISTS, _FINALISTS_EACH = 16_000, 4_000, 4
#: An error in a class costs (its share of the points + floor) ** -power.
_RARITY_FLOOR, _RARITY_POWER = 2e-4, 0.5
#: Doubt counts to this further power, since a model that is merely unsure is mostly right.
_DOUBT_POWER = 2
#: An answer settles up to this many finalists around it, and about half at this affinity.
_NEIGHBOURS, _HALF_SETTLED = 24, 0.1
_ROWS_AT_ONCE = 256


class Choice(NamedTuple):
    #: Of the pool, the most useful first. Fewer than were wanted, if the spots ran out.
    rows: Array
    #: The likeliest class of each, or 0.
    suggested: Array


def choose(
    pool: Pool, asked: Asked, classes: int, count: int, at_random: bool, seed: int
) -> Choice:
    # Each round draws afresh, though its seed is the same.
    random = np.random.default_rng([seed, len(asked.label)])
    answered, skipped = asked.split()
    learner = Learner(answered.spots, answered.label, classes, seed)
    untouched = Untouched(pool.spots)
    untouched.take_around(asked.spots)

    if at_random:
        picks = _free_ones(_draw(pool.weight, len(pool.weight), random), untouched)
    else:
        guided = bool(pool.spots.guesses.any())
        doubtful = _count_doubtful(count, len(answered.label), len(learner.known), guided)
        finalists = max(_VARIED_FINALISTS, _FINALISTS_EACH * count)
        picks = _varied(pool.spots, asked.spots, finalists, untouched, random)
        if doubtful:
            verdict = learner.judge(pool.spots)
            value = _value(pool, verdict, skipped) * untouched.free
            finalists = max(_DOUBTFUL_FINALISTS, _FINALISTS_EACH * count)
            settling = _settling(pool.spots, verdict, value, finalists, untouched, random)
            picks = chain(islice(settling, doubtful), picks)
    rows = np.array(list(islice(picks, count)), np.int64)
    return Choice(rows, learner.judge(pool.spots.take(rows)).classes[:, 0])


def _count_doubtful(count: int, answers: int, classes: int, guided: bool) -> int:
    """How many questions go where the learner is unsure. The others seek variety."""
    if classes < 2 and not guided:
        return 0
    # An earlier model's doubts are worth following at once, but it is sure of some errors too.
    still_due = min(_VARIED_FIRST - answers, count // 2 if guided else count)
    return count - max(int(_VARIED_SHARE * count), still_due)


def _value(pool: Pool, verdict: Verdict, skipped: Spots) -> Array:
    """What the errors are likely to cost among the points that each candidate stands for."""
    classes, chances, support = verdict
    points = np.bincount(classes.ravel(), (chances * pool.weight[:, None]).ravel())
    cost = ((points / pool.weight.sum() + _RARITY_FLOOR) ** -_RARITY_POWER)[classes]
    # An error lowers the scores of both the true class and the predicted one.
    risk = (chances[:, 1:] * (cost[:, 1:] + cost[:, :1])).sum(axis=1)
    value = pool.weight * risk * (1 - chances[:, 0]) ** _DOUBT_POWER
    if len(skipped):
        # A point that is more like a skipped one than any answered one would be skipped too.
        unanswerable = Nearby(skipped).of(pool.spots, 2)[1].max(axis=1)
        value *= (1 - unanswerable / (unanswerable + support + 1e-9)) ** 2
    return value


def _settling(
    spots: Spots,
    verdict: Verdict,
    value: Array,
    finalists: int,
    untouched: Untouched,
    random: np.random.Generator,
) -> Iterator[int]:
    """One by one, the row whose answer would settle the most of the value that is left."""
    rows = _draw(value, finalists, random)
    if not len(rows):
        return
    # The draw has favoured value already, except where that could not make a chance above 1.
    left = np.maximum(value[rows] * finalists / value.sum(), 1)
    near, affinities = Nearby(spots.take(rows)).among_themselves(_NEIGHBOURS)
    settled = affinities * (1 + _HALF_SETTLED) / (affinities + _HALF_SETTLED)
    settled = np.minimum(settled * _agreement(verdict, rows, near), 1)

    # Gains only fall, so one that still leads after it is brought up to date is the best.
    queue = [(-gain, n) for n, gain in enumerate((settled * left[near]).sum(axis=1).tolist())]
    heapq.heapify(queue)
    while queue:
        _, best = heapq.heappop(queue)
        if not untouched.free[rows[best]]:
            continue
        gain = float((settled[best] * left[near[best]]).sum())
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, best))
            continue
        left[near[best]] *= 1 - settled[best]
        untouched.take(rows[best])
        yield int(rows[best])


def _agreement(verdict: Verdict, rows: Array, near: Array) -> Array:
    """From 0 to 1: whether some rows and their neighbours waver between the same classes."""
    classes, roots = verdict.classes[rows], np.sqrt(verdict.chances[rows])
    same = classes[:, None, :, None] == classes[near][:, :, None, :]
    return (same * roots[:, None, :, None] * roots[near][:, :, None, :]).sum(axis=(2, 3))


def _varied(
    spots: Spots, asked: Spots, finalists: int, untouched: Untouched, random: np.random.Generator
) -> Iterator[int]:
    """Rows drawn by how far their features are from all before them, as k-means++ does."""
    before = np.vstack([asked.features, spots.features[untouched.taken]])
    rows = _draw(untouched.free.astype(np.float64), finalists, random)
    # Sums of products of bytes are exact in float32, in whatever order they are added.
    features = spots.features[rows].astype(np.float32)
    lengths = (features * features).sum(axis=1, dtype=np.float64)

    def distances(others: Array) -> Array:
        others = others.astype(np.float32)
        own = (others * others).sum(axis=1, dtype=np.float64)
        return lengths + (own - 2 * (features @ others.T)).min(axis=1)

    nearest = np.full(len(rows), 255.0**2 * features.shape[1])
    for start in range(0, len(before), _ROWS_AT_ONCE):
        np.minimum(nearest, distances(before[start : start + _ROWS_AT_ONCE]), out=nearest)
    while (chance := (nearest + 1) * untouched.free[rows]).any():
        best = random.choice(len(rows), p=chance / chance.sum())
        np.minimum(nearest, distances(features[best : best + 1]), out=nearest)
        untouched.take(rows[best])
        yield int(rows[best])


def _free_ones(rows: Array, untouched: Untouched) -> Iterator[int]:
    for row in rows.tolist():
        if untouched.free[row]:
            untouched.take(row)
            yield row


def _draw(weight: Array, count: int, random: np.random.Generator) -> Array:
    """Up to `count` different rows, each next one with a chance in proportion to its weight."""
    rows = np.flatnonzero(weight > 0)
    return rows[np.argsort(random.exponential(size=len(rows)) / weight[rows])[:count]]
