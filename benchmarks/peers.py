"""The same work as other tools do it. As a script, it scores a dataset in plain NumPy."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from lidartools.core.label_files import load_label_set

CLASSES = 20
TABLE = np.zeros(2**16, np.int32)
for raw_id, number in load_label_set("semantickitti").ids.items():
    TABLE[raw_id] = number


def range_image(xyz: Any, intensity: Any, label: Any) -> dict[str, Any]:
    """The devkit's method: angles in float32, a sort by range, and a scatter from far to near."""
    up, down = np.radians(np.float32([3, -25]))
    distance = np.linalg.norm(xyz, axis=1)
    yaw, pitch = -np.arctan2(xyz[:, 1], xyz[:, 0]), np.arcsin(xyz[:, 2] / (distance + 1e-8))
    column = np.floor(0.5 * (yaw / np.pi + 1) * 2048).clip(0, 2047).astype(np.int32)
    row = np.floor((1 - (pitch - down) / (up - down)) * 64).clip(0, 63).astype(np.int32)
    inwards = np.argsort(distance)[::-1]
    pixels = row[inwards], column[inwards]
    channels = {
        "range": distance,
        "xyz": xyz,
        "intensity": intensity,
        "label": label.astype(np.int32),
    }
    image = {}
    for name, values in {**channels, "index": np.arange(len(xyz), dtype=np.int32)}.items():
        image[name] = np.full((64, 2048, *values.shape[1:]), -1, values.dtype)
        image[name][pixels] = values[inwards]
    return image


def confusion(truth: Any, predicted: Any) -> Any:
    cells = TABLE[truth & 0xFFFF] * CLASSES + TABLE[predicted & 0xFFFF]
    return np.bincount(cells, minlength=CLASSES**2).reshape(CLASSES, CLASSES)


def knn(ranges: Any, classes: Any, distance: Any, row: Any, column: Any) -> Any:
    """RangeNet++'s vote, with its defaults, through PyTorch's unfold and topk."""
    import torch
    from torch.nn.functional import unfold

    pixel = row * ranges.shape[1] + column
    near, voters = (
        unfold(image.float()[None, None], 5, padding=2)[0][:, pixel] for image in (ranges, classes)
    )
    near[near < 0] = torch.inf
    near[12] = distance
    squares = torch.arange(-2, 3) ** 2
    bell = torch.exp(-(squares[:, None] + squares) / 2).reshape(-1, 1)
    gaps, chosen = ((near - distance).abs() * (1 - bell / bell.sum())).topk(
        5, dim=0, largest=False, sorted=False
    )
    voters = voters.gather(0, chosen).long() * (gaps <= 1)
    votes = torch.zeros(CLASSES, len(pixel)).scatter_add_(0, voters, torch.ones(voters.shape))
    most, winner = votes[1:].max(dim=0)
    return torch.where(most > 0, winner + 1, classes[row, column].long())


def _score(root: Path, by_range: bool) -> None:
    """One frame after another, a matrix for each bin, counted with `add.at` as the devkit does."""
    bins = [(low, low + 10) for low in range(0, 50, 10)] if by_range else [None]
    matrices = np.zeros((len(bins), CLASSES, CLASSES), np.int64)
    for path in sorted(root.glob("sequences/08/labels/*.label")):
        files = path, path.parent.with_name("predictions") / path.name
        truth, predicted = (TABLE[np.fromfile(file, np.uint32) & 0xFFFF] for file in files)
        if by_range:
            scan = np.fromfile(path.parent.with_name("velodyne") / f"{path.stem}.bin", np.float32)
            distance = np.linalg.norm(scan.reshape(-1, 4)[:, :3], axis=1)
        for matrix, ends in zip(matrices, bins, strict=True):
            inside = (distance > ends[0]) & (distance < ends[1]) if ends else slice(None)
            np.add.at(matrix, (truth[inside], predicted[inside]), 1)
    for matrix in matrices[:, 1:]:
        hits = matrix[:, 1:].diagonal()
        union = matrix.sum(axis=1) + matrix[:, 1:].sum(axis=0) - hits
        print(f"{np.mean(hits / np.maximum(union, 1)):.3f}")


if __name__ == "__main__":
    _score(Path(sys.argv[1]), "--by-range" in sys.argv)
