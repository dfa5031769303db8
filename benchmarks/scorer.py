"""`Scorer.update` beside torchmetrics' `MulticlassJaccardIndex`, on one core."""

from functools import partial
from typing import Any

import numpy as np

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import agree, duration, heading, race, row

_IGNORED = 255
#: A range image of half a turn, so that a scan fills one.
_IMAGE = (64, 1024)


def run(inputs: Inputs) -> None:
    import torch
    from torchmetrics.classification import MulticlassJaccardIndex

    torch.set_num_threads(1)
    frames = lidartools.open(inputs.scans)
    count = len(frames.classes)
    labels = [frames.read(index, "label")["label"] for index in range(min(len(frames), 8))]
    heading("batch", "Scorer", "torchmetrics", "ratio", "with `validate_args=False`", "ratio")
    for name, arrays in _batches(labels, count).items():
        batches = [tuple(map(torch.from_numpy, pair)) for pair in arrays]
        ours = lidartools.Scorer(classes=count, rule="torchmetrics")
        peers = [
            MulticlassJaccardIndex(count, ignore_index=_IGNORED, validate_args=validate)
            for validate in (True, False)
        ]
        own, *others = race(
            (partial(_update, ours, 1), batches),
            *((partial(_update, peer, -1), batches) for peer in peers),
        )
        for peer in peers:
            agree(abs(ours.compute()["miou"] - float(peer.compute())) < 1e-6, f"mIoU of {name}")
        cells = [cell for other in others for cell in (duration(other), f"{other / own:.1f}x")]
        row(name, duration(own), *cells)


def _update(metric: Any, order: int, batch: tuple[Any, Any]) -> None:
    """torchmetrics takes the prediction first."""
    metric.update(*batch[::order])


def _batches(labels: list[np.ndarray], count: int) -> dict[str, list[tuple[Any, Any]]]:
    """Each scan's true classes, with logits that are right for about four points in five."""
    random, scans, images = np.random.default_rng(0), [], []
    for classes in labels:
        label = np.where(classes > 0, classes.astype(np.int64) - 1, _IGNORED)
        logits = random.standard_normal((len(label), count), np.float32)
        logits[np.arange(len(label)), label % count] += 3
        scans.append((label, logits))
        pixels = np.resize(np.arange(len(label)), (2, *_IMAGE))
        images.append((label[pixels], np.ascontiguousarray(np.moveaxis(logits[pixels], -1, 1))))
    return {
        "a scan's classes, int64": [(label, logits.argmax(axis=1)) for label, logits in scans],
        f"a scan's logits, [N, {count}]": scans,
        f"logits of images, {list(images[0][1].shape)}": images,
    }
