"""Proving that a frame holds the points of its corrections, with the labels that were audited."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Array, Content, length
from lidartools.core.corrections import Correction
from lidartools.core.errors import plural
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.point_sets import Digest
from lidartools.ops.withheld import hiding_withheld
from lidartools.sources.corrections import ByFrame
from lidartools.sources.sheets import refuse_lines


class Misfits(NamedTuple):
    """What is wrong in one frame, by the line that it is wrong with."""

    elsewhere: dict[str, str]
    relabelled: dict[str, str]


def find_misfits(by_frame: ByFrame, label_set: LabelSet, frame: Frame, content: Content) -> Misfits:
    frame.need("xyz", "Corrections are about points.")
    frame.need("label", "Corrections change the labels that were audited.")
    corrections = by_frame[frame.key]
    digests = [Digest() for _ in corrections]
    changed = np.zeros((len(corrections), len(label_set) + 1), np.int64)
    start = 0
    for block in hiding_withheld(frame, content).blocks({"xyz", "label"}):
        stop = start + length(block)
        rows = [each.points.rows_in(start, stop) for each in corrections]
        for digest, own in zip(digests, rows, strict=True):
            digest.add(block["xyz"][own])
        for number, labels in enumerate(_unexpected(corrections, rows, block["label"])):
            changed[number] += np.bincount(labels, minlength=changed.shape[1])
        start = stop

    misfits, names = Misfits({}, {}), ["unlabelled", *label_set.names]
    for (line, points, old, _), digest, counts in zip(corrections, digests, changed, strict=True):
        if start != points.frame_points:
            misfits.elsewhere[line] = (
                f"{frame.key} has {plural(start, 'point')}, and had {points.frame_points:,}"
            )
        elif str(digest) != points.digest:
            misfits.elsewhere[line] = f"its points in {frame.key} are not where they were"
        elif counts.any():
            misfits.relabelled[line] = (
                f"{frame.key} has {names[counts.argmax()]} in place of {names[old]} at "
                f"{counts.sum():,} of its points"
            )
    return misfits


def _unexpected(corrections: list[Correction], rows: list[Array], labels: Array) -> list[Array]:
    """For each correction, those labels of its points that something else has changed.

    A point may have the class that was audited, now or after the earlier corrections. It may also
    have the class that all of them leave it with, since they may have been applied before.
    """
    corrected = labels.copy()
    as_audited = []
    for correction, own in zip(corrections, rows, strict=True):
        as_audited.append((labels[own] == correction.old) | (corrected[own] == correction.old))
        corrected[own] = correction.new
    return [
        labels[own][~fits & (labels[own] != corrected[own])]
        for own, fits in zip(rows, as_audited, strict=True)
    ]


def refuse_misfits(frames: list[Misfits]) -> None:
    refuse_lines(
        _each_line_once([frame.elsewhere for frame in frames]),
        "Corrections fit only the very frames that were audited, since filtering, thinning and "
        "rounding change the points. Give those frames, or audit these.",
    )
    refuse_lines(
        _each_line_once([frame.relabelled for frame in frames]),
        "Give the labels that were audited, with the same --label-set and --labels, or delete the "
        "line, or audit these labels.",
    )


def _each_line_once(frames: list[dict[str, str]]) -> list[str]:
    first: dict[str, str] = {}
    for faults in frames:
        for line, fault in faults.items():
            first.setdefault(line, f"{line}: {fault}")
    return list(first.values())
