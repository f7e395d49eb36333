"""A body gives each token a vector, a head pools them, and dense layers decide. An MLP is the last alone."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from models.manifest import Task
from schemas.errors import TamizError
from training.toolkit.specs import Head, Mlp, Neural

_ACTIVATIONS = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "linear": nn.Identity,
}
_NARROWEST = 4
_KERNELS = (1, 3, 5)


class Transformer(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.width: int = model.config.hidden_size

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        tokens: Tensor = self.model(input_ids=ids, attention_mask=mask)[0]
        return tokens

    def freeze(self, count: int) -> None:
        """Trains only what follows the first `count` layers, so that no gradient has to pass through them."""
        depth = self.model.config.num_hidden_layers
        stacks = [each for each in self.model.modules() if isinstance(each, nn.ModuleList) and len(each) == depth]
        self.model.requires_grad_(False)
        if not stacks:
            raise TamizError("frozen_layers cannot be used with this encoder, whose layers share their weights")
        stacks[0][count:].requires_grad_(True)


class Lookup(nn.Module):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.vectors = nn.Embedding.from_pretrained(table)
        self.width = table.shape[1]

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        tokens: Tensor = self.vectors(ids)
        return tokens


Body = Transformer | Lookup


class Reader(nn.Module):
    """Token ids to one vector for each text. Padding leaves no trace in it."""

    def __init__(self, body: Body, head: Head = "pooled", units: int = 0) -> None:
        super().__init__()
        self.body, self.head, self.width = body, head, body.width
        if head == "cnn":
            self.filters = nn.ModuleList(nn.Conv1d(body.width, units, size, padding=size // 2) for size in _KERNELS)
            self.width = units * len(_KERNELS)
        elif head != "pooled":
            cell, both_ways = nn.GRU if head == "bigru" else nn.LSTM, head != "lstm"
            self.recurrent = cell(body.width, units, batch_first=True, bidirectional=both_ways)
            self.width = units * (1 + both_ways)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        real = mask.unsqueeze(-1).float()
        tokens = self.body(ids, mask).float() * real
        if self.head == "pooled":
            pooled: Tensor = tokens.sum(1) / real.sum(1)
            return pooled
        with torch.autocast(tokens.device.type, enabled=False):
            if self.head == "cnn":
                states = torch.cat([each(tokens.transpose(1, 2)) for each in self.filters], 1).transpose(1, 2).relu()
            else:
                packed = pack_padded_sequence(tokens, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
                states = pad_packed_sequence(self.recurrent(packed)[0], True, total_length=ids.shape[1])[0]
        return (states * real + (real - 1) * 2).amax(1)


class Dense(nn.Module):
    def __init__(self, spec: Neural, task: Task, inputs: int, goals: Tensor) -> None:
        super().__init__()
        widths = [inputs, *(spec.widths or (shaped(spec) if isinstance(spec, Mlp) else ()))]
        layers: list[nn.Module] = [] if isinstance(spec, Mlp) else [nn.Dropout(spec.dropout)]
        for before, after in pairwise(widths):
            norm = [nn.BatchNorm1d(after)] if spec.batch_norm else []
            layers += [nn.Linear(before, after), *norm, _ACTIVATIONS[spec.activation](), nn.Dropout(spec.dropout)]
        self.layers, self.task = nn.Sequential(*layers, nn.Linear(widths[-1], goals.shape[1])), task
        # A regression is learned in standard units, whatever the user's are.
        self.centre, self.spread = float(goals.mean()), float(goals.std(correction=0)) or 1.0

    def logits(self, inputs: Sequence[Tensor]) -> Tensor:
        logits: Tensor = self.layers(torch.cat(list(inputs), 1)).float()
        return logits

    def losses(self, inputs: Sequence[Tensor], goals: Tensor) -> Tensor:
        logits = self.logits(inputs)
        if self.task == "multiclass":
            return -(logits.log_softmax(1) * goals).sum(1)
        if self.task == "multilabel":
            return nn.functional.binary_cross_entropy_with_logits(logits, goals, reduction="none").mean(1)
        return (logits - (goals - self.centre) / self.spread).square().sum(1)

    def forward(self, *inputs: Tensor) -> Tensor:
        logits = self.logits(inputs)
        if self.task == "regression":
            return logits * self.spread + self.centre
        return logits.softmax(1) if self.task == "multiclass" else logits.sigmoid()


def shaped(spec: Mlp) -> list[int]:
    """The hidden layers' widths. The widest has `units`, and each step away from it halves that."""
    middle = (spec.layers - 1) // 2
    narrowing = [*range(spec.layers - middle)]
    halvings = {
        "brick": [0] * spec.layers,
        "funnel": [*range(spec.layers)],
        "long-funnel": [0] * middle + narrowing,
        "triangle": [*reversed(range(spec.layers))],
        "rhombus": [*range(middle, 0, -1), *narrowing],
        "diamond": [1] * middle + narrowing,
    }[spec.shape]
    return [max(min(_NARROWEST, spec.units), spec.units >> times) for times in halvings]
