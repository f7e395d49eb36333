"""The one gradient-descent loop: AdamW with warm-up and decay, checkpoints, and early stopping."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from models.batch import Array

T = TypeVar("T")
_CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Schedule:
    epochs: int
    rate: float
    decay: float = 0.01
    warm_up: float = 0.06
    patience: int | None = None
    """Stop after this many epochs with no better validation score."""
    averaged: bool = False
    """End with the mean of the weights after the last two epochs, which overfits less than the last does."""


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision() -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_available() and torch.cuda.is_bf16_supported())


def batches_by_length(lengths: Array, size: int, random: np.random.Generator, span: int = 20) -> list[Array]:
    """Rows in shuffled batches of about one length, so that little is padding. `span` batches are sorted together."""
    rows = random.permutation(len(lengths))
    pools = np.split(rows, range(0, len(rows), span * size))
    pools = [pool[np.argsort(lengths[pool], kind="stable")] for pool in pools]
    batches = [pool[at : at + size] for pool in pools for at in range(0, len(pool), size)]
    return [batches[at] for at in random.permutation(len(batches))]


def descend(
    module: nn.Module,
    batches: Callable[[np.random.Generator], Sequence[T]],
    loss: Callable[[T], Tensor],
    schedule: Schedule,
    seed: int,
    *,
    groups: Sequence[dict[str, Any]] | None = None,
    validate: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    progress: Callable[[int, int], None] = lambda step, steps: None,
) -> None:
    """Train `module` in place, on its own device, and leave it in evaluation mode.

    `batches` gives one epoch's batches, the same number each time. `groups` are AdamW's parameter groups. With
    `validate` (higher is better), the best epoch's weights are kept. A run that finds its `checkpoint` goes on from it,
    to the result that it would have reached unbroken.
    """
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(groups or trained, schedule.rate, weight_decay=schedule.decay, fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    state: dict[str, Any] = {"step": 0, "score": -np.inf, "best": None, "stale": 0}
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        module.load_state_dict(state.pop("module"))
        optimiser.load_state_dict(state.pop("optimiser"))
    saved = time.monotonic()

    for epoch in range(schedule.epochs):
        epoch_batches = batches(np.random.default_rng([seed, epoch]))
        steps, first = len(epoch_batches) * schedule.epochs, len(epoch_batches) * epoch
        if state["step"] >= first + len(epoch_batches):
            continue
        module.train()
        for step in range(state["step"], first + len(epoch_batches)):
            if checkpoint and time.monotonic() - saved > _CHECKPOINT_SECONDS:
                _save(checkpoint, {**state, "module": module.state_dict(), "optimiser": optimiser.state_dict()})
                saved = time.monotonic()
            _seed(seed * 1_000_003 + step, trained[0].device)
            share = min(
                (step + 1) / max(1.0, schedule.warm_up * steps), (steps - step) / (steps * (1 - schedule.warm_up))
            )
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min(1.0, share)
            with mixed_precision():
                error = loss(epoch_batches[step - first])
            error.backward()
            nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            state["step"] = step + 1
            progress(step + 1, steps)
        module.eval()
        if schedule.averaged and epoch == schedule.epochs - 2:
            state["earlier"] = copy.deepcopy(module.state_dict())
        if validate:
            with torch.no_grad():
                score = float(validate())
            state["stale"] += 1
            if score > state["score"]:
                state.update(score=score, best=copy.deepcopy(module.state_dict()), stale=0)
            if state["stale"] == schedule.patience:
                break
    if earlier := state.get("earlier"):
        module.load_state_dict({name: (last + earlier[name]) / 2 for name, last in module.state_dict().items()})
    if state["best"]:
        module.load_state_dict(state["best"])
    if checkpoint:
        checkpoint.unlink(missing_ok=True)


def _seed(seed: int, where: torch.device) -> None:
    """Dropout follows from the step alone, so that a checkpoint needs no random state."""
    (torch.cuda.manual_seed if where.type == "cuda" else torch.default_generator.manual_seed)(seed)


def _save(path: Path, state: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, partial := path.with_suffix(".partial"))
    partial.replace(path)
