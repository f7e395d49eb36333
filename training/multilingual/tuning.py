"""Fine-tuning a `Network` on tokenised texts, and running it over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from models.batch import Array
from models.encoder.network import Network
from training.dataset import FOUR_LABELS
from training.descent import Schedule, batches_by_length, descend, device, mixed_precision
from training.multilingual.plan import Descent
from training.multilingual.rows import Rows
from training.progress import progress

LABELS = len(FOUR_LABELS)
_LONGEST = 144
_TARGETED_SHARE = 7 / 8
"""Of OLID's offensive posts. It stands in where a corpus says only that a post is offensive."""


@dataclass(frozen=True)
class Tokens:
    ids: Array
    offsets: Array

    @classmethod
    def of(cls, tokenizer: Tokenizer, texts: Sequence[str]) -> "Tokens":
        ids, lengths = [], [0]
        for at in range(0, len(texts), 20_000):
            sequences = [each.ids[:_LONGEST] for each in tokenizer.encode_batch_fast(list(texts[at : at + 20_000]))]
            ids.append(np.fromiter(chain(*sequences), np.int32))
            lengths += map(len, sequences)
        return cls(np.concatenate(ids), np.cumsum(lengths))

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def padded(self, rows: Array) -> tuple[Tensor, Tensor]:
        starts, ends = self.offsets[rows, None], self.offsets[rows + 1, None]
        at = starts + np.arange((ends - starts).max())
        return on_device(self.ids.take(at, mode="clip") * (at < ends)), on_device(at < ends)


def on_device(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device(), non_blocking=True)


def tune(
    network: Network,
    tokens: Tokens,
    readings: Array,
    loss: Callable[[Tensor, Array], Tensor],
    plan: Descent,
    seed: int,
    checkpoint: Path | None = None,
) -> None:
    """An epoch has each text `readings` times, a fraction being a chance. `loss` takes a batch's logits and rows."""
    network.to(device())

    def epoch(random: np.random.Generator) -> list[Array]:
        order, marks = random.permutation(len(readings)), np.arange(int(readings.sum())) + 0.5
        rows = order[np.cumsum(readings[order]).searchsorted(marks)]
        return [rows[batch] for batch in batches_by_length(tokens.lengths[rows], plan.batch, random, span=100)]

    with progress(checkpoint.stem if checkpoint else "encoder") as report:
        descend(
            network,
            epoch,
            lambda batch: loss(network(*tokens.padded(batch)), batch),
            Schedule(plan.epochs, plan.rate, averaged=plan.averaged),
            seed,
            checkpoint=checkpoint,
            progress=report,
        )


def predict(network: Network, tokens: Tokens) -> Array:
    """Each text's probabilities of the labels."""
    network.to(device()).eval()
    order = np.argsort(tokens.lengths, kind="stable")
    budget = 65536 if device().type == "cuda" else 2048
    batches = np.split(order, np.flatnonzero(np.diff(np.cumsum(tokens.lengths[order]) // budget)) + 1)
    with torch.no_grad(), mixed_precision():
        logits = torch.cat([network(*tokens.padded(batch)) for batch in batches])
    return logits.softmax(1).cpu().numpy()[np.argsort(order)]


def gold_loss(rows: Rows) -> Callable[[Tensor, Array], Tensor]:
    """Rewards any label that the gold allows."""
    columns = [on_device(column) for column in (rows.allowed, rows.weights)]

    def loss(logits: Tensor, batch: Array) -> Tensor:
        allowed, weights = (column[on_device(batch)] for column in columns)
        logs = logits.log_softmax(1)
        agreed = logs.masked_fill(~allowed, -torch.inf).logsumexp(1)
        # Without a prior, every insult of such a corpus could become harmless swearing at no cost.
        vague = ~allowed[:, 0] & allowed[:, 1:].all(1)
        prior = (1 - _TARGETED_SHARE) * logs[:, 1] + _TARGETED_SHARE * logs[:, 2:].logsumexp(1) - agreed
        return (-weights * (agreed + 0.1 * vague * prior)).mean()

    return loss


def imitation_loss(targets: Array) -> Callable[[Tensor, Array], Tensor]:
    wanted = on_device(np.ascontiguousarray(targets, np.float32))
    return lambda logits, batch: softened_divergence(logits, wanted[on_device(batch)])


def softened_divergence(logits: Tensor, targets: Tensor) -> Tensor:
    """At two temperatures: 1 keeps the probabilities true, and 2 passes on how a teacher ranks the easy texts."""
    logs = (targets + 1e-4).log()
    plain, soft = (functional.cross_entropy(logits / heat, (logs / heat).softmax(1)) for heat in (1, 2))
    return plain + 2 * soft
