"""Boosted trees: grown by LightGBM, kept as arrays, and walked by a kernel of ours."""

from typing import Any

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import require
from lidartools.kernels.forest import MOST_LEAVES, sum_votes

LEAVES = 24
#: The arrays of an ensemble.
PARTS = ("parent", "feature", "threshold", "value")
SETTINGS = {
    "objective": "multiclass",
    "num_leaves": LEAVES,
    "min_data_in_leaf": 20,
    "lambda_l2": 10.0,
    "feature_fraction": 0.12,
    "max_bin": 127,
    # With these two, the trees do not depend on the number of threads.
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def library() -> Any:
    return require("lightgbm", "learn", "training a forest")


def grow(
    features: Array, target: Array, rounds: int, seed: int, threads: int, best_splits: bool = False,
    weights: Array | None = None,
) -> Any:  # fmt: skip
    """`target` numbers two or more classes from 0. Each round grows a tree for each.

    A split tries one random threshold of each feature, or with `best_splits` all of them.
    """
    own = {"num_class": int(target.max()) + 1, "seed": seed % 2**31, "num_threads": threads}
    own["extra_trees"] = not best_splits
    # Fewer trees take longer steps, so that a small forest is not also an unfinished one.
    settings = SETTINGS | own | {"learning_rate": min(10 / rounds, 0.3)}
    lightgbm = library()
    return lightgbm.train(settings, lightgbm.Dataset(features, target, weight=weights), rounds)


def grow_random(
    features: Array, target: Array, rounds: int, seed: int, threads: int,
    weights: Array | None = None,
) -> dict[str, Array]:  # fmt: skip
    return as_arrays(grow(features, target, rounds, seed, threads, weights=weights))


def grow_mixed(
    features: Array, target: Array, rounds: int, seed: int, threads: int
) -> dict[str, Array]:
    """The mean of two ensembles, which share the rounds.

    A map's classes part at exact heights, which only the best splits find. Random ones are less
    taken in by the few buildings of a training set.
    """
    shares = {True: rounds - rounds // 2, False: rounds // 2}
    halves = [
        as_arrays(grow(features, target, share, seed, threads, best_splits))
        for best_splits, share in shares.items()
        if share
    ]
    arrays = {name: np.concatenate([half[name] for half in halves]) for name in PARTS}
    arrays["value"] /= len(halves)
    return arrays


def as_arrays(booster: Any) -> dict[str, Array]:
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    arrays = blank(len(roots))

    def read(tree: int, node: dict[str, Any]) -> int:
        """Returns the node's leaf before it was split, which its left side keeps."""
        if "split_index" not in node:
            leaf = node.get("leaf_index", 0)
            arrays["value"][tree, leaf] = node["leaf_value"]
            return leaf
        place, leaf = (tree, node["split_index"]), read(tree, node["left_child"])
        read(tree, node["right_child"])
        arrays["parent"][place], arrays["feature"][place] = leaf, node["split_feature"]
        arrays["threshold"][place] = int(node["threshold"])
        return leaf

    for number, root in enumerate(roots):
        read(number, root)
    return arrays


def blank(trees: int) -> dict[str, Array]:
    """Trees of one leaf: no byte is above a threshold of 255."""
    splits = trees, LEAVES - 1
    return {
        "parent": np.zeros(splits, np.uint8),
        "feature": np.zeros(splits, np.uint8),
        "threshold": np.full(splits, 255, np.uint8),
        "value": np.zeros((trees, LEAVES), np.float32),
    }


def fit_together(arrays: dict[str, Array], features: int) -> bool:
    """Whether the kernel, which checks no index, stays inside its arrays."""
    parent, feature, threshold, value = (arrays[name] for name in PARTS)
    return bool(
        all(part.dtype == np.uint8 and part.ndim == 2 for part in (parent, feature, threshold))
        and parent.shape == feature.shape == threshold.shape
        and parent.shape[1] < MOST_LEAVES
        and (value.dtype, value.shape) == (np.float32, (len(parent), parent.shape[1] + 1))
        and (feature < features).all()
        and (parent <= np.arange(parent.shape[1])).all()
        and np.isfinite(value).all()
    )


def votes(arrays: dict[str, Array], features: Array, classes: int) -> Array:
    """Each class's score [classes, cells] for features [features, cells]."""
    scores = np.empty((classes, features.shape[1]), np.float32)
    parent, feature, threshold, value = (arrays[name] for name in PARTS)
    tables = np.pad(value, ((0, 0), (0, MOST_LEAVES - value.shape[1])))
    # Many splits make the same test, which is then tried once.
    tests, test_of = np.unique(feature.astype(np.uint16) << 8 | threshold, return_inverse=True)
    sum_votes(features, tests, parent, test_of.astype(np.int32), tables, scores)
    return scores
