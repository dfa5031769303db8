"""A network on a device, and its state as plain arrays."""

import numpy as np
import torch
from torch import Tensor, nn

from lidartools.core.content import Array, Layer
from lidartools.core.errors import DataError, UsageError
from lidartools.learn.model import Segmented, Weights


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    known = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if name not in known:
        raise UsageError(
            f"PyTorch has no device {name!r} here. Give --device {' or '.join(known)}."
        )
    return torch.device(name)


def forward(network: nn.Module, batch: Layer) -> Tensor:
    device = next(network.parameters()).device
    inputs = {name: torch.from_numpy(values).to(device) for name, values in batch.items()}
    # Emulated bfloat16 is slower than float32, so only where the processor has it.
    native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    with torch.autocast("cpu", torch.bfloat16, enabled=native and network.training):
        return network(**inputs).float()


def probabilities(network: nn.Module, batch: Layer) -> Array:
    with torch.inference_mode():
        return forward(network, batch).softmax(1).cpu().numpy()


def best(votes: Array) -> Array:
    return (votes.argmax(-1) + 1).astype(np.uint16)


def handed_down(votes: Array, group_of: Array) -> Segmented:
    """Each point with the votes of its voxel or superpoint."""
    return Segmented(best(votes)[group_of], lambda rows: votes[group_of[rows]])


def as_arrays(prefix: str, state: dict[str, Tensor]) -> Layer:
    return {f"{prefix}.{name}": values.cpu().numpy().copy() for name, values in state.items()}


def as_tensors(prefix: str, arrays: Layer) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}."): torch.tensor(np.asarray(values))
        for name, values in arrays.items()
        if name.startswith(f"{prefix}.")
    }


def restore(network: nn.Module, weights: Weights, device: str | None) -> nn.Module:
    """The network with these weights, ready to predict."""
    state = as_tensors("network", weights.arrays)
    if _shapes(state) != _shapes(network.state_dict()):
        raise DataError(
            "the model file's weights do not fit its network. It is damaged or from another "
            "version: train it again."
        )
    network.load_state_dict(state)
    return network.to(choose_device(device)).eval()


def _shapes(state: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: values.shape for name, values in state.items()}
