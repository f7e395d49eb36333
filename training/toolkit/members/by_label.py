"""A multi-label problem as one binary problem for each label, apart or as a classifier chain."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from training.toolkit.outputs import Output, computed
from training.toolkit.rows import Problem


def fit_by_label(
    fit: Callable[[Problem, Sequence[Output]], Output], problem: Problem, features: Sequence[Output], chain: bool
) -> Output:
    """In a chain each label also sees those before it: their gold in training, their probabilities afterwards."""
    fitted: list[Output] = []
    for column, goal in enumerate(problem.goals.T):
        goals = np.column_stack([1 - goal, goal])
        binary = replace(problem, name=f"{problem.name}.label{column}", task="multiclass", goals=goals)
        label = fit(binary, [*features, *(fitted if chain else ())])
        label.values[problem.train] = goals[problem.train]
        fitted.append(label)
    return computed(
        problem.folder,
        problem.name,
        fitted,
        lambda graph, labels: graph.Concat(*(graph.columns(label, 1, 2) for label in labels), axis=1),
    )
