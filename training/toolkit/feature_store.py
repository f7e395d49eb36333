"""A recipe's features, each fitted when it is first asked for."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from models.batch import Array
from training.dataset import Dataset
from training.toolkit import specs
from training.toolkit.features.context import learn_context
from training.toolkit.features.terms import fit_ngrams, fit_tfidf
from training.toolkit.features.wording import fit_wording
from training.toolkit.members.classical import fit_classical
from training.toolkit.outputs import Output, served
from training.toolkit.recipe import Recipe, RecipeError
from training.toolkit.rows import Problem, Rows, Split
from training.toolkit.steps import Steps
from training.toolkit.tasks import goals_of, task_of

if TYPE_CHECKING:
    from training.toolkit.networks.backbones import Backbone


class FeatureStore:
    def __init__(self, recipe: Recipe, rows: Rows, steps: Steps, given: dict[str, Output] | None = None) -> None:
        """`given` are features that need no fitting, by name."""
        self._recipe, self._rows, self._steps = recipe, rows, steps
        self._shared = dict(given or {})
        self._backbones: dict[str, Backbone] = {}
        self._contexts = {
            name: learn_context(rows.pool.contexts, spec.fields)
            for name, spec in recipe.features.items()
            if isinstance(spec, specs.Context)
        }

    def present(self, names: tuple[str, ...]) -> list[str]:
        """Leaves out context where the rows have none."""
        return [name for name in names if self._contexts.get(name, True)]

    def fitted(self, names: tuple[str, ...], split: Split) -> list[Output]:
        """A feature that learns from labels sees only those of the split's training rows."""
        outputs = []
        for name in self.present(names):
            learned = self._recipe.is_learned(name)
            part = f"feature.{name}.{split.name}" if learned else f"feature.{name}"
            output = self._shared.get(name) or self._steps.once(part, partial(self._fit, name, part, split))
            outputs.append(output if learned else self._shared.setdefault(name, output))
        return outputs

    def problem(self, name: str, split: Split, wanted: Array, dataset: Dataset | None = None) -> Problem:
        """Of the run's own labels, unless `dataset` holds others for the split's training rows."""
        known, at = (dataset, split.train) if dataset else (self._rows.pool, self._rows.pool_rows)
        goals = np.zeros((len(self._rows.batch), len(known.labels)), np.float32)
        goals[at] = goals_of(known)
        seed, folder, scratch = self._steps.seed(name), self._steps.folder, self._steps.scratch
        return Problem(name, task_of(known), goals, split.train, split.held, wanted, seed, folder, scratch)

    def encoder(self, name: str | None) -> "Backbone":
        from training.toolkit.networks.backbones import Backbone

        name = name or self._recipe.encoder or ""
        if f"/{name}" not in self._backbones:
            self._backbones[f"/{name}"] = Backbone.pretrained(
                name, self._recipe.depth, self._steps.folder, self._rows.batch.texts
            )
        return self._backbones[f"/{name}"]

    def vectors(self, name: str) -> "Backbone":
        from training.toolkit.networks.backbones import Backbone
        from training.toolkit.networks.vectors import word_table

        spec, folder, texts = self._recipe.features[name], self._steps.folder, self._rows.batch.texts
        assert isinstance(spec, specs.Vectors)

        def learn() -> Output:
            encoder = None if spec.file else self.encoder(spec.encoder)
            return word_table(spec, folder, f"words.{name}", texts[: len(self._rows.pool)], encoder)

        if name not in self._backbones:
            self._backbones[name] = Backbone.of_vectors(self._steps.once(f"words.{name}", learn), folder, texts)
        return self._backbones[name]

    def _fit(self, name: str, part: str, split: Split) -> Output:
        rows, folder = self._rows, self._steps.folder
        match spec := self._recipe.features[name]:
            case specs.Tfidf():
                train = split.train if spec.keep else rows.pool_rows
                return fit_tfidf(spec, folder, part, rows.batch, train, goals_of(rows.pool))
            case specs.Ngrams():
                return fit_ngrams(spec, folder, part, rows.batch, rows.pool_rows)
            case specs.Linguistic():
                return fit_wording(spec, folder, part, rows, split.train)
            case specs.Context():
                return served(folder, part, "context", self._contexts[name] or {}, rows.batch)
            case specs.Vectors():
                return self.vectors(name).embeddings(part)
            case specs.Frozen():
                return self.encoder(spec.encoder).embeddings(part)
            case specs.FineTuned():
                from training.toolkit.networks.learner import Learner

                problem = self.problem(part, split, rows.own_rows)
                learner = Learner(spec, problem, self.fitted(spec.features, split), self.encoder(spec.encoder))
                learner.fit(problem)
                return learner.embeddings(problem)
            case specs.Auxiliary():
                other = Split("", rows.auxiliary_rows[name], np.empty(0, int))
                head = specs.Margin(kind="logistic", c=spec.c, balance="weights")
                problem = self.problem(part, other, rows.own_rows, rows.auxiliary[name])
                return fit_classical(head, problem, self.fitted(spec.features, split))
            case specs.Inherited():
                raise RecipeError(f"the feature {name} is inherited, which only --from can supply")
