"""A recipe's members, each fitted on every fold so that all its predictions for the ensemble are held out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from models.batch import Array
from training.toolkit import specs
from training.toolkit.decision import Judge
from training.toolkit.ensembles import mean_of
from training.toolkit.feature_store import FeatureStore
from training.toolkit.members.by_label import fit_by_label
from training.toolkit.members.classical import fit_classical
from training.toolkit.outputs import Output
from training.toolkit.recipe import Recipe, RecipeError
from training.toolkit.rows import Problem, Rows, Split, folds_of
from training.toolkit.search import search
from training.toolkit.steps import Steps
from training.toolkit.tasks import goals_of, losses, task_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    output: Output
    """On a held-out row, the value is from the model that did not see it."""
    folds: list[Array] = field(default_factory=list)
    """Each fold's own values, if the member is their mean."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What the search chose."""


class Workshop:
    def __init__(self, recipe: Recipe, rows: Rows, steps: Steps, given: dict[str, Output] | None = None) -> None:
        self._recipe, self._rows, self._steps = recipe, rows, steps
        self._store = FeatureStore(recipe, rows, steps, given)
        self.held = np.sort(np.concatenate([split.held for split in self._splits(recipe.folds)]))
        """The rows for which every member has a held-out prediction."""

    def members(self) -> dict[str, Fitted]:
        able = []
        for name, spec in self._recipe.members.items():
            if isinstance(spec, specs.Reading) or self._store.present(spec.features):
                able.append(name)
            else:
                log.info("the rows have no context, so the member %s is left out", name)
        if not able:
            raise RecipeError("the recipe learns from context alone, and no context field varies in these rows")
        fitted = {}
        for number, name in enumerate(able, 1):
            log.info("member %d of %d: %s", number, len(able), name)
            fitted[name] = self._member(name, self._recipe.members[name])
        return fitted

    def _splits(self, folds: int) -> list[Split]:
        count = folds if folds > 1 else round(1 / self._recipe.validation)
        return folds_of(self._rows.pool, count, self._steps.seed("folds"))[:folds]

    def _member(self, name: str, spec: specs.AnyMember) -> Fitted:
        splits, settings, unseen = self._splits(spec.folds or self._recipe.folds), {}, self._rows.unseen_rows
        if spec.search:
            settings = search(spec, partial(self._trial, name, splits[0]), self._steps.seed(name))
            spec = spec.with_settings(settings)
        wanted = unseen[:0] if spec.refit else unseen
        models = [self._step(f"{name}.{split.name}", spec, split, wanted) for split in splits]
        if spec.refit:
            final = self._step(name, spec, Split("all", self._rows.pool_rows, unseen[:0]), unseen)
        else:
            final = mean_of(self._steps.folder, name, models)
        for split, model in zip(splits, models, strict=True):
            final.values[split.held] = model.values[split.held]
        return Fitted(final, [model.values for model in models if not spec.refit and len(models) > 1], settings)

    def _trial(self, name: str, split: Split, number: int, spec: specs.AnyMember) -> float:
        held = self._rows.pool.take(split.held)
        outputs = self._step(f"{name}.trial{number}", spec, split, split.held[:0]).values[split.held]
        # The loss tells apart the trials that decide alike, as all do that only ever guess the commonest class.
        loss = float(losses(task_of(held), outputs, goals_of(held)).mean())
        return Judge(held, self._recipe.metrics).merit_of(outputs) - 0.1 * loss

    def _step(self, name: str, spec: specs.AnyMember, split: Split, unseen: Array) -> Output:
        """Only a model that is asked about unseen rows goes into the bundle."""

        def fit() -> Output:
            problem = self._store.problem(name, split, np.concatenate([split.held, unseen]))
            problem, features = replace(problem, shipped=len(unseen) > 0), self._store.fitted(spec.features, split)
            apart = spec.chain or spec.balance == "svmsmote" or not isinstance(spec, specs.Neural)
            if problem.task == "multilabel" and apart:
                return fit_by_label(partial(self._fit, spec), problem, features, spec.chain)
            return self._fit(spec, problem, features)

        return self._steps.once(name, fit)

    def _fit(self, spec: specs.AnyMember, problem: Problem, features: Sequence[Output]) -> Output:
        if isinstance(spec, specs.Margin | specs.Forest):
            return fit_classical(spec, problem, features)
        from training.toolkit.networks.learner import Learner

        backbone = None
        if isinstance(spec, specs.Encoder):
            backbone = self._store.encoder(spec.encoder)
        elif isinstance(spec, specs.OverWords):
            backbone = self._store.vectors(spec.vectors)
        learner = Learner(spec, problem, features, backbone)
        learner.fit(problem)
        return learner.output(problem)
