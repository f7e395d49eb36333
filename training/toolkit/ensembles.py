"""Joining members: votes, means and stacking. Whatever joins them, the result is calibrated on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import softmax

from models.batch import Array
from models.manifest import Task
from models.onnx_builder import GraphBuilder
from training.toolkit.anchored import fit_correction
from training.toolkit.outputs import Output, computed
from training.toolkit.tasks import link, link_graph, losses, unlink, unlink_graph

_PULL = 2.0
_TIE_BREAK = 0.1
"""The share of a vote that goes by the members' mean probability."""
_PARTS = 4


def mean_of(folder: Path, name: str, members: Sequence[Output]) -> Output:
    return computed(folder, name, members, lambda graph, inputs: graph.Mean(*inputs))


def vote_of(folder: Path, name: str, task: Task, members: Sequence[Output], weights: Array) -> Output:
    """Each label's share of the votes. Numbers cannot be voted on, so a regression takes their weighted mean."""
    shares = (weights + 1e-9) / (weights + 1e-9).sum()

    def count(graph: GraphBuilder, inputs: list[str]) -> str:
        def ballot(member: str) -> str:
            if task == "regression":
                return member
            return graph.Hardmax(member) if task == "multiclass" else graph.cast(graph.Greater(member, 0.5), np.float32)

        votes = graph.Sum(*(graph.Mul(ballot(member), share) for member, share in zip(inputs, shares, strict=True)))
        tie = 0.0 if task == "regression" else _TIE_BREAK / len(inputs)
        return graph.Add(graph.Mul(votes, 1 - tie), graph.Mul(graph.Mean(*inputs), tie))

    return computed(folder, name, members, count)


@dataclass(frozen=True)
class Stacker:
    """Logistic regression on the members' logits, or linear regression on their numbers. Of one, a calibrator."""

    task: Task
    weights: Array
    bias: Array

    @classmethod
    def fit(cls, task: Task, members: Sequence[Array], goals: Array) -> Self:
        """Starts from a mean that favours the better members, which is where it stays if the rows are few."""
        scale = float(goals.std()) or 1.0 if task == "regression" else 1.0
        errors = np.array([losses(task, member, goals).sum() for member in members]) / scale**2
        trust = softmax(-errors / np.sqrt(len(goals)))
        start = np.vstack([share * np.eye(goals.shape[1]) for share in trust])
        logits = _logits(task, members).astype(float)
        centre = logits.mean(0)
        x = np.column_stack([(logits - centre) / scale, np.full(len(goals), 2.0)])
        change = fit_correction(task, logits @ start / scale, x, goals / scale, _PULL * len(members))
        return cls(task, start + change[:-1], 2 * scale * change[-1] - centre @ change[:-1])

    @classmethod
    def cross_validate(cls, task: Task, members: Sequence[Array], goals: Array) -> Array:
        """For each row, the output of a stacker that has not seen it."""
        outputs = np.empty(goals.shape)
        for part in range(min(_PARTS, len(goals))):
            held = np.arange(len(goals)) % _PARTS == part
            stacker = cls.fit(task, [member[~held] for member in members], goals[~held])
            outputs[held] = stacker([member[held] for member in members])
        return outputs

    def __call__(self, members: Sequence[Array]) -> Array:
        return link(self.task, _logits(self.task, members) @ self.weights + self.bias)

    def output(self, folder: Path, name: str, members: Sequence[Output]) -> Output:
        def formula(graph: GraphBuilder, inputs: list[str]) -> str:
            logits = unlink_graph(self.task, graph, graph.Concat(*inputs, axis=1))
            return link_graph(self.task, graph, graph.Add(graph.MatMul(logits, self.weights), self.bias))

        return Output(computed(folder, name, members, formula).parts, self([member.values for member in members]))


def _logits(task: Task, members: Sequence[Array]) -> Array:
    return unlink(task, np.hstack(members))
