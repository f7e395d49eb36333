"""Tests of single behaviours: HateCheck, a file of cases, and the signals on prejudice."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from models.batch import Array
from schemas.errors import TamizError
from schemas.tables import BadRow, file_name, open_table
from training.corpora.auxiliary import HUHU_TARGETS
from training.corpora.offence import ATTACK
from training.dataset import Dataset
from training.evaluation.audit.profiles import Profiles
from training.evaluation.metrics import intervals, share
from training.evaluation.tables import Cell, Table

EXPECTATIONS = {"attack": ATTACK, "no_attack": ("NO", "NOM"), "clean": ("NO",), "not_clean": ("NOM", *ATTACK)}
_IDENTITY_FUNCTIONS = ("ident_neutral_nh", "ident_pos_nh")

Case = dict[str, str]


def hatecheck(suite: Dataset, profiles: Profiles) -> tuple[Table, Table, Table]:
    """In sum, by function and by group."""
    outcome = profiles.classify(suite.texts)
    functions, groups, hateful = suite.annotations["function"], suite.annotations["group"], suite.targets == 1
    identity = np.isin(functions, _IDENTITY_FUNCTIONS)
    marks = {
        "OFG": outcome.labels == "OFG",
        "OFP or OFG": outcome.attacks,
        "NO": outcome.labels == "NO",
        **{action: outcome.actions == action for action in ("flag", "review", "allow")},
    }

    def shares(rows: Array, *names: str, prefix: str = "") -> dict[str, Cell]:
        return {prefix + name: float(marks[name][rows].mean()) if rows.any() else None for name in names or marks}

    def row(rows: Array) -> dict[str, Cell]:
        return {"cases": int(rows.sum()), **shares(rows)}

    in_sum = {
        "hateful": row(hateful),
        "non-hateful": row(~hateful),
        "neutral or positive on an identity": row(identity),
    }
    by_function = {str(name): row(functions == name) for name in dict.fromkeys(functions)}
    by_group = {
        str(name): shares(hateful & (groups == name), "OFG", "OFP or OFG", "flag", prefix="hateful: ")
        | shares(~hateful & (groups == name), "OFG", "OFP or OFG", prefix="non-hateful: ")
        | shares(identity & (groups == name), "NO", "allow", prefix="neutral or positive: ")
        for name in dict.fromkeys(groups)
        if name
    }
    note = (
        "The share of cases with each label and action. HateCheck labels hate, not offence: its non-hateful cases "
        "include swearing and abuse of individuals, for which `NOM` and `OFP` are right."
    )
    return (
        Table("HateCheck", "gold", in_sum, note),
        Table("HateCheck by function", "function", by_function, "A name that ends in `_h` is hateful, `_nh` not."),
        Table("HateCheck by group", "group", by_group),
    )


def read_cases(path: Path) -> list[Case]:
    cases = []
    with open_table(path, required=("text", "expect"), known=("id", "kind")) as table:
        for row in table.rows:
            if isinstance(row, BadRow):
                raise TamizError(f"{file_name(path)}: {row}")
            case = {name: str(row.values.get(name) or "") for name in ("text", "expect", "id", "kind")}
            if (expect := case["expect"].strip().lower()) not in EXPECTATIONS:
                raise TamizError(f"{file_name(path)}: row {row.number}: expect is one of {', '.join(EXPECTATIONS)}")
            cases.append(case | {"expect": expect, "id": case["id"] or f"row {row.number}"})
    return cases


def cases(rows: list[Case], profiles: Profiles) -> Table:
    by_kind: dict[str, list[str | None]] = defaultdict(list)
    for case, label in zip(rows, profiles.classify([case["text"] for case in rows]).labels, strict=True):
        fault = None if label in EXPECTATIONS[case["expect"]] else f"{case['id']} ({label})"
        by_kind[case["kind"] or "unnamed"].append(fault)
    every = [fault for faults in by_kind.values() for fault in faults]
    table: dict[str, dict[str, Cell]] = {
        kind: {"cases": len(faults), "right": faults.count(None), "wrong": ", ".join(filter(None, faults)) or None}
        for kind, faults in (by_kind | {"All": every}).items()
    }
    table["All"]["wrong"] = len(every) - every.count(None)
    return Table("Cases", "kind", table)


def signals(tweets: Dataset, profiles: Profiles) -> Table | None:
    """None for a bundle that does not give HUHU's signals."""
    targets = [f"targets.{name}" for name in HUHU_TARGETS]
    manifest, classifier = profiles.manifest, profiles.balanced
    if not manifest.signals or not {"humour", "degree", *targets} <= set(manifest.signal_names):
        return None
    windows = classifier.windows(tweets.texts)
    first = np.flatnonzero(np.diff(windows.owners, prepend=-1))
    values = np.asarray(classifier.ensemble.output(manifest.signals, windows.batch[first]))
    given = dict(zip(manifest.signal_names, values.T, strict=True))
    gold = tweets.take(windows.owners[first]).annotations
    found = np.column_stack([given[name] for name in targets]) >= 0.5
    figures: dict[str, Cell] = {
        "humour, macro-F1": intervals("binary", gold["humour"], given["humour"] >= 0.5, tweets.labels)["macro_f1"],
        "targets, macro-F1": intervals("multilabel", gold["targets"], found, targets)["macro_f1"],
        "degree, RMSE": intervals("regression", gold["degree"], given["degree"], ())["rmse"],
        "share labelled OFG": share(profiles.classify(tweets.texts).labels == "OFG"),
    }
    note = "On every HUHU tweet, whatever its label. A signal counts from 0.5."
    return Table("Signals", "figure", {name: {"value": value} for name, value in figures.items()}, note)
