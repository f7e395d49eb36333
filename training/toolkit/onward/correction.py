"""Going on from a bundle with its own labels: a learned correction is added to the logits of both its stages.

The correction is held to zero on ordinary texts, so that a few dozen verdicts change the posts that resemble them and
little else. From some hundreds of rows on it may also shift and sharpen the bundle as a whole, and use context.
"""

from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from models.batch import Array
from models.manifest import Defaults
from models.onnx_builder import GraphBuilder
from schemas.errors import TamizError
from training.dataset import Dataset
from training.linear_graph import sparse_product
from training.toolkit.anchored import fit_correction
from training.toolkit.assembly import publish
from training.toolkit.card import model_card
from training.toolkit.decision import Judge, predictions
from training.toolkit.features.context import learn_context
from training.toolkit.features.terms import fit_ngrams
from training.toolkit.onward.inheritance import Inheritance
from training.toolkit.onward.rehearsal import rehearsal_texts
from training.toolkit.outputs import Output, computed, dense_inputs, parts_of, saved, served
from training.toolkit.rows import Rows, folds_of
from training.toolkit.scoreboard import Table
from training.toolkit.specs import Ngrams
from training.toolkit.steps import Steps
from training.toolkit.tasks import goals_of, link, link_graph, losses, unlink, unlink_graph

MANY_ROWS = 500
"""From here on a fifth of the rows is held out, to choose the pull and the thresholds on."""
_FIRM_PULL = 0.05
_PULLS = (0.05, 0.2, 1.0, 5.0)
_REHEARSAL_WEIGHT = 0.2
_NGRAMS = Ngrams(kind="ngrams", bits=19, characters=(4, 5))


def correct(base: Inheritance, pool: Dataset, steps: Steps, out: Path, source: str, tune_encoder: bool) -> Table:
    ordinary = rehearsal_texts(base.lexicon.words, steps.seed("rehearsal"))
    blank = replace(pool.take([0] * len(ordinary)), texts=ordinary, contexts=[{}] * len(ordinary))
    rows, many = Rows(pool, auxiliary={"rehearsal": blank}, lexicon=base.lexicon), len(pool) >= MANY_ROWS
    split = folds_of(pool, 5, steps.seed("folds"))[0]
    before = _stages(base, rows, steps, "before", None)
    stages = _stages(base, rows, steps, "tuned", split.train if many else rows.pool_rows) if tune_encoder else before
    name = next(name for name in map("correction{}".format, count(1)) if name not in base.manifest.parts)
    correction, last = _Correction(name, base, rows, steps, stages, many), list(stages)[-1]

    judged, defaults, pull = rows.pool_rows, base.manifest.defaults, _FIRM_PULL
    if many:
        judged, goals = split.held, goals_of(pool)[split.held]
        tried = {pull: correction.outputs(correction.fit(split.train, pull), last)[judged] for pull in _PULLS}
        pull = min(tried, key=lambda pull: losses(base.manifest.task, tried[pull], goals).sum())
        if goals.any(0).all():
            defaults = Judge(pool.take(judged), ("offensive_f1", "macro_f1")).tune(tried[pull])
    corrected = correction.export(correction.fit(rows.pool_rows, pull))
    after = tried[pull] if many else corrected[last].values[judged]
    table = _table(pool.take(judged), many, (before[last].values[judged], base.manifest.defaults), (after, defaults))

    parts = base.manifest.parts | parts_of(list(corrected.values()))
    changes = {stage: output.name for stage, output in corrected.items()}
    manifest = base.manifest.model_copy(
        update={
            "name": base.manifest.name.removesuffix("-corrected") + "-corrected",
            "parts": parts,
            "offensive": pool.offensive,
            "uses_context": any(part.kind == "context" for part in parts.values()),
            "defaults": defaults,
            **changes,
        }
    )
    publish(manifest, rows, corrected, steps.folder, model_card(manifest, pool, source, None, table), out)
    return table


def _stages(base: Inheritance, rows: Rows, steps: Steps, step: str, tune_on: Array | None) -> dict[str, Output]:
    """The bundle's outputs, after fine-tuning its encoder on some rows if any are given."""
    batch = rows.batch[rows.own_rows]

    def prepare() -> Output:
        base.copy_files(steps.folder)
        if tune_on is not None:
            _tune(base, rows, steps, tune_on)
        return base.output("fast", steps.folder, batch)

    stages = {"fast": steps.once(f"{step}.fast", prepare)}
    if "full" in base.stages:
        stages["full"] = steps.once(f"{step}.full", partial(base.output, "full", steps.folder, batch))
    return stages


def _tune(base: Inheritance, rows: Rows, steps: Steps, train: Array) -> None:
    from training.multilingual.onward import tune_encoder

    tunable = [name for name, part in base.manifest.parts.items() if "shape" in part.options]
    if len(tunable) != 1 or base.manifest.parts[tunable[0]].options["shape"]["outputs"] != len(rows.pool.labels):
        raise TamizError("--tune-encoder needs the default bundle, or one that was trained on from it with its labels")
    ordinary = rows.batch[np.random.default_rng(0).permutation(rows.auxiliary_rows["rehearsal"])[: len(train) + 200]]
    said = base.part_output(tunable[0], ordinary)
    texts, goals = [*rows.batch[train].texts, *ordinary.texts], np.vstack([goals_of(rows.pool)[train], said])
    checkpoint = steps.scratch / "encoder.checkpoint"
    tune_encoder(steps.folder, base.manifest.parts[tunable[0]], texts, goals, steps.seed("encoder"), checkpoint)


class _Correction:
    """Its columns are the n-grams of the user's rows, then context, a stage's logits, and a constant."""

    def __init__(self, name: str, base: Inheritance, rows: Rows, steps: Steps, stages: dict[str, Output], many: bool):
        self._name, self._task, self._folder, self._stages = name, base.manifest.task, steps.folder, stages
        self._goals, self._general = goals_of(rows.pool), float(many)
        self._ngrams = fit_ngrams(_NGRAMS, steps.folder, f"{name}.ngrams", rows.batch, np.arange(len(rows.batch)))
        self._used = np.unique(self._ngrams.values[rows.pool_rows].indices)
        self._own = self._ngrams.values[rows.own_rows][:, self._used]
        self._ordinary = self._ngrams.values[rows.auxiliary_rows["rehearsal"]][:, self._used]
        options = learn_context(rows.pool.contexts, ()) if many else None
        batch = rows.batch[rows.own_rows]
        self._context = [served(steps.folder, f"{name}.context", "context", options, batch)] if options else []

    def fit(self, train: Array, pull: float) -> Array:
        x = vstack([self._matrix(stage)[train] for stage in self._stages], "csr")
        logits = np.vstack([unlink(self._task, output.values[train]) for output in self._stages.values()])
        ordinary, neutral = self._ordinary.copy(), np.zeros((self._ordinary.shape[0], logits.shape[1]))
        ordinary.resize(len(neutral), x.shape[1])
        goals = np.vstack([*[self._goals[train]] * len(self._stages), link(self._task, neutral)])
        weights = np.repeat([1 / len(self._stages), _REHEARSAL_WEIGHT], [len(logits), len(neutral)])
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


def _table(judged: Dataset, held_out: bool, *models: tuple[Array, Defaults]) -> Table:
    metric = "rmse" if judged.task == "regression" else "micro_f1"
    merits = [Judge(judged, (metric,)).merit(predictions(judged, *model)) for model in models]
    header = f"{metric} on {len(judged):,} of your rows, {'held out' if held_out else 'seen in training'}"
    return Table(
        ["model", header],
        [[name, f"{abs(merit):.4f}"] for name, merit in zip(("before", "after"), merits, strict=True)],
    )
