"""A learned correction to the logits of both stages of a bundle.

It is held to zero on ordinary texts, so that a few dozen verdicts change the posts that resemble them and little else.
"""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from models.batch import Array
from models.manifest import Task
from models.onnx_builder import GraphBuilder
from training.linear_graph import sparse_product
from training.toolkit.anchored import fit_correction
from training.toolkit.features.context import learn_context
from training.toolkit.features.terms import fit_ngrams
from training.toolkit.outputs import Output, computed, dense_inputs, saved, served
from training.toolkit.rows import Rows
from training.toolkit.specs import Ngrams
from training.toolkit.tasks import goals_of, link, link_graph, unlink, unlink_graph

_REHEARSAL_WEIGHT = {False: 5.0, True: 0.05}
"""Less for a general correction, whose rows are ordinary texts themselves."""
_NGRAMS = Ngrams(kind="ngrams", bits=19, characters=(4, 5))


class Correction:
    """Its columns are the n-grams of the user's rows, then context, a stage's logits, and a constant."""

    def __init__(
        self,
        name: str,
        task: Task,
        rows: Rows,
        folder: Path,
        stages: dict[str, Output],
        with_context: bool,
        general: bool,
    ) -> None:
        """Only a `general` correction may use the logits and the constant, which move every post."""
        self._name, self._task, self._folder, self._stages = name, task, folder, stages
        self._goals, self._general = goals_of(rows.pool), general
        self._ngrams = fit_ngrams(_NGRAMS, folder, f"{name}.ngrams", rows.batch, np.arange(len(rows.batch)))
        self._used = np.unique(self._ngrams.values[rows.pool_rows].indices)
        self._own = self._ngrams.values[rows.own_rows][:, self._used]
        self._ordinary = self._ngrams.values[rows.auxiliary_rows["rehearsal"]][:, self._used]
        options = learn_context(rows.pool.contexts, ()) if with_context else None
        batch = rows.batch[rows.own_rows]
        self._context = [served(folder, f"{name}.context", "context", options, batch)] if options else []

    def fit(self, train: Array, pull: float) -> Array:
        x = vstack([self._matrix(stage)[train] for stage in self._stages], "csr")
        logits = np.vstack([unlink(self._task, output.values[train]) for output in self._stages.values()])
        ordinary, neutral = self._ordinary.copy(), np.zeros((self._ordinary.shape[0], logits.shape[1]))
        ordinary.resize(len(neutral), x.shape[1])
        goals = np.vstack([*[self._goals[train]] * len(self._stages), link(self._task, neutral)])
        weights = np.repeat([1 / len(self._stages), _REHEARSAL_WEIGHT[self._general]], [len(logits), len(neutral)])
        return fit_correction(
            self._task, np.vstack([logits, neutral]), vstack([x, ordinary], "csr"), goals, pull, weights
        )

    def outputs(self, coefficients: Array, stage: str) -> Array:
        return link(self._task, unlink(self._task, self._stages[stage].values) + self._matrix(stage) @ coefficients)

    def export(self, coefficients: Array) -> dict[str, Output]:
        labels = coefficients.shape[1]
        by_ngram, by_context, by_logit, bias = np.split(coefficients, [len(self._used), -labels - 1, -1])
        table = np.zeros((self._ngrams.width, labels))
        table[self._used] = by_ngram
        graph = GraphBuilder()
        terms = [sparse_product(graph, table, int8=True)]
        terms += [graph.MatMul(context, by_context) for context in dense_inputs(graph, self._context)]
        model = graph.model(graph.Add(graph.Sum(*terms), bias * self._general))
        shift = saved(
            self._folder, self._name, model, [self._ngrams, *self._context], np.zeros((self._own.shape[0], labels))
        )

        def formula(graph: GraphBuilder, inputs: list[str]) -> str:
            logits = graph.MatMul(unlink_graph(self._task, graph, inputs[0]), np.eye(labels) + by_logit * self._general)
            return link_graph(self._task, graph, graph.Add(logits, inputs[1]))

        return {
            stage: Output(
                computed(self._folder, f"{self._name}.{stage}", [output, shift], formula).parts,
                self.outputs(coefficients, stage),
            )
            for stage, output in self._stages.items()
        }

    def _matrix(self, stage: str) -> csr_array:
        logits = unlink(self._task, self._stages[stage].values)
        general = np.column_stack([logits, np.ones(len(logits))]) * self._general
        return hstack([self._own, csr_array(np.hstack([*(each.values for each in self._context), general]))], "csr")
