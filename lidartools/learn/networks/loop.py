"""The one training loop."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from lidartools.core.errors import DataError, UsageError, log, plural
from lidartools.learn.model import Training, Weights
from lidartools.learn.networks import losses, runtime
from lidartools.learn.networks.batches import Batches, survey
from lidartools.learn.networks.layers import Standardise
from lidartools.learn.networks.recipe import Recipe
from lidartools.learn.networks.transfer import take_over
from lidartools.run.progress import Progress

OPTIONS = ("epochs", "minutes", "device", "loss")
#: Crops already favour rare classes, and weighting them again costs accuracy.
_LOSS = "ce+lovasz"
_EPOCHS = 100
_DECAY, _WARM_UP = 0.05, 0.03
_MEASURED = 8
#: Fine-tuning takes this share of the rate, and the first model's statistics count as these steps.
_FINE_RATE, _STEPS_INHERITED = 0.25, 72


def fit(recipe: Recipe, training: Training, resume: Weights | None, **own: Any) -> Weights:
    """`own` are settings that the network's `load` needs."""
    began = time.monotonic()
    device = runtime.choose_device(training.options.get("device"))
    with _stop_on_sigterm() as stop, _torch_state(training.threads, device):
        state = _settings(recipe, training, resume) | own
        began -= state["seconds"]
        names = losses.parse(state["loss"])
        batches = Batches(recipe, training, state["frequency"], state["points"], "geo" in names)
        torch.manual_seed(state["seed"])
        network = recipe.network(training.classes).to(device)
        optimiser = _optimiser(network, resume, str(device))
        if training.start and not resume:
            take_over(network, training.start, recipe.network)
        elif not resume:
            _measure(network, batches, state["seed"], stop)
        steps = state["epochs"] * batches.in_epoch if state["epochs"] else math.inf
        seconds = 60 * state["minutes"] if state["minutes"] else math.inf
        highest = recipe.rate * (_FINE_RATE if training.start else 1)

        def share() -> float:
            return max(state["step"] / steps, (time.monotonic() - began) / seconds)

        network.train()
        with Progress(100, "percent") as progress:
            shown = 0
            while not stop.is_set() and ((done := share()) < 1 or not state["step"]):
                progress.advance(int(100 * done) - shown)
                shown = int(100 * done)
                rate = highest * min((done + 1e-3) / _WARM_UP, 1, max(1.5 * (1 - done), 0))
                _step(network, optimiser, batches, state, rate)
                state["step"] += 1
        state["seconds"], finished = time.monotonic() - began, share() >= 1 and state["step"] > 0
        epochs = state["step"] / batches.in_epoch
        log.info("%s (%.1f epochs) on %s", plural(state["step"], "step"), epochs, device)
        arrays = runtime.as_arrays("network", network.state_dict())
        if not finished:
            for number, moments in optimiser.state_dict()["state"].items():
                arrays |= runtime.as_arrays(f"optimiser.{number}", moments)
        elif not state["minutes"]:
            # Without the clock, the same seed gives the same file.
            state["seconds"] = 0.0
        return Weights(state, arrays, finished)


def _settings(recipe: Recipe, training: Training, resume: Weights | None) -> dict[str, Any]:
    """The run's plan and progress. Every random draw follows from `seed` and `step`."""
    given = {name: value for name, value in training.options.items() if value is not None}
    limits = {name: given.get(name) for name in ("epochs", "minutes")}
    for name, value in limits.items():
        if value is not None and not 0 < value < math.inf:
            raise UsageError(f"--{name} must be above 0")
    losses.parse(given.get("loss", _LOSS))
    if resume:
        state = dict(resume.settings)
    else:
        frequency, points = survey(training, recipe.covers)
        state = {"seed": training.seed, "step": 0, "seconds": 0.0, "loss": _LOSS}
        state |= {"epochs": _EPOCHS, "minutes": None, "frequency": frequency, "points": points}
        if start := training.start:
            state |= {"init": start.digest, "loss": start.weights.settings.get("loss", _LOSS)}
    if any(limits.values()):
        state |= limits
    return state | {"loss": given.get("loss", state["loss"])}


def _optimiser(network: nn.Module, resume: Weights | None, device: str) -> torch.optim.AdamW:
    matrices = [values for values in network.parameters() if values.ndim > 1]
    others = [values for values in network.parameters() if values.ndim <= 1]
    groups = [{"params": matrices, "weight_decay": _DECAY}, {"params": others, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    if resume:
        runtime.restore(network, resume, device)
        for number, values in enumerate(matrices + others):
            # The fused step needs each moment laid out in memory as its parameter is.
            optimiser.state[values] = {
                name: torch.empty_like(values).copy_(saved) if name != "step" else saved.to(device)
                for name, saved in runtime.as_tensors(f"optimiser.{number}", resume.arrays).items()
            }
    return optimiser


def _measure(network: nn.Module, batches: Batches, seed: int, stop: threading.Event) -> None:
    """Take the means and deviations of the inputs from the first batches that have labels."""
    scalers = [layer for layer in network.modules() if isinstance(layer, Standardise)]
    for scaler in scalers:
        scaler.measuring = True
    drawn = (batches.draw(seed, step) for step in range(max(_MEASURED, batches.in_epoch)))
    for count, batch in enumerate(filter(None, drawn), 1):
        with torch.no_grad():
            runtime.forward(network.eval(), batch[0])
        if count == _MEASURED or stop.is_set():
            break
    for scaler in scalers:
        scaler.measuring = False


def _step(
    network: nn.Module,
    optimiser: torch.optim.AdamW,
    batches: Batches,
    state: dict[str, Any],
    rate: float,
) -> None:
    batch = batches.draw(state["seed"], state["step"])
    if batch is None or not batch[1].any():
        return
    inputs, label, anisotropy = batch
    torch.manual_seed(np.random.default_rng([state["seed"], 3, state["step"]]).integers(2**63))
    for group in optimiser.param_groups:
        group["lr"] = rate
    averaged = state["step"] + (_STEPS_INHERITED if "init" in state else 0)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            # A few crops are a poor sample, so prediction's statistics average many batches.
            layer.momentum = max(0.01, 8 / (averaged + 8))
    scores = runtime.forward(network, inputs)
    rows = np.flatnonzero(label)
    known, target, frequency, border = (
        torch.as_tensor(values, device=scores.device)
        for values in (rows, label[rows] - np.int64(1), state["frequency"], anisotropy[rows])
    )
    names = losses.parse(state["loss"])
    loss = losses.total(names, scores.index_select(0, known), target, frequency, border)
    optimiser.zero_grad()
    loss.backward()
    if not nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True).isfinite():
        raise DataError(
            f"training diverged at step {state['step']:,}. Look for wild coordinates or "
            "intensities with lidartools check."
        )
    optimiser.step()


@contextmanager
def _stop_on_sigterm() -> Iterator[threading.Event]:
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return
    earlier = signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        yield stop
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL if earlier is None else earlier)


@contextmanager
def _torch_state(threads: int, device: torch.device) -> Iterator[None]:
    """Leaves a Python caller's threads and random numbers as they were."""
    earlier = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        torch.set_num_threads(earlier)
