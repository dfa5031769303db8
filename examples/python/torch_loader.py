"""Train on range images through a PyTorch DataLoader, then score and package the predictions.

Usage: python torch_loader.py [SEMANTICKITTI]. It writes into the current folder, and with no
dataset it simulates one. The network is a toy; put yours in its place.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

import lidartools

STEPS = 60


class RangeImages(Dataset):
    """`frames` holds only a path, so forked and spawned workers both open it for themselves."""

    def __init__(
        self, frames: lidartools.Frames, mean: list[float], deviation: list[float]
    ) -> None:
        self.frames, self.mean, self.deviation = frames, np.float32(mean), np.float32(deviation)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> tuple[str, np.ndarray, np.ndarray]:
        frame = self.frames.read(index, "range_image")
        image = frame["range_image"]
        channels = np.dstack([image["range"], image["xyz"], image["intensity"]])
        scaled = (channels - self.mean) / self.deviation * (image["index"] >= 0)[..., None]
        key = f"{frame['scene']}/{frame['name']}"
        return key, scaled.transpose(2, 0, 1), image["label"].astype(np.int64) - 1


def main(source: str | None = None) -> None:
    if source is None:
        source = "simulated"
        lidartools.simulate(frames=4, sensor="vlp16").save(source, to="semantickitti")
    lidartools.project_range(source, width=512, split="train,valid").save("images.h5")
    train, valid = (lidartools.open("images.h5", split=split) for split in ("train", "valid"))
    statistics = lidartools.describe(train)["channels"]["pixels"]
    scale = statistics["mean"], statistics["deviation"]

    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(5, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, len(train.classes), 1)
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    images = RangeImages(train, *scale)
    sampler = torch.utils.data.RandomSampler(images, num_samples=2 * STEPS)
    for _, channels, classes in DataLoader(images, 2, sampler=sampler, num_workers=2):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(channels), classes, ignore_index=-1).backward()
        optimiser.step()

    for (key,), channels, _ in DataLoader(RangeImages(valid, *scale), num_workers=2):
        path = Path("pixels", f"{key}.npy")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, network(channels).argmax(dim=1)[0].byte().numpy())

    predicted = lidartools.unproject(valid, "pixels", prediction_ids="zero-based", method="knn")
    print(lidartools.evaluate(predicted))
    predicted.save("submission.zip", to="semantickitti-submission")


if __name__ == "__main__":
    main(*sys.argv[1:])
