"""Going on from a bundle with its own labels. How much may change depends on how many rows there are."""

from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from models.batch import Array
from models.manifest import Defaults
from models.policy import Policy
from schemas.errors import TamizError
from training.dataset import Dataset
from training.toolkit.assembly import publish
from training.toolkit.card import model_card
from training.toolkit.decision import Judge, predictions
from training.toolkit.onward.correction import Correction
from training.toolkit.onward.inheritance import Inheritance
from training.toolkit.onward.rehearsal import rehearsal_texts
from training.toolkit.outputs import Output, parts_of
from training.toolkit.rows import Rows, folds_of
from training.toolkit.scoreboard import Table
from training.toolkit.steps import Steps
from training.toolkit.tasks import goals_of, losses

MANY_ROWS = 500
"""From here on a fifth of the rows is held out, to choose the pull and the thresholds on."""
_LEAST_CORRELATION = 0.2
_FIRM_PULL = 0.03
_PULLS = (0.05, 0.2, 1.0, 5.0)


def correct(base: Inheritance, pool: Dataset, steps: Steps, out: Path, source: str, tune_encoder: bool) -> Table:
    ordinary = rehearsal_texts(base.lexicon.words, pool.texts, steps.seed("rehearsal"))
    blank = replace(pool.take([0] * len(ordinary)), texts=ordinary, contexts=[{}] * len(ordinary))
    rows, many = Rows(pool, auxiliary={"rehearsal": blank}, lexicon=base.lexicon), len(pool) >= MANY_ROWS
    split = folds_of(pool, 5, steps.seed("folds"))[0]
    before = _stages(base, rows, steps, "before", None)
    stages = _stages(base, rows, steps, "tuned", split.train if many else rows.pool_rows) if tune_encoder else before
    name = next(name for name in map("correction{}".format, count(1)) if name not in base.manifest.parts)
    last = list(stages)[-1]
    typical = many and _is_typical(base, pool, before[last].values[rows.pool_rows])
    correction = Correction(name, base.manifest.task, rows, steps.folder, stages, with_context=many, general=typical)

    judged, defaults, pull = rows.pool_rows, base.manifest.defaults, _FIRM_PULL
    if many:
        judged, goals = split.held, goals_of(pool)[split.held]
        tried = {pull: correction.outputs(correction.fit(split.train, pull), last)[judged] for pull in _PULLS}
        pull = min(tried, key=lambda pull: losses(base.manifest.task, tried[pull], goals).sum())
        if typical:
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
    publish(
        manifest, rows, list(corrected.values()), steps.folder, model_card(manifest, pool, source, None, table), out
    )
    return table


def _is_typical(base: Inheritance, pool: Dataset, outputs: Array) -> bool:
    """A file of one class, or of the bundle's mistakes alone, says nothing of how to shift it for all other posts."""
    policy = Policy(base.manifest)
    said, gold = policy.scores(outputs), policy.scores(goals_of(pool))
    return bool(np.cov(said, gold)[0, 1] > _LEAST_CORRELATION * said.std() * gold.std() > 0)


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


def _table(judged: Dataset, held_out: bool, *models: tuple[Array, Defaults]) -> Table:
    metric = "rmse" if judged.task == "regression" else "micro_f1"
    merits = [Judge(judged, (metric,)).merit(predictions(judged, *model)) for model in models]
    header = f"{metric} on {len(judged):,} of your rows, {'held out' if held_out else 'seen in training'}"
    return Table(
        ["model", header],
        [[name, f"{abs(merit):.4f}"] for name, merit in zip(("before", "after"), merits, strict=True)],
    )
