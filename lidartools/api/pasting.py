"""`augment --paste`: which classes are meant, and which frames give their objects."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from lidartools.api.options import Names
from lidartools.core.errors import DataError, UsageError, listed, log, plural
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.source import Source
from lidartools.ops.augment.paste.bank import Findings, Search
from lidartools.ops.augment.paste.donor import Stock
from lidartools.ops.augment.paste.step import Bank, Paste, check_scan
from lidartools.ops.augment.splits import HELD_OUT, split_of
from lidartools.ops.describe.summary import summarise
from lidartools.ops.describe.tally import Describe
from lidartools.run.progress import Progress
from lidartools.run.threads import Work, map_frames, run_tally
from lidartools.sources.identity import digest
from lidartools.sources.opening import is_stored, open_source
from lidartools.sources.request import Input, Request
from lidartools.sources.spooling import with_random_access

T = TypeVar("T")
THIN = "thin"
USUAL_COUNT, MOST_COUNT = 3, 50


class Pasting:
    """It fills the bank once, and keeps it for later epochs and for other processes."""

    def __init__(self, classes: Names, paste_from: Input | None, seed: int) -> None:
        self._asked = classes.split(",") if isinstance(classes, str) else list(classes)
        if not self._asked or not all(self._asked):
            raise UsageError(f"--paste takes names of classes with commas between, or {THIN}")
        self._from, self._seed = paste_from, seed
        #: What --paste-from read, which no output may replace.
        self.inputs: tuple[str, ...] = ()
        self._step: Paste | None = None

    def step(self, selected: Source, request: Request) -> Paste:
        """`selected` has the frames of all shards, which open in any order."""
        if self._step is None:
            self._step = self._prepare(selected, request)
        return self._step

    def _prepare(self, selected: Source, request: Request) -> Paste:
        label_set, threads = selected.header.label_set, request.threads
        for frame in selected.frames:
            check_scan(frame, "--paste")
        counts = dict(_class_and_count(word, label_set) for word in self._asked)
        named = set(counts)
        if THIN in counts and THIN not in label_set.names:
            count = counts.pop(THIN)
            counts = dict.fromkeys(_thin_classes(selected, threads), count) | counts

        lenders = (
            _by_split(selected) if self._from is None else {None: self._other(label_set, request)}
        )
        found = {
            split: _search(source, list(counts), self._seed, threads)
            for split, source in lenders.items()
        }
        bank = _stocked(found, label_set, named)
        return Paste(self._words(bank, counts), bank, counts)

    def _other(self, label_set: LabelSet, request: Request) -> Source:
        """Files are read with the source's options, but none of those that select frames."""
        own = Request((self._from,), labels=request.labels, needs_sensor=True)
        ((_, target),) = own.inputs()
        if target is None and any(other is None for _, other in request.inputs()):
            raise UsageError("standard input can be given only once")
        if isinstance(target, Path) and not is_stored(target):
            own = replace(
                request, sources=own.sources, needs_sensor=True, split=(), scenes=(), frames=None,
                frames_from=None, shard=None, poses=None,
            )  # fmt: skip
        source = with_random_access(open_source(own))
        self.inputs = source.header.inputs
        frames = [frame for frame in source.frames if "label" in frame.columns]
        if not frames:
            raise DataError("the frames of --paste-from have no labels, so they show no objects")
        if not (theirs := source.header.label_set).same_classes(label_set):
            raise DataError(
                f"--paste-from has the classes of {theirs.name}, and the source those of "
                f"{label_set.name}. Map both into one label set, for example with --labels common."
            )
        frames = _without_held_out(frames)
        for frame in frames:
            check_scan(frame, "--paste-from")
        return replace(source, frames=frames)

    def _words(self, bank: Bank, counts: dict[str, int]) -> str:
        """The objects are told by a digest, since each node may keep its own copy of the files."""
        names = [name for name in counts if any(name in stocks for stocks in bank.values())]
        words = [
            name if counts[name] == USUAL_COUNT else f"{name}:{counts[name]}" for name in names
        ]
        if self._from is None:
            return f"--paste {','.join(words)}"
        donors = [donor for stock in bank[None].values() for donor in stock.donors]
        mark = digest([f"{donor.lenders} {donor.own}" for donor in donors])
        return f"--paste {','.join(words)} --paste-from {mark[:8]}"


def _class_and_count(word: str, label_set: LabelSet) -> tuple[str, int]:
    known = [*label_set.names, THIN]
    if word in known:
        return word, USUAL_COUNT
    name, colon, count = word.rpartition(":")
    if name not in known:
        raise UsageError(
            f"--paste: {label_set.name} has no class {name if colon else word!r}. "
            f"Give {THIN}, or some of: {listed(label_set.names, 40)}"
        )
    if not (count.isdecimal() and 1 <= float(count) <= MOST_COUNT):
        raise UsageError(f"--paste {word}: a scan can get 1 to {MOST_COUNT} objects of a class")
    return name, int(count)


def _thin_classes(selected: Source, threads: int | None) -> list[str]:
    op = Describe(selected.header)
    coverage = summarise(run_tally(selected.each(op.choose_scans), op, threads))["coverage"]
    if thin := [name for name, found in coverage.items() if found["thin"]]:
        return thin
    raise DataError("no class of the selected frames is thin. Name the classes to --paste.")


def _by_split(selected: Source) -> dict[str | None, Source]:
    """Each split keeps to its own objects, so that selecting one later leaks nothing."""
    splits: dict[str | None, Source] = {}
    for frame in selected.frames:
        splits.setdefault(split_of(frame), Source(selected.header, [])).frames.append(frame)
    return splits


def _without_held_out(frames: list[Frame]) -> list[Frame]:
    """A whole dataset gives only its training frames. A held-out split alone must be meant."""
    others = [frame for frame in frames if split_of(frame) not in HELD_OUT]
    splits = listed(sorted({split_of(frame) for frame in frames} & HELD_OUT))
    if splits and others:
        log.info("--paste-from leaves out its frames of split %s", splits)
    elif splits:
        log.warning(
            "the objects of --paste-from are of split %s, which is then no test of a model that "
            "learns from them",
            splits,
        )
    return others or frames


def _search(
    source: Source, names: list[str], seed: int, threads: int | None
) -> dict[str, Findings]:
    search, frames = Search(source.header, names, seed), source.frames
    counts = list(_each(frames, search.count, threads))
    most = np.max(counts, axis=0).tolist()
    found = {name: Findings(points) for name, points in zip(names, most, strict=True)}
    chosen = search.choose(frames, counts)
    for of_frame in _each(chosen, search.search, threads):
        for number, findings in of_frame.items():
            found[source.header.label_set.names[number - 1]].add(findings)
    return found


def _each(frames: list[Frame], work: Work[T], threads: int | None) -> Iterator[T]:
    with Progress(len(frames)) as progress:
        yield from map_frames(frames, work, threads, progress)


def _stocked(
    found: dict[str | None, dict[str, Findings]], label_set: LabelSet, named: set[str]
) -> Bank:
    """Say what each split has to paste. A class that was `named` must have objects in one."""
    things = {entry.name for entry in label_set.classes if entry.thing}
    bank: dict[str | None, dict[str, Stock]] = {}
    lacking: dict[str | None, dict[str, str]] = {}
    for split, classes in found.items():
        reasons = {name: own.why_no_objects(name in things) for name, own in classes.items()}
        lacking[split] = {name: reason for name, reason in reasons.items() if reason}
        bank[split] = {n: own.stock(len(label_set)) for n, own in classes.items() if not reasons[n]}

    stocked = {name for stocks in bank.values() for name in stocks}
    unmet = {}
    for name in next(iter(found.values()), ()):
        if not stocked or name in named - stocked:
            # Only the reason of the split that shows most of a class is true of them all.
            fullest = max(found, key=lambda split: found[split][name].most_in_frame)
            unmet[name] = lacking[fullest][name]
    if unmet:
        raise DataError(
            f"there is no object to paste of {'; or of '.join(_by_reason(unmet))}. Name other "
            "classes, or give frames that hold such objects to --paste-from."
        )
    for split, stocks in bank.items():
        where = f"split {split or 'none'}: " if len(bank) > 1 else ""
        for name, stock in stocks.items():
            log.info("%spasting %s: %s", where, name, _in_words(stock, label_set))
        for words in _by_reason(lacking[split]):
            log.info("%snot pasting %s", where, words)
    return bank


def _by_reason(reasons: dict[str, str]) -> list[str]:
    classes = defaultdict(list)
    for name, reason in reasons.items():
        classes[reason].append(name)
    return [f"{listed(names, 40)} ({reason})" for reason, names in classes.items()]


def _in_words(stock: Stock, label_set: LabelSet) -> str:
    names = ["unlabelled ground", *label_set.names]
    grounds = [names[n] for n in np.argsort(-stock.grounds, kind="stable") if stock.grounds[n]]
    frames = len({donor.lenders for donor in stock.donors})
    objects = plural(len(stock.donors), "object")
    return f"{objects} from {plural(frames, 'frame')}, on {listed(grounds)}"
