"""Does `select` choose better training frames than chance, or than even spacing?

    python -m benchmarks.selection semantickitti/

Each way chooses from --split train, a forest learns from its choice, and --split valid scores it.
A seed changes the forest, the random choice and where even spacing starts, but not `select`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import lidartools

WAYS = ("labels", "geometry", "random", "even")


def choose(source: Path, way: str, count: int, seed: int) -> list[str]:
    if way in ("labels", "geometry"):
        return lidartools.select(source, split="train", labels="common", count=count, by=way)
    keys, random = lidartools.open(source, split="train").keys, np.random.default_rng(seed)
    even = (np.arange(count) + random.random()) * len(keys) / count
    rows = even.astype(int) if way == "even" else random.choice(len(keys), count, replace=False)
    return [keys[row] for row in rows]


def score(source: Path, keys: list[str], seed: int, scratch: Path) -> float:
    chosen, model = scratch / "frames.txt", scratch / "forest.h5"
    chosen.write_text("\n".join(keys))
    lidartools.train(
        source, frames_from=chosen, labels="common", seed=seed, trees=40, samples=30_000,
        output=model,
    )  # fmt: skip
    return lidartools.evaluate(lidartools.predict(source, split="valid", model=model))["miou"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[3, 6])
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    print(f"| frames | {' | '.join(WAYS)} |\n|{' --- |' * (len(WAYS) + 1)}")
    with tempfile.TemporaryDirectory() as scratch:
        for count in given.counts:
            cells = []
            for way in WAYS:
                scores = [
                    100 * score(given.source, choose(given.source, way, count, s), s, Path(scratch))
                    for s in range(given.seeds)
                ]
                cells.append(f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}")
            print(f"| {count} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
