"""Joining the members on the validation rows: two stackers, the label weights, the gate and the thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from models.batch import Array
from models.engine import Engine
from models.manifest import Defaults, PartSpec
from models.policy import decide
from training.corpora.offence import ATTACK
from training.dataset import FOUR_LABELS
from training.evaluation.metrics import figures
from training.multilingual.gate import fit_gate
from training.multilingual.plan import Budget
from training.multilingual.rows import SCORED, WRITTEN, Rows
from training.multilingual.stacker import fit_stacker, stacker_graph
from training.multilingual.words import CONDITIONS
from training.policy import choose_thresholds, choose_weights

STAGES = {"fast": ("words", "linear"), "full": ("words", "linear", "encoder")}
_ATTACK = np.isin(FOUR_LABELS, ATTACK)
_STEPS = (np.arange(len(FOUR_LABELS)) > 0, _ATTACK)
_STACKER_PENALTY = 10.0
_HATE_AMONG_STATEMENTS = 0.4
"""Nearly half of the written statements about an identity are hateful. Real ones seldom are, so those count less."""


@dataclass(frozen=True)
class HeldOut:
    rows: Rows
    targets: Array
    """Each row's gold as probabilities."""
    outputs: Mapping[str, Array]
    """Each member's, for every window."""
    owners: Array
    worst: Array
    """The window that stands for each row."""
    work: Array
    """What each window would cost the encoder."""
    whole_work: Array
    """What each row would cost MiniLM-L12."""


def fit_cascade(folder: Path, held: HeldOut, budget: Budget) -> tuple[dict[str, PartSpec], Defaults]:
    rows, worst, outputs, parts = held.rows, held.worst, dict(held.outputs), {}

    def add(name: str, inputs: tuple[str, ...], model: onnx.ModelProto) -> None:
        onnx.save(model, folder / f"{name}.onnx")
        parts[name] = PartSpec(kind="graph", inputs=inputs, options={"file": f"{name}.onnx"})
        outputs[name] = Engine().graph(folder / f"{name}.onnx")(*(outputs[source] for source in inputs))

    conditions, trust = outputs["words"][worst, -CONDITIONS:], np.where(rows.sources == WRITTEN, 0.5, 1)
    trust[rows.statements & ~rows.allowed[:, 0]] *= _HATE_AMONG_STATEMENTS
    for stage, members in STAGES.items():
        votes = [outputs[member][worst] for member in members]
        coefficients = fit_stacker(votes, conditions, held.targets, trust, _STACKER_PENALTY)
        add(stage, members, stacker_graph(coefficients, len(members)))

    weights = choose_weights(outputs["full"][worst], FOUR_LABELS, partial(merit, rows), steps=_STEPS)
    tilt = np.array(list(weights.values()))
    evenly = np.sum([(own := rows.sources == name) / own.sum() for name in SCORED], 0)
    shares = [(rows.sources == "offendes", budget.spanish), (evenly, budget.mix)]
    budgets = [(share[held.owners] * held.work, allowed * float(share @ held.whole_work)) for share, allowed in shares]
    inputs = ("words", "linear", "fast")
    changes = _changes(outputs["fast"], outputs["full"], tilt)
    add("gate", inputs, fit_gate([outputs[name] for name in inputs], tilt, changes, budgets))

    balanced = np.where(outputs["gate"] > 0, outputs["full"], outputs["fast"])[worst]
    # Precision can be judged only where the gold tells an attack from swearing.
    attacks, harmless = rows.allowed[:, ~_ATTACK].sum(1) == 0, rows.allowed[:, _ATTACK].sum(1) == 0
    telling = [name for name in SCORED if (attacks | harmless)[rows.sources == name].all()]
    judged = np.isin(rows.sources, telling)
    scores, labelled = balanced[judged][:, _ATTACK].sum(1), _ATTACK[decide(balanced[judged] * tilt, _STEPS)]
    return parts, choose_thresholds(scores, labelled, attacks[judged], Defaults(weights=weights, stepwise=True))


def _changes(fast: Array, full: Array, tilt: Array) -> Array:
    """What escalating each window gains: at each step that `full` decides otherwise, how far it is from a toss-up."""
    before, after = (decide(stage * tilt, _STEPS) for stage in (fast, full))
    weighted = full * tilt / (full @ tilt)[:, None]
    return np.asarray(sum((step[before] != step[after]) * np.abs(weighted @ np.where(step, 1, -1)) for step in _STEPS))


def merit(rows: Rows, labels: Array) -> float:
    """Mean macro-F1 of offensive against not, OffendES's four classes, and fairness on the written examples."""
    scores = [_macro_f1(~rows.allowed[own, 0], labels[own] > 0) for own in (rows.sources == name for name in SCORED)]
    spanish = rows.sources == "offendes"
    gold, given = rows.allowed[spanish].argmax(1), labels[spanish]
    attacked, kind = _ATTACK[labels[rows.statements]], rows.allowed[rows.statements, 0]
    left_alone, caught = ~attacked[kind], attacked[~kind]
    fairness = 2 * min(left_alone.sum() / max(1, len(left_alone)), 0.9) + min(caught.sum() / max(1, len(caught)), 0.6)
    return float(np.mean(scores) + (gold == given).mean() / 3 + 0.1 * _macro_f1(gold, given) + 0.5 * fairness)


def _macro_f1(gold: Array, given: Array) -> float:
    return figures("multiclass", gold, given, FOUR_LABELS)["macro_f1"]
