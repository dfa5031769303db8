"""`train --init`: what a new network takes from the one that it starts from."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lidartools.core.errors import DataError, UsageError, listed, log
from lidartools.core.labels import LabelSet
from lidartools.learn.domain import joined
from lidartools.learn.model import Start, Weights
from lidartools.learn.registry import NETWORKS
from lidartools.store.models import Trained, read_model


def read_first(path: Path, model: str | None, chooses_columns: bool) -> Trained:
    """The model to start from. Options that it settles are refused."""
    first = read_model(path)
    if first.model not in NETWORKS:
        raise UsageError(
            f"{path} is a {first.model}, whose trees cannot be adjusted once they are grown. Drop "
            "--init, and train on its frames and the new ones together."
        )
    if model not in (None, first.model):
        raise UsageError(f"{path} is {first.model}, and cannot become {model}. Drop --model.")
    if chooses_columns:
        raise UsageError(
            f"{path} settles what the network reads: {listed(first.columns)}. "
            "Drop --without and --no-intensity."
        )
    return first


def start_from(first: Trained, label_set: LabelSet, columns: tuple[str, ...]) -> Start:
    """`columns` are those of the first model's that the new frames offer."""
    if lacking := [name for name in first.columns if name not in columns]:
        raise DataError(
            f"the model of --init relies on {listed(lacking)}, and these frames have none to use. "
            "Start from one that was trained without, or drop --init."
        )
    rows = {name: row for row, name in enumerate(first.label_set.names)}
    kept = {row: rows[name] for row, name in enumerate(label_set.names) if name in rows}
    if new := [name for name in label_set.names if name not in rows]:
        log.warning("the model of --init has no class %s: these start from nothing", listed(new))
    weights = Weights(first.settings, first.arrays)
    return Start(weights, len(first.label_set), kept, first.heading()["digest"])


def having_seen(trained: Trained, first: Trained) -> Trained:
    """What the first model learnt from is no test of the new one either."""
    own = set(trained.fingerprints)
    pairs = zip(first.frames, first.fingerprints, strict=True)
    earlier = [(frame, fingerprint) for frame, fingerprint in pairs if fingerprint not in own]
    return replace(
        trained,
        frames=[frame for frame, _ in earlier] + trained.frames,
        fingerprints=[fingerprint for _, fingerprint in earlier] + trained.fingerprints,
        marks=np.union1d(first.marks, trained.marks),
        augmented=list(dict.fromkeys([*first.augmented, *trained.augmented])),
        recorded=sorted({*first.recorded, *trained.recorded}),
        domain=joined([domain for domain in (first.domain, trained.domain) if domain]),
    )
