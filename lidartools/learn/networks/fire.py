"""The layers of SqueezeSegV2 (Wu et al., 2019). Only the width of an image is ever halved."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lidartools.learn.networks.layers import Standardise

#: x, y, z, intensity and range.
CHANNELS = 5
#: Those, their four `slopes`, and the mask.
_INPUTS = CHANNELS + 5
_DROPOUT = 0.1


def _convolution(before: int, after: int, size: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(before, after, size, (1, stride), size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(True))


def slopes(images: Tensor) -> Tensor:
    """The surface's tilt and step in range from the pixel above, and from the one to the left.

    These are centimetres in coordinates of tens of metres, which a short run does not learn to see.
    """
    found = []
    for axis, towards in ((1, 2), (2, 4)):
        step = images.diff(dim=axis, prepend=images.narrow(axis, 0, 1))
        tilt = step[..., towards] / (step[..., :3].norm(dim=3) + 1e-3)
        filled = images[..., 4] >= 0
        both = filled & filled.roll(1, axis)
        found += [tilt * both, (10 * step[..., 4]).asinh() * both]
    return torch.stack(found, 3)


class Fire(nn.Module):
    """Squeeze, then expand by 1 x 1 and 3 x 3. A fire deconvolution doubles the width between."""

    def __init__(self, before: int, squeezed: int, after: int, widen: bool = False) -> None:
        super().__init__()
        self.squeeze = _convolution(before, squeezed, 1)
        if widen:
            double = nn.ConvTranspose2d(squeezed, squeezed, (1, 4), (1, 2), (0, 1), bias=False)
            linear = torch.tensor([0.25, 0.75, 0.75, 0.25])
            double.weight.data = torch.eye(squeezed)[:, :, None, None] * linear
            self.squeeze.append(double)
        self.expand = nn.ModuleList(_convolution(squeezed, after // 2, size) for size in (1, 3))

    def forward(self, image: Tensor) -> Tensor:
        squeezed = self.squeeze(image)
        return torch.cat([expand(squeezed) for expand in self.expand], 1)


class Context(nn.Module):
    """Context aggregation: gates a pixel by the maxima near it, which outlast dropped returns."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            # The 7 x 7 maximum, in 14 comparisons.
            nn.MaxPool2d((1, 7), 1, (0, 3)), nn.MaxPool2d((7, 1), 1, (3, 0)),
            nn.Conv2d(channels, channels // 16, 1), nn.ReLU(),
            nn.Conv2d(channels // 16, channels, 1), nn.Sigmoid(),
        )  # fmt: skip

    def forward(self, image: Tensor) -> Tensor:
        return image * self.gate(image)


class RecurrentCrf(nn.Module):
    """Three rounds of mean field over 3 x 5 pixels, with a learnt compatibility of classes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.appearance, self.smoothness = (
            nn.Parameter(weight * (torch.eye(classes) - 1)) for weight in (0.1, 0.02)
        )

    def forward(self, scores: Tensor, xyz: Tensor, mask: Tensor) -> Tensor:
        """All are [images, height, width, channels]."""
        height, width = scores.shape[1:3]
        places = [
            (row, column) for row in range(3) for column in range(5) if (row, column) != (1, 2)
        ]

        def neighbours(image: Tensor) -> Tensor:
            padded = functional.pad(image, (0, 0, 2, 2, 1, 1))
            return torch.stack([padded[:, r : r + height, c : c + width] for r, c in places], 3)

        apart = scores.new_tensor([(r - 1) ** 2 + (c - 2) ** 2 for r, c in places])
        near = (-apart / (2 * 0.9**2)).exp() * neighbours(mask)[..., 0]
        alike = (-(neighbours(xyz) - xyz[:, :, :, None]).square().sum(4) / (2 * 0.3**2)).exp()
        kernels = torch.stack([near * alike, near], 3)
        compatibility, refined = torch.cat([self.appearance, self.smoothness]), scores
        for _ in range(3):
            refined = scores + (kernels @ neighbours(refined.softmax(3))).flatten(3) @ compatibility
        return refined


class SqueezeSegV2(nn.Module):
    def __init__(self, classes: int, crf: bool = False) -> None:
        super().__init__()
        pool = nn.MaxPool2d(3, (1, 2), 1)
        self.standardise = Standardise(_INPUTS - 1)
        self.skip = _convolution(_INPUTS, 64, 1)
        stages = [
            [_convolution(_INPUTS, 64, 3, 2), Context(64)],
            [pool, Fire(64, 16, 128), Context(128), Fire(128, 16, 128), Context(128)],
            [pool, Fire(128, 32, 256), Fire(256, 32, 256)],
            [pool, Fire(256, 48, 384), Fire(384, 48, 384), Fire(384, 64, 512), Fire(512, 64, 512)],
        ]
        self.down = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        sizes = (512, 64, 256), (256, 32, 128), (128, 16, 64), (64, 16, 64)
        self.up = nn.ModuleList(Fire(*size, widen=True) for size in sizes)
        self.head = nn.Sequential(nn.Dropout2d(_DROPOUT), nn.Conv2d(64, classes, 3, padding=1))
        self.crf = RecurrentCrf(classes) if crf else None
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """Logits for each pixel of [images, height, width, CHANNELS], where range -1 is empty."""
        mask = images[..., -1:] >= 0
        inputs = torch.cat([images, slopes(images)], 3)
        inputs = torch.cat([self.standardise(inputs, mask[..., 0]) * mask, mask], 3)
        image = inputs.permute(0, 3, 1, 2)
        skips = [self.skip(image)]
        for stage in self.down:
            skips.append(image := stage(image))
        for stage, skip in zip(self.up, skips[-2::-1], strict=True):
            image = stage(image) + skip
        scores = self.head(image).permute(0, 2, 3, 1).float()
        if self.crf:
            scores = self.crf(scores, images[..., :3], mask.float())
        return scores.flatten(0, 2)
