"""How often the interval from one map holds the true score, on simulated surveys."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import ndtri

import lidartools
from benchmarks.data import Inputs
from benchmarks.measure import heading, row

SIDE, SPACING, TRIALS = 1000, 5, 200
SHARES, WRONG = np.array([0.6, 0.3, 0.1]), 0.15


def survey(seed: int, reach: float, side: int = SIDE) -> dict[str, np.ndarray]:
    """Three classes in patches, and errors that clump over about `reach` metres.

    A wrong point takes the next class, so the true scores follow from the shares.
    """
    random, count = np.random.default_rng(seed), side // SPACING

    def field(reach: float) -> np.ndarray:
        """Standard normal at each point. Its correlation falls to 1/e at `reach`."""
        sigma = reach / 2 / SPACING
        if sigma < 0.5:
            return random.normal(size=count**2)
        margin = int(4 * sigma)
        noise = random.normal(size=(count + 2 * margin,) * 2)
        smooth = gaussian_filter(noise, sigma)[margin:-margin, margin:-margin]
        return smooth.ravel() * 2 * np.sqrt(np.pi) * sigma

    label = np.searchsorted(ndtri(np.cumsum(SHARES)[:-1]), field(20))
    wrong = (field(reach) + field(0)) / np.sqrt(2) < ndtri(WRONG)
    xy = (np.indices((count, count)).reshape(2, -1).T + 0.5) * SPACING + [292_000, 6_832_000]
    xyz = np.column_stack([xy, np.zeros(len(xy))])
    return {"xyz": xyz, "label": label + 1, "prediction": (label + wrong) % 3 + 1}


def true_scores() -> dict[str, float]:
    iou = SHARES * (1 - WRONG) / (SHARES + np.roll(SHARES, 1) * WRONG)
    return {"accuracy": 1 - WRONG, "miou": float(iou.mean())}


def coverage(reach: float, block_size: float | None, trials: range) -> dict[str, float]:
    """The share of trials whose interval holds each score, and the median size of block."""
    intervals = [
        lidartools.evaluate(
            lidartools.from_arrays(**survey(seed, reach)), ci=True, block_size=block_size
        )["ci"]
        for seed in trials
    ]
    held = {
        name: float(np.mean([ci[name][0] <= truth <= ci[name][1] for ci in intervals]))
        for name, truth in true_scores().items()
    }
    return held | {"size": float(np.median([ci["block_size"] for ci in intervals]))}


def run(inputs: Inputs) -> None:
    heading("errors alike over", "blocks", "holds the accuracy", "holds the mIoU")
    for reach in (0, 50, 100, 200):
        for stated in (None, 50):
            found = coverage(reach, stated, range(TRIALS))
            blocks = f"{found['size']:g} m" + ("" if stated else ", chosen")
            row(f"{reach} m", blocks, f"{found['accuracy']:.0%}", f"{found['miou']:.0%}")
