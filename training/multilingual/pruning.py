"""Narrowing an encoder's feed-forward blocks, so that the same work buys more layers."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.batch import Array
from models.encoder.network import Network
from training.descent import device
from training.multilingual.tuning import Tokens

_DAMPING = 0.01


def narrowed(network: Network, tokens: Tokens, inner: int) -> Network:
    """Keeps `inner` units of each block, and refits their outputs to stand in for the rest on these texts."""
    weights = network.weights()
    for depth, moments in enumerate(_moments(network, tokens)):
        expand, reduce = f"layers.{depth}.expand", f"layers.{depth}.reduce"
        outputs = np.column_stack([weights[f"{reduce}.weight"], weights[f"{reduce}.bias"]])
        kept, outputs = _eliminate(moments, outputs, inner)
        weights[f"{reduce}.weight"], weights[f"{reduce}.bias"] = outputs[:, kept], outputs[:, -1]
        for kind in ("weight", "bias"):
            weights[f"{expand}.{kind}"] = weights[f"{expand}.{kind}"][kept]
    return Network.of(replace(network.shape, inner=inner), weights)


def _moments(network: Network, tokens: Tokens) -> Array:
    """For each layer, the sums of products of its units' activations and of the constant 1."""
    shape, texts = network.shape, np.argsort(tokens.lengths, kind="stable")
    sums = torch.zeros(shape.layers, shape.inner + 1, shape.inner + 1, device=device())
    seen: list[Tensor] = []
    blocks = [layer.get_submodule("reduce") for layer in network.layers]
    hooks = [block.register_forward_pre_hook(lambda _, x: seen.append(x[0])) for block in blocks]
    network.to(device()).eval()
    with torch.no_grad():
        for batch in np.array_split(texts, -(-len(texts) // 32)):
            ids, mask = tokens.padded(batch)
            network(ids, mask)
            for total, activations in zip(sums, seen, strict=True):
                real = functional.pad(activations[mask[:, : activations.shape[1]]], (0, 1), value=1)
                total.addmm_(real.T, real)
            seen.clear()
    for hook in hooks:
        hook.remove()
    return sums.cpu().numpy()


def _eliminate(moments: Array, outputs: Array, count: int) -> tuple[Array, Array]:
    """Optimal Brain Surgeon: drops, one by one, the unit whose loss the others can best make up for."""
    damped = moments.astype(float) + _DAMPING * moments.diagonal().mean() * np.eye(len(moments))
    inverse, refitted = torch.from_numpy(np.linalg.inv(damped)), torch.from_numpy(outputs.astype(float))
    kept = torch.ones(len(moments) - 1, dtype=torch.bool)
    for _ in range(len(kept) - count):
        harm = (refitted.square().sum(0) / inverse.diagonal())[:-1]
        unit = int(harm.masked_fill(~kept, torch.inf).argmin())
        shares = inverse[unit] / inverse[unit, unit]
        refitted.addr_(refitted[:, unit].clone(), shares, alpha=-1)
        inverse.addr_(inverse[:, unit].clone(), shares, alpha=-1)
        kept[unit] = False
    return np.flatnonzero(kept.numpy()), refitted.float().numpy()
