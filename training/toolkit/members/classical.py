"""Fitting one scikit-learn member to one problem."""

from collections.abc import Sequence

from training.toolkit.balance import balanced
from training.toolkit.design import Design
from training.toolkit.members.forests import Trees
from training.toolkit.members.margins import Margins
from training.toolkit.outputs import Output, saved
from training.toolkit.rows import Problem
from training.toolkit.specs import Forest, Margin


def fit_classical(spec: Margin | Forest, problem: Problem, features: Sequence[Output]) -> Output:
    task, seed, design = problem.task, problem.seed, Design(features, spec.scale, problem.train)
    data = balanced(spec.balance, task, design.matrix(problem.train), problem.goals[problem.train], seed)
    model = (
        Margins(spec, task, design, *data, seed) if isinstance(spec, Margin) else Trees(spec, task, design, *data, seed)
    )
    values = problem.spread(model.predict(design.matrix(problem.wanted)))
    if not problem.shipped:
        return Output.of(problem.name, "graph", {}, design.inputs, values)
    return saved(problem.folder, problem.name, model.export(), design.inputs, values)
