"""Training one network, and exporting it as a reader part and a dense part."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from models.batch import Array
from models.onnx_builder import GraphBuilder
from training.descent import Schedule, batches_by_length, descend
from training.progress import progress
from training.toolkit import specs
from training.toolkit.balance import balanced, balanced_rows
from training.toolkit.design import Design
from training.toolkit.networks.backbones import Backbone, padded, prepared_device
from training.toolkit.networks.export import dense_graph, round_weights
from training.toolkit.networks.modules import Dense, Reader, Transformer
from training.toolkit.outputs import Output, saved
from training.toolkit.rows import Problem

_HEAD_RATE = 1e-3
"""New layers on a pretrained encoder learn faster than it does."""
_WORTH_A_GPU = 500_000
"""Below so many weights, starting a GPU's kernels takes longer than the arithmetic does on the CPU."""


class Learner:
    def __init__(self, spec: specs.Neural, problem: Problem, features: Sequence[Output], backbone: Backbone | None):
        torch.manual_seed(problem.seed)
        self._spec, self._backbone, self._design = spec, backbone, Design(features, spec.scale, problem.train)
        self._reader = Reader(backbone.body(), *_head(spec)) if backbone else None
        self._widths = [self._reader.width] if self._reader else []
        self._widths += [sum(feature.width for feature in features)] if features else []
        self._dense = Dense(spec, problem.task, sum(self._widths), torch.tensor(problem.goals[problem.train]))
        self.module = nn.ModuleList([self._dense, *([self._reader] if self._reader else [])])
        weights = sum(parameter.numel() for parameter in self.module.parameters())
        self._device = prepared_device() if backbone or weights > _WORTH_A_GPU else torch.device("cpu")
        self.module.to(self._device).eval()

    def fit(self, problem: Problem) -> None:
        spec, task, seed, rows = self._spec, problem.task, problem.seed, problem.train
        if self._backbone and isinstance(spec, specs.Reading):
            chosen, weights = balanced_rows(spec.balance, task, problem.goals[rows], seed)
            x, goals = self._design.matrix(rows[chosen]), problem.goals[rows[chosen]]
            whole = [self._backbone.ids[row] for row in rows[chosen]]
            ids = [each if len(each) <= spec.tokens else [*each[: spec.tokens - 1], each[-1]] for each in whole]
        else:
            x, goals, weights = balanced(spec.balance, task, self._design.matrix(rows), problem.goals[rows], seed)
            ids = [[]] * len(x)
        lengths = np.array([len(each) for each in ids])
        features, wanted, emphasis = map(self._tensor, (x, goals, weights))

        def batches(random: np.random.Generator) -> list[Array]:
            # Batch norm cannot take a batch of one.
            return [np.resize(batch, max(2, len(batch))) for batch in batches_by_length(lengths, spec.batch, random)]

        def loss(batch: Array) -> Tensor:
            read = [self._reader(*padded([ids[at] for at in batch], self._device))] if self._reader else []
            at = torch.from_numpy(batch).to(self._device)
            return (self._dense.losses([*read, features[at]], wanted[at]) * emphasis[at]).mean()

        def validate() -> float:
            held = problem.goals[problem.held]
            chosen, weights = balanced_rows("none" if spec.balance == "none" else "weights", task, held, seed)
            losses = self._dense.losses(self._inputs(problem.held), self._tensor(held))
            return -float(np.average(losses.cpu().numpy()[chosen], weights=weights))

        with progress(problem.name) as advance:
            descend(
                self.module,
                batches,
                loss,
                Schedule(spec.epochs, spec.rate, patience=spec.patience),
                seed,
                groups=self._groups(),
                validate=validate if spec.patience and len(problem.held) else None,
                checkpoint=problem.scratch / f"{problem.name}.checkpoint",
                progress=advance,
            )

    def predict(self, rows: Array) -> Array:
        with torch.no_grad():
            return np.asarray(self._dense(*self._inputs(rows)).cpu().numpy())

    def output(self, problem: Problem) -> Output:
        """The trained member."""
        if self._reader:
            round_weights(self._reader.body)
        values, name = problem.spread(self.predict(problem.wanted)), problem.name
        if not problem.shipped:
            return Output.of(name, "graph", {}, [], values)
        unused = np.empty((0, 0), np.float32)
        inputs = (
            [self._backbone.export(self._reader, f"{name}.reader", unused)] if self._backbone and self._reader else []
        )
        if self._design.inputs:
            graph = GraphBuilder()
            scaling = graph.model(self._design.dense_graph(graph))
            inputs.append(saved(problem.folder, f"{name}.scaled", scaling, self._design.inputs, unused))
        return saved(problem.folder, name, dense_graph(self._dense, self._widths), inputs, values)

    def embeddings(self, problem: Problem) -> Output:
        """What the trained reader makes of each text, as a feature for other members."""
        assert self._backbone
        assert self._reader
        round_weights(self._reader.body)
        values = problem.spread(self._backbone.read(self._reader, problem.wanted))
        return self._backbone.export(self._reader, problem.name, values)

    def _inputs(self, rows: Array) -> list[Tensor]:
        read = [self._backbone.read(self._reader, rows)] if self._backbone and self._reader else []
        return [self._tensor(each) for each in (*read, self._design.matrix(rows))]

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)

    def _groups(self) -> list[dict[str, object]] | None:
        body = self._reader.body if self._reader else None
        if not (isinstance(body, Transformer) and isinstance(self._spec, specs.FineTuning)):
            return None
        if self._spec.frozen_layers:
            body.freeze(self._spec.frozen_layers)
        body.model.get_input_embeddings().requires_grad_(self._spec.train_embeddings)
        pretrained = set(body.parameters())
        return [
            {"params": [parameter for parameter in body.parameters() if parameter.requires_grad]},
            {"params": [each for each in self.module.parameters() if each not in pretrained], "lr": _HEAD_RATE},
        ]


def _head(spec: specs.Neural) -> tuple[specs.Head, int]:
    assert isinstance(spec, specs.FineTuning | specs.OverWords)
    return spec.head if isinstance(spec, specs.FineTuning) else spec.kind, spec.units
