"""How good are the labels that a few thousand simulated answers give?

    python -m benchmarks.asking curves semantickitti/ --split train --tuned 00,01,02,03,04
    python -m benchmarks.asking commands semantickitti/ --tuned 00,01,02,03,04 --work out/

`curves` calls the functions behind `ask` and `annotate`, with features that are computed once, and
scores a uniform sample of points that is drawn apart from the pool. `commands` runs the commands
themselves on --split train, scores every point, and scores forests on --split valid.
"""

import argparse
import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lidartools
from benchmarks.measure import heading, row, shell
from lidartools.core.answers import Answers
from lidartools.core.content import Array
from lidartools.core.frame import Frame
from lidartools.core.source import Source
from lidartools.learn.asking.choice import choose
from lidartools.learn.asking.learner import Learner
from lidartools.learn.asking.pool import Asked, read_pool
from lidartools.learn.asking.reading import Reader, values_at

SAMPLED = 300_000
#: Classes with fewer points than this take no part in mIoU.
FEWEST_POINTS = 2000
SCORED_ROUNDS = (1, 2, 5, 10)
THRESHOLDS = (0.7, 0.9, 0.99)


class Scorer:
    """Accuracy and mIoU over all the frames, and over the tuned scenes and the others apart."""

    def __init__(self, source: Source, tuned: list[str]) -> None:
        self.size = len(source.header.label_set) + 1
        self.group = np.array([frame.scene.name not in tuned for frame in source.frames], int)
        self.points = np.zeros((2, self.size), int)
        for frame, group in zip(source.frames, self.group, strict=True):
            self.points[group] += np.bincount(column(frame, "label"), minlength=self.size)
        self.parts = {"all": [0, 1]} | ({"tuned": [0], "others": [1]} if tuned else {})
        self.headings = [f"{part}: accuracy, mIoU" for part in self.parts]

    def confusion(self, frame: Array | int, truth: Array, made: Array) -> Array:
        cells = (self.group[frame] * self.size + truth) * self.size + made
        return np.bincount(cells, minlength=2 * self.size**2).reshape(2, self.size, self.size)

    def scores(self, confusion: Array) -> list[tuple[float, float]]:
        found = []
        for groups in self.parts.values():
            matrix = confusion[groups].sum(axis=0)[1:]
            right = matrix.diagonal(1)
            union = matrix.sum(axis=1) + matrix.sum(axis=0)[1:] - right
            counted = self.points[groups].sum(axis=0)[1:] >= FEWEST_POINTS
            found.append((right.sum() / matrix.sum(), (right[counted] / union[counted]).mean()))
        return found

    def cells(self, confusions: list[Array]) -> list[str]:
        means = np.mean([self.scores(confusion) for confusion in confusions], axis=0)
        return [f"{accuracy:.1%}, {miou:.3f}" for accuracy, miou in means]


def column(frame: Frame, name: str) -> Array:
    return frame.open().whole({name})[name]


def uniform_sample(frames: list[Frame], share: float) -> tuple[Answers, Array]:
    """Labelled points in the form of answers, and the number of each one's frame."""
    random, found = np.random.default_rng(0), []
    for number, frame in enumerate(frames):
        xyz, label = column(frame, "xyz"), column(frame, "label")
        rows = np.flatnonzero((random.random(len(xyz)) < share) & (label > 0))
        found.append((np.full(len(rows), number), rows, xyz[rows], label[rows]))
    numbers, point, xyz, label = map(np.concatenate, zip(*found, strict=True))
    scene, name = np.array([(frame.scene.name, frame.name) for frame in frames], object)[numbers].T
    sample = Answers(
        scene=scene, frame=name, point=point, xyz=xyz, label=label, tolerance=0 * xyz, line=name
    )
    return sample, numbers


class Simulation:
    def __init__(self, source: Source, scorer: Scorer, count: int, threads: int) -> None:
        self._scorer, self._count = scorer, count
        self._classes = len(source.header.label_set)
        sample, self._frames = uniform_sample(source.frames, SAMPLED / scorer.points[:, 1:].sum())
        self._pool, self.sample = read_pool(Reader(source.frames, None, threads), sample, threads)
        self._truth = np.concatenate([
            values_at(frame, "label", self._pool.point[self._pool.frame == number])
            for number, frame in enumerate(source.frames)
        ])  # fmt: skip

    def rounds(self, at_random: bool, wrong: float, seed: int) -> Iterator[Asked]:
        """All that has been asked, after each of the rounds that are scored."""
        pool, said = self._pool, self._mistaken(wrong, seed)
        rows = np.zeros(0, int)
        for number in range(1, SCORED_ROUNDS[-1] + 1):
            # Random questions depend on no answer, so the learner need not be taught.
            asked = Asked(pool.spots.take(rows), said[rows] * (not at_random))
            chosen = choose(pool, asked, self._classes, self._count, at_random, seed)
            rows = np.union1d(rows, chosen.rows)
            if number in SCORED_ROUNDS:
                yield Asked(pool.spots.take(rows), said[rows])

    def _mistaken(self, share: float, seed: int) -> Array:
        """The true classes, with a share replaced by any other class that occurs."""
        random, said = np.random.default_rng(seed), self._truth.copy()
        present = np.unique(said[said > 0])
        rows = np.flatnonzero((random.random(len(said)) < share) & (said > 0))
        shift = random.integers(1, len(present), len(rows))
        said[rows] = present[(np.searchsorted(present, said[rows]) + shift) % len(present)]
        return said

    def outcome(self, asked: Asked, seed: int) -> "Outcome":
        (spots, label), _ = asked.split()
        verdict = Learner(spots, label, self._classes, seed).judge(self.sample.spots)
        truth, made = self.sample.label, verdict.classes[:, 0]
        kept = [verdict.chances[:, 0] >= threshold for threshold in THRESHOLDS]
        sure = [(own.mean(), (made == truth)[own].mean()) for own in kept]
        return Outcome(len(label), self._scorer.confusion(self._frames, truth, made), sure)


class Outcome(NamedTuple):
    answers: int
    confusion: Array
    #: For each of `THRESHOLDS`, the share of the points that reach it, and their accuracy.
    sure: list[tuple[float, float]]


def curves(given: argparse.Namespace) -> None:
    source = lidartools.open(given.source, split=given.split, scenes=given.scenes).source()
    scorer = Scorer(source, given.tuned)
    simulation = Simulation(source, scorer, given.count, given.threads)
    heading("method", "wrong", "questions", "answers", *scorer.headings, "kept and right")
    for wrong in given.wrong:
        for method in given.methods:
            runs = [
                [simulation.outcome(a, s) for a in simulation.rounds(method == "random", wrong, s)]
                for s in given.seeds
            ]
            for number, outcomes in zip(SCORED_ROUNDS, zip(*runs, strict=True), strict=True):
                answers, confusions, sure = zip(*outcomes, strict=True)
                kept = zip(THRESHOLDS, np.mean(sure, axis=0), strict=True)
                row(
                    method, f"{wrong:.0%}", f"{number * given.count:,}", f"{np.mean(answers):,.0f}",
                    *scorer.cells(list(confusions)),
                    "; ".join(f"{p}: {share:.0%}, {right:.1%}" for p, (share, right) in kept),
                )  # fmt: skip


class Commands:
    """Each step leaves its files in one folder, and is skipped if they are there."""

    def __init__(self, given: argparse.Namespace) -> None:
        self._work, self._count, self._threads = given.work, given.count, given.threads
        self._path = shlex.quote(str(given.source.resolve()))
        self._source = lidartools.open(given.source, split="train").source()
        self.scorer = Scorer(self._source, given.tuned)
        self._work.mkdir(exist_ok=True)

    def _make(self, target: str, line: str) -> None:
        if not (self._work / target).exists():
            run = shell(f"lidartools {line} -j {self._threads} -o {target}", self._work)
            print(f"{target}: {run.seconds:.1f} s, {run.megabytes:.0f} MB", flush=True)

    def ask(self, name: str, method: str, seed: int) -> None:
        (self._work / name).mkdir(exist_ok=True)
        options = f"--count {self._count} --answers {name} --method {method} --seed {seed} --truth"
        for number in range(1, SCORED_ROUNDS[-1] + 1):
            self._make(f"{name}/{number}.csv", f"ask {self._path} --split train {options}")

    def annotate(self, name: str, options: str) -> tuple[Array, float]:
        """The confusion of every point, and the accuracy on those that move."""
        self._make(f"{name}.h5", f"annotate {self._path} --split train --replace {options}")
        labelled = lidartools.open(self._work / f"{name}.h5").source().frames
        names = self._source.header.label_set.id_names
        moving_ids = [raw_id for raw_id in names if names[raw_id].startswith("moving")]
        confusions, moving = [], []
        for number, (frame, own) in enumerate(zip(self._source.frames, labelled, strict=True)):
            truth, made = column(frame, "label"), column(own, "label")
            confusions.append(self.scorer.confusion(number, truth, made))
            moving.append((truth == made)[np.isin(column(frame, "raw_label"), moving_ids)])
        return np.sum(confusions, axis=0), float(np.concatenate(moving).mean())

    def forest(self, name: str, seed: int, true_labels: bool = False) -> float:
        """The mIoU on the validation frames."""
        frames = f"{self._path} --split train" if true_labels else f"{name}.h5"
        self._make(f"{name}-forest.h5", f"train {frames} --seed {seed}")
        predict = f"predict {self._path} --split valid --model {name}-forest.h5"
        self._make(f"{name}.json", f"{predict} | lidartools evaluate")
        return float(json.loads((self._work / f"{name}.json").read_text())["miou"])


def commands(given: argparse.Namespace) -> None:
    steps, table = Commands(given), []
    for seed in given.seeds:
        on_truth = steps.forest(f"true{seed}", seed, true_labels=True)
        ways = {f"{m}{seed}": f"--answers {m}{seed} --seed {seed}" for m in given.methods}
        for name, method in zip(ways, given.methods, strict=True):
            steps.ask(name, method, seed)
        if given.self_training:
            first = next(iter(ways))
            ways[f"{first}-again"] = f"{ways[first]} --model {first}-forest.h5"
        for name, options in ways.items():
            confusion, moving = steps.annotate(name, options)
            forests = f"{steps.forest(name, seed):.3f} / {on_truth:.3f}"
            table.append((name, *steps.scorer.cells([confusion]), f"{moving:.1%}", forests))
    heading("run", *steps.scorer.headings, "moving points right", "forest / on true labels")
    for cells in table:
        row(*cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["curves", "commands"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--count", type=int, default=400, help="questions in a round")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--methods", nargs="+", default=["active", "random"])
    parser.add_argument("--tuned", type=lambda names: names.split(","), default=[])
    parser.add_argument("--threads", type=int, default=2)
    own = parser.add_argument_group("curves")
    own.add_argument("--split")
    own.add_argument("--scenes")
    own.add_argument("--wrong", type=float, nargs="+", default=[0, 0.05])
    own = parser.add_argument_group("commands")
    own.add_argument("--work", type=Path, default=Path("asking"))
    own.add_argument("--self-training", action="store_true")
    given = parser.parse_args()
    (curves if given.part == "curves" else commands)(given)


if __name__ == "__main__":
    main()
