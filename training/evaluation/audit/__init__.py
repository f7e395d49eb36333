"""Every figure of the model card, for any bundle with the four labels, given the text alone."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models.manifest import Manifest
from models.options import ModelOptions
from training.corpora import HeldOut, load_held_out
from training.dataset import Dataset, sample_rows
from training.evaluation.audit import accuracy, behaviour, evasion
from training.evaluation.audit.accuracy import BENCHMARKS, Scored
from training.evaluation.audit.profiles import Profiles
from training.evaluation.tables import Table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Audit:
    manifest: Manifest
    profile: str
    split: HeldOut
    sample: int | None
    tables: dict[str, Table]

    def summary(self) -> dict[str, Any]:
        model = {"name": self.manifest.name, "version": self.manifest.version, "profile": self.profile}
        about = {"model": model, "split": self.split, "sample": self.sample}
        return about | {key: table.rows for key, table in self.tables.items()}

    def markdown(self) -> str:
        sampled = f", at most {self.sample:,} posts of each" if self.sample else ""
        opening = (
            f"Model `{self.manifest.name}`, version `{self.manifest.version}`, on the {self.split} splits{sampled}, "
            f"given the text alone. The profile is `{self.profile}` where a table names none.\n"
        )
        return "\n".join([opening, *(table.markdown() for table in self.tables.values())])


def audit(
    options: ModelOptions, data: Path, split: HeldOut = "test", cases: Path | None = None, sample: int | None = None
) -> Audit:
    """HateCheck is a test, so an audit of the validation splits, which are for making choices, leaves it out."""

    def read(name: str) -> Dataset:
        rows = load_held_out(name, data, split)
        return rows.take(sample_rows(len(rows), sample))

    # Everything is read first, so that a missing file is not found minutes in.
    own_cases = behaviour.read_cases(cases) if cases else []
    # Only OLID's test tells English attacks from swearing. Its validation rows are those of `offenseval-en`.
    corpora = {name: read(name) for name in (*BENCHMARKS, *(["olid"] if split == "test" else []))}
    suite, huhu = read("hatecheck") if split == "test" else None, read("huhu-degree")
    profiles = Profiles(options)

    scored = []
    for name, rows in corpora.items():
        log.info("Scoring %d posts of %s", len(rows), name)
        scored.append(Scored(name, rows, profiles.run(rows.texts)))
    nine = scored[: len(BENCHMARKS)]
    tables = {
        "scores": accuracy.scores(nine),
        "escalation": accuracy.escalation(nine),
        "flags": accuracy.flags(nine, options.profile),
        "flags_when_rare": accuracy.flags_when_rare(nine, options.profile, profiles.manifest),
        "calibration": accuracy.calibration(scored),
    }
    log.info("Scoring disguised and long texts")
    tables["evasion"], tables["evasion_by_corpus"] = evasion.evasion(nine, profiles)
    tables["long_texts"] = evasion.long_texts(nine, profiles)
    if suite:
        log.info("Scoring HateCheck")
        keys = ("hatecheck", "hatecheck_by_function", "hatecheck_by_group")
        tables.update(zip(keys, behaviour.hatecheck(suite, profiles), strict=True))
    if signals := behaviour.signals(huhu, profiles):
        tables["signals"] = signals
    if own_cases:
        tables["cases"] = behaviour.cases(own_cases, profiles)
    return Audit(profiles.manifest, options.profile, split, sample, tables)
