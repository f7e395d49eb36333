"""How right the labels, flags and scores are on each corpus, and what the cascade costs there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.batch import Array
from models.manifest import Manifest
from models.options import ModelOptions, Profile
from models.policy import Policy
from training.corpora import CORPORA
from training.corpora.offence import ATTACK
from training.dataset import FOUR_LABELS, Dataset
from training.evaluation.audit.profiles import Run
from training.evaluation.metrics import (
    HEADLINES,
    Estimate,
    Floats,
    calibration_error,
    draws,
    ratio,
    resampled_sums,
    share,
)
from training.evaluation.tables import Cell, Table

# Each corpus with the metric that its shared task ranked by.
BENCHMARKS = {
    "offendes": "micro_f1",
    "offenseval-en": "macro_f1",
    "offenseval-tr": "macro_f1",
    "offenseval-el": "macro_f1",
    "offenseval-ar": "macro_f1",
    "offenseval-da": "macro_f1",
    "germeval": "macro_f1",
    "tanglish": "weighted_f1",
    "manglish": "weighted_f1",
}
RARE = 0.02


@dataclass(frozen=True)
class Scored:
    name: str
    rows: Dataset
    run: Run

    @property
    def title(self) -> str:
        return CORPORA[self.name].title

    def may_be(self, *labels: str) -> Array:
        """The rows whose gold allows any of these labels."""
        assert self.rows.allowed is not None
        return np.asarray(self.rows.allowed[:, np.isin(FOUR_LABELS, labels)].any(1))

    def draws(self, profile: Profile, metric: str) -> Floats:
        labels = self.run.outcomes[profile].labels
        predicted = labels != "NO" if self.rows.task == "binary" else [FOUR_LABELS.index(label) for label in labels]
        seed = list(BENCHMARKS).index(self.name)
        return draws(self.rows.task, self.rows.targets, predicted, self.rows.labels, seed=seed)[metric]


def scores(corpora: Sequence[Scored]) -> Table:
    profiles = list(corpora[0].run.outcomes)
    drawn = [[each.draws(profile, BENCHMARKS[each.name]) for profile in profiles] for each in corpora]

    def row(metric: str, posts: int, by_profile: Sequence[Floats]) -> dict[str, Cell]:
        estimates = dict(zip(profiles, map(Estimate.of, by_profile), strict=True))
        return {"metric": HEADLINES.get(metric, metric), "posts": posts, **{str(k): v for k, v in estimates.items()}}

    rows = {
        each.title: row(BENCHMARKS[each.name], len(each.rows), values)
        for each, values in zip(corpora, drawn, strict=True)
    }
    rows["Mean"] = row("as above", sum(len(each.rows) for each in corpora), list(np.mean(drawn, axis=0)))
    spanish = corpora[0]
    rows[f"{spanish.title}, macro"] = row(
        "macro_f1", len(spanish.rows), [spanish.draws(profile, "macro_f1") for profile in profiles]
    )
    note = "With 95% bootstrap intervals. Against a binary corpus, any label but `NO` counts as offensive."
    return Table("Scores", "corpus", rows, note)


def escalation(corpora: Sequence[Scored]) -> Table:
    def row(runs: Sequence[Run]) -> dict[str, Cell]:
        return {
            "posts": float(np.concatenate([run.escalated for run in runs]).mean()),
            "tokens": float(ratio(sum(run.escalated_tokens for run in runs), sum(run.tokens for run in runs))),
        }

    rows = {each.title: row([each.run]) for each in corpora} | {"All": row([each.run for each in corpora])}
    return Table("Share that `balanced` sends to the encoder", "corpus", rows)


def flags(corpora: Sequence[Scored], profile: Profile) -> Table:
    def row(attack: Array, actions: Array) -> dict[str, Cell]:
        flagged = actions == "flag"
        return {
            "attacks": float(attack.mean()),
            "flag precision": share(attack[flagged]),
            "flag recall": share(flagged[attack]),
            "attacks flagged or reviewed": share(actions[attack] != "allow"),
            "harmless sent to review": share(actions[~attack] == "review"),
        }

    pairs = _pooled({each.title: (each.may_be(*ATTACK), each.run.outcomes[profile].actions) for each in corpora})
    note = (
        "A post is an attack if its gold allows `OFP` or `OFG`, and harmless if not. Where a corpus has one offensive "
        "label, its attacks include plain swearing, which raises precision and lowers recall."
    )
    return Table("Flags", "corpus", {title: row(*pair) for title, pair in pairs.items()}, note)


def flags_when_rare(corpora: Sequence[Scored], profile: Profile, manifest: Manifest) -> Table:
    told = Policy(manifest, ModelOptions(prevalence=RARE))

    def row(attack: Array, actions: Array, probabilities: Array) -> dict[str, Cell]:
        rebased = np.array(told.actions(probabilities, told.scores(told.rebased(probabilities)))) == "flag"
        return {
            "precision": _precision_when_rare(attack, actions == "flag"),
            "precision with the setting": _precision_when_rare(attack, rebased),
            "recall with the setting": share(rebased[attack]),
        }

    columns = _pooled(
        {
            each.title: (each.may_be(*ATTACK), outcome.actions, outcome.probabilities)
            for each in corpora
            for outcome in [each.run.outcomes[profile]]
        }
    )
    note = (
        f"Each corpus is re-weighted to {RARE:.0%} of attacks. The setting is `--prevalence {RARE}`. "
        "Where no harmless post was flagged, the interval is narrower than the truth."
    )
    return Table(f"Flags at {RARE:.0%} prevalence", "corpus", {name: row(*its) for name, its in columns.items()}, note)


def calibration(corpora: Sequence[Scored]) -> Table:
    rows: dict[str, dict[str, Cell]] = {
        each.title: {
            profile: calibration_error(each.may_be(*ATTACK), outcome.scores)
            for profile, outcome in each.run.outcomes.items()
        }
        for each in corpora
        if not (each.may_be("NOM") & each.may_be(*ATTACK)).any()
    }
    note = "Over ten bins of equal width, on the corpora whose gold separates attacks from swearing."
    return Table("Expected calibration error of `score`", "corpus", rows, note)


def _pooled(columns: dict[str, tuple[Array, ...]]) -> dict[str, tuple[Array, ...]]:
    return columns | {"All": tuple(map(np.concatenate, zip(*columns.values(), strict=True)))}


def _precision_when_rare(attack: Array, flagged: Array) -> Estimate | None:
    if not flagged.any():
        return None
    caught, attacks, wronged, harmless = resampled_sums(
        np.column_stack([flagged & attack, attack, flagged & ~attack, ~attack])
    ).T
    right = RARE * ratio(caught, attacks)
    return Estimate.of(ratio(right, right + (1 - RARE) * ratio(wronged, harmless)))
