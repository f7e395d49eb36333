"""Why a bundle scores as it does: its thresholds, its members, the telling features and its worst mistakes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from models.batch import Array, Batch, Features
from models.engine import Engine
from models.parts import linguistic, negation
from models.text.normaliser import normalise
from training.dataset import Dataset, sample_rows
from training.evaluation.metrics import HEADLINES, figures, indicators, ratio
from training.evaluation.scoring import Evaluation, pieces
from training.evaluation.tables import Cell, Table
from training.wordlists import NEGATION, word_lists

MEMBER_POSTS = 2000
FEATURE_POSTS = 20_000
MISTAKES = 25
_EXCERPT = 600
_BINS = 8
_LOADERS = {"negation": negation.load, "linguistic": linguistic.load}


def thresholds(evaluation: Evaluation) -> Table | None:
    if (offensive := evaluation.comparison.offensive) is None:
        return None
    policy = evaluation.classifier.policy
    in_use = [(policy.flag, " (flag)"), (policy.review, " (review)")]
    steps = {*(np.arange(1, 10) / 10).tolist(), 0.95} - {policy.flag, policy.review}
    rows: dict[str, dict[str, Cell]] = {}
    for threshold, use in sorted([*in_use, *((step, "") for step in steps)]):
        over = evaluation.scores > threshold
        flagged = over & evaluation.labelled_offensive
        rows[f"{threshold:.3f}{use}"] = {
            "flagged": int(flagged.sum()),
            "flag precision": _mean(offensive[flagged]),
            "flag recall": _mean(flagged[offensive]),
            "offensive posts over it": _mean(over[offensive]),
            "harmless posts over it": _mean(over[~offensive]),
        }
    note = (
        "A flag needs an offensive label and a score over --flag-threshold. The last two columns go by the score "
        "alone, as --review-threshold does."
    )
    return Table("Thresholds", "score over", rows, note)


def members(evaluation: Evaluation) -> Table:
    classifier, comparison = evaluation.classifier, evaluation.comparison
    manifest, policy = classifier.manifest, classifier.policy
    chosen = sample_rows(len(evaluation.rows), MEMBER_POSTS)
    votes: dict[str, list[Array]] = {name: [] for name in manifest.members or [manifest.fast]}
    for piece in pieces(evaluation.rows.take(chosen), "Asking each member"):
        windows, known = classifier.windows(piece.texts, piece.contexts), dict[str, Features]()
        for name, given in votes.items():
            given.append(np.tile(policy.of_empty_text(), (len(piece), 1)))
            if len(windows.batch):
                own = np.asarray(classifier.ensemble.output(name, windows.batch, known))[:, : len(manifest.labels)]
                worst = windows.worst(policy.severity(own))
                given[-1][windows.owners[worst]] = own[worst]

    def row(predicted: Array) -> dict[str, Cell]:
        found = figures(comparison.task, comparison.gold[chosen], predicted, comparison.labels)
        return {heading: found[name] for name, heading in HEADLINES.items() if name in found}

    joined = {name: np.concatenate(given) for name, given in votes.items()}
    rows = {name: row(comparison.predicted(policy.labels(own), own)) for name, own in joined.items()}
    rows["the whole ensemble"] = row(evaluation.predicted[chosen])
    return Table("Each member alone", "member", rows, f"On {len(chosen):,} posts, under the bundle's decision rule.")


def telling_features(evaluation: Evaluation) -> Table:
    chosen = sample_rows(len(evaluation.rows), FEATURE_POSTS)
    rows, gold = evaluation.rows.take(chosen), evaluation.comparison.gold[chosen]
    classes = _binned(gold) if gold.dtype.kind == "f" else np.unique(gold, axis=0, return_inverse=True)[1].ravel()
    columns = {name: _binned(column) for name, column in _text_features(evaluation, rows).items()}
    for name in dict.fromkeys(name for context in rows.contexts for name in context):
        columns[f"context.{name}"] = _context_bins([context.get(name) for context in rows.contexts])
    bits = {name: mutual_information(column, classes) for name, column in columns.items()}
    best = sorted(bits, key=bits.__getitem__, reverse=True)[:10]
    note = f"Between each named feature and the gold, on {len(rows):,} posts. The gold itself holds "
    note += f"{mutual_information(classes, classes):.2f} bits."
    return Table(
        "Features of highest mutual information", "feature", {name: {"bits": bits[name]} for name in best}, note
    )


def worst_mistakes(evaluation: Evaluation) -> Table:
    comparison, rows = evaluation.comparison, evaluation.rows
    if comparison.task == "regression":
        gravity, note = np.abs(evaluation.predicted - comparison.gold), "The largest errors."
    else:
        wrong = (indicators(evaluation.predicted, len(comparison.labels)) != evaluation.truth).any(1)
        gravity = wrong * np.abs(evaluation.probabilities - evaluation.truth).sum(1)
        note = "The wrong labels that the model was surest of. Some may be mistakes in the gold."
    numbers = rows.annotations.get("row", np.arange(1, len(rows) + 1))
    table: dict[str, dict[str, Cell]] = {
        str(numbers[row]): {
            "gold": comparison.name_of(comparison.gold[row]),
            "model": comparison.name_of(evaluation.predicted[row]),
            "score": float(evaluation.scores[row]),
            "text": rows.texts[row][:_EXCERPT] + "…" * (len(rows.texts[row]) > _EXCERPT),
        }
        for row in np.argsort(-gravity, kind="stable")[:MISTAKES].tolist()
        if gravity[row] > 0
    }
    return Table("Worst mistakes", "row", table, note if table else "There were none.")


def mutual_information(first: Array, second: Array) -> float:
    """In bits, between two columns of small integers, less what chance alone gives (Miller and Madow)."""
    joint = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(joint, (first, second), 1 / len(first))
    across, down, seen = joint.sum(1), joint.sum(0), joint > 0
    nats = (joint[seen] * np.log(ratio(joint, np.outer(across, down))[seen])).sum()
    chance = (seen.sum() - np.count_nonzero(across) - np.count_nonzero(down) + 1) / (2 * len(first))
    return max(float((nats - max(chance, 0)) / np.log(2)), 0.0)


def _text_features(evaluation: Evaluation, rows: Dataset) -> dict[str, Array]:
    """Those of the bundle's own parts, or else those of the word lists that ship. A long text gives its opening."""
    classifier, lists = evaluation.classifier, word_lists()
    parts: dict[str, Any] = {
        "negation": negation.Negation(lists.pop(NEGATION)),
        "linguistic": linguistic.Linguistic(lists),
    }
    for spec in classifier.manifest.parts.values():
        if spec.kind in parts:
            parts[spec.kind] = _LOADERS[spec.kind](spec.options, classifier.bundle.folder, Engine())
    blocks = []
    for piece in pieces(rows, "Measuring features"):
        raw = [text[:2000] for text in piece.texts]
        batch = Batch([normalise(text, classifier.lexicon) for text in raw], raw, piece.contexts)
        blocks.append(np.hstack([part(batch) for part in parts.values()]))
    names = [name for part in parts.values() for name in part.names]
    return dict(zip(names, np.vstack(blocks).T, strict=True))


def _context_bins(values: Sequence[Any]) -> Array:
    if all(value is None or type(value) in (int, float) for value in values):
        return _binned(np.array([-np.finfo(np.float32).max if value is None else value for value in values], float))
    commonest = {value: at for at, (value, _) in enumerate(Counter(values).most_common(2 * _BINS), 1)}
    return np.array([commonest.get(value, 0) for value in values])


def _binned(values: Array) -> Array:
    edges = np.unique([values.min(), *np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower")])
    return np.asarray(np.digitize(values, edges, right=True))


def _mean(marks: Array) -> float | None:
    return float(marks.mean()) if len(marks) else None
