"""Logistic regression, SVMs and bagged SVMs: one margin for each class against the rest."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from models.batch import Array
from models.manifest import Task
from models.onnx_builder import GraphBuilder
from training.toolkit.design import Design
from training.toolkit.outputs import Matrix
from training.toolkit.specs import Margin
from training.toolkit.tasks import link, link_graph

_LARGEST_GRAM = 10_000
"""Up to so many rows the whole kernel is worked out at once, which is far faster than libsvm's own way."""
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class _Fit:
    """One scikit-learn estimator, the rows that it saw, and the factor that its columns were multiplied by."""

    estimator: Any
    rows: Array
    factors: Array | None

    def margins(self, x: Matrix) -> Array:
        decide = getattr(self.estimator, "decision_function", self.estimator.predict)
        return np.asarray(decide(_times(x, self.factors)))


class Margins:
    def __init__(self, spec: Margin, task: Task, design: Design, x: Matrix, goals: Array, weights: Array, seed: int):
        self._spec, self._task, self._design, self._x = spec, task, design, x
        self._gamma = 1 / max(x.shape[1] * float(x.var()), 1e-9) if spec.kernel == "rbf" else 0.0
        # A regression is learned in standard units, whatever the user's are.
        self._centre, spread = (float(goals.mean()), float(goals.std()) or 1.0) if task == "regression" else (0.0, 1.0)
        goals = (goals - self._centre) / spread
        # Two classes share one margin. An SVM's is about half a logit.
        self._to_logits = np.array([[-0.5, 0.5]]) if goals.shape[1] == 2 else np.eye(goals.shape[1])
        self._to_logits *= spread if spec.kind == "logistic" or task == "regression" else 2
        random = np.random.default_rng(seed)
        bags = spec.bags if spec.kind == "bagged-svm" else 1
        self._fits = [
            [self._fit(goal, weights, bags > 1, random) for _ in range(bags) if self._varies(goal)]
            for goal in goals.T[-len(self._to_logits) :]
        ]
        self._fallback = np.where(goals[0, -len(self._to_logits) :] > 0.5, 3.0, -3.0)

    def predict(self, x: Matrix) -> Array:
        margins = np.tile(self._fallback, (x.shape[0], 1))
        for start in range(0, x.shape[0], _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for column, fits in enumerate(self._fits):
                if fits:
                    margins[rows, column] = np.mean([fit.margins(x[rows]) for fit in fits], 0)
        return link(self._task, margins @ self._to_logits + self._centre)

    def export(self) -> onnx.ModelProto:
        """The bags' mean margin is itself one linear function, of the features or of the kernel."""
        kernel = self._spec.kernel == "rbf"
        weights, bias = np.zeros((self._x.shape[0 if kernel else 1], len(self._fits))), self._fallback.copy()
        for column, fits in enumerate(self._fits):
            for fit in fits:
                if kernel:
                    weights[fit.rows[fit.estimator.support_], column] += fit.estimator.dual_coef_[0] / len(fits)
                else:
                    factors = 1 if fit.factors is None else fit.factors
                    weights[:, column] += fit.estimator.coef_.ravel() * factors / len(fits)
            if fits:
                bias[column] = np.mean([fit.estimator.intercept_ for fit in fits])
        graph = GraphBuilder()
        product = self._kernel_graph(graph, weights) if kernel else self._design.product_graph(graph, weights)
        logits = graph.Add(graph.MatMul(product, self._to_logits), bias @ self._to_logits + self._centre)
        return graph.model(link_graph(self._task, graph, logits))

    def _kernel_graph(self, graph: GraphBuilder, weights: Array) -> str:
        used = weights.any(1) | (np.arange(len(weights)) == 0)
        x, support = self._design.dense_graph(graph), self._x[used]
        lengths = graph.Add(graph.ReduceSumSquare(x, [1]), (support**2).sum(1))
        distances = graph.Sub(lengths, graph.MatMul(x, 2 * support.T))
        return graph.MatMul(graph.Exp(graph.Mul(distances, -self._gamma)), weights[used])

    def _varies(self, goal: Array) -> bool:
        return self._task == "regression" or goal.min() < goal.max()

    def _fit(self, goal: Array, weights: Array, bagged: bool, random: np.random.Generator) -> _Fit:
        rows, x = np.arange(len(goal)), self._x
        if bagged:
            sides = [rows] if self._task == "regression" else [rows[goal == side] for side in (0, 1)]
            rows, draws = np.unique(np.hstack([random.choice(side, len(side)) for side in sides]), return_counts=True)
            x, goal, weights = x[rows], goal[rows], weights[rows] * draws
        factors = None
        if self._spec.naive_bayes and self._task != "regression" and self._design.sparse_width:
            factors = _log_count_ratios(x, goal, self._design.sparse_width)
        estimator = self._estimator(len(rows), int(random.integers(2**31)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return _Fit(estimator.fit(_times(x, factors), goal, sample_weight=weights), rows, factors)

    def _estimator(self, rows: int, seed: int) -> Any:
        c, regression, wide = self._spec.c, self._task == "regression", self._design.sparse_width > 0
        if self._spec.kernel == "rbf":
            kernel = partial(rbf_kernel, gamma=self._gamma) if rows <= _LARGEST_GRAM else "rbf"
            return (SVR if regression else SVC)(C=c, kernel=kernel, gamma=self._gamma)
        if self._spec.kind != "logistic":
            return (LinearSVR if regression else LinearSVC)(C=c, tol=0.01, max_iter=300, random_state=seed)
        if regression:
            return Ridge(1 / c, random_state=seed)
        return LogisticRegression(
            C=c, solver="liblinear" if wide else "lbfgs", dual=wide, tol=0.1 if wide else 1e-4, random_state=seed
        )


def _log_count_ratios(x: Matrix, goal: Array, sparse_width: int) -> Array:
    """How far each n-gram leans to one side, as naive Bayes sees it. Dense columns keep their size."""
    present = csr_array((np.ones_like(x.data), x.indices, x.indptr), x.shape)
    counts = present.T @ np.column_stack([goal, 1 - goal])
    sizes = counts[:sparse_width].sum(0) + 1
    shares = (counts + 2 * sizes / sizes.sum()) / sizes
    ratios = np.abs(np.log(shares[:, 0] / shares[:, 1])) + 0.25
    return np.where(np.arange(len(ratios)) < sparse_width, ratios, 1).astype(np.float32)


def _times(x: Matrix, factors: Array | None) -> Matrix:
    return x if factors is None else csr_array((x.data * factors[x.indices], x.indices, x.indptr), x.shape)
