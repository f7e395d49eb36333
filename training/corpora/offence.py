"""The corpora of offensive language, each with its own labels and their meaning among NO, NOM, OFP and OFG."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from training.corpora.files import Split, allowed_labels, classes, read_gold, read_records, read_rows
from training.dataset import FOUR_LABELS, Dataset

Level = Literal["a", "b", "c"]

ATTACK = ("OFP", "OFG")
MEANINGS: dict[str, tuple[str, ...]] = {
    **{label: (label,) for label in FOUR_LABELS},
    # OLID's three levels
    "NOT": ("NO",),
    "OFF": ("NOM", *ATTACK),
    "UNT": ("NOM",),
    "TIN": ATTACK,
    "IND": ("OFP",),
    "GRP": ("OFG",),
    "OTH": ATTACK,
    # GermEval tells its two kinds of attack apart by gravity, not by target.
    "OTHER": ("NO",),
    "PROFANITY": ("NOM",),
    "INSULT": ATTACK,
    "ABUSE": ATTACK,
}
LEVELS: dict[Level, tuple[str, ...]] = {"a": ("NOT", "OFF"), "b": ("UNT", "TIN"), "c": ("IND", "GRP", "OTH")}

# Training file, test texts and test gold.
OFFENSEVAL_FILES = {
    "tr": ("offenseval-tr-training-v1.tsv", "offenseval-tr-testset-v1.tsv", "offenseval-tr-labela-v1.tsv"),
    "el": ("offenseval-greek-training-v1.tsv", "test.tsv", "greek-goldlabels.csv"),
    "ar": ("offenseval-ar-training-v1.tsv", "test.tsv", "arabic-goldlabels.csv"),
    "da": ("offenseval-da-training-v1.tsv", "test.tsv", "danish-goldlabels.csv"),
}


def offendes(data: Path, split: Split) -> Dataset:
    name = {"train": "training_set.tsv", "dev": "dev_set.tsv", "test": "test_set.tsv"}[split]
    records = read_records(data / "offendes" / name)
    gold = [record["label"].replace("NOE", "NOM") for record in records]
    return classes(
        [record["comment"] for record in records],
        gold,
        FOUR_LABELS,
        "es",
        offensive=ATTACK,
        allowed=allowed_labels(gold, MEANINGS),
        contexts=[{key: record[key] for key in ("media", "influencer", "influencer_gender")} for record in records],
    )


def offendes_binary(data: Path, split: Split) -> Dataset:
    """Attacks against the rest, which is how OffendMEX is labelled."""
    comments = offendes(data, split)
    attacks = np.isin(comments.targets, [FOUR_LABELS.index(label) for label in ATTACK])
    return replace(comments, targets=attacks.astype(np.int64), labels=("NOT", "OFF"), task="binary", offensive=("OFF",))


def olid(level: Level, data: Path, split: Split) -> Dataset:
    folder = data / "olid"
    if split == "train":
        records = read_records(folder / "olid-training-v1.0.tsv")
    else:
        gold = {f"subtask_{each}": read_gold(folder / f"labels-level{each}.csv") for each in LEVELS}
        records = [
            record | {column: labels.get(record["id"], "NULL") for column, labels in gold.items()}
            for record in read_records(folder / "testset-levela.tsv")
        ]
    records = [record for record in records if record[f"subtask_{level}"] != "NULL"]
    finest = [next(label for each in "cba" if (label := record[f"subtask_{each}"]) != "NULL") for record in records]
    gold_labels = [record[f"subtask_{level}"] for record in records]
    return _olid_scheme([record["tweet"] for record in records], gold_labels, "en", level, finest)


def offenseval_english(level: Level, data: Path, split: Split) -> Dataset:
    if split == "train":
        return olid(level, data, split)
    # Each level is joined with its own gold alone: B and C use one id for different tweets.
    folder = data / "offenseval2020" / "en"
    gold = folder / f"english{level.upper()}-goldlabels.csv"
    return _olid_scheme(*_join_gold(folder / f"test_{level}_tweets.tsv", gold), "en", level)


def offenseval(language: str, data: Path, split: Split) -> Dataset:
    folder = data / "offenseval2020" / language
    train, test, gold = OFFENSEVAL_FILES[language]
    if split == "test":
        return _olid_scheme(*_join_gold(folder / test, folder / gold), language)
    # One Danish line has spaces for tabs, and no text: its post was deleted.
    rows = [row for row in _tweets(folder / train.replace("training", _PART[split])) if len(row) > 1]
    return _olid_scheme([text for _, text, _ in rows], [label for *_, label in rows], language)


def germeval(data: Path, split: Split) -> Dataset:
    rows = read_rows(data / "germeval2018" / f"germeval2018.{_PART[split]}.txt", quoted=False)
    texts, coarse, fine = zip(*rows, strict=True)
    return classes(
        texts,
        coarse,
        ("OTHER", "OFFENSE"),
        "de",
        offensive=("OFFENSE",),
        allowed=allowed_labels(fine, MEANINGS),
        annotations={"fine": fine},
    )


def tanglish(data: Path, split: Split) -> Dataset:
    from openpyxl import load_workbook

    folder = data / "hasoc-dravidian"
    if split == "test":
        return _hasoc(read_rows(folder / "Tamil_hasoc_tanglish_test_withlabels.tsv", quoted=False), "ta")
    sheet = load_workbook(folder / "Tamil-Codemixed_offensive_data_Training-Tweet-HL.xlsx").worksheets[0]
    return _hasoc([[str(cell) for cell in row] for row in sheet.iter_rows(min_row=2, values_only=True)], "ta")


def manglish(data: Path, split: Split) -> Dataset:
    name = {"train": "Malayalam_offensive_data_Training-YT.csv", "test": "final_test_mal-offensive-with-labels (1).csv"}
    return _hasoc(read_rows(data / "hasoc-dravidian" / name[split], ",", quoted=True)[1:], "ml")


def hatecheck(data: Path, split: Split) -> Dataset:
    """It has no allowed labels, so that nothing can train on it by mistake."""
    records = read_records(data / "hatecheck" / "test_suite_cases.csv", ",")
    return classes(
        [record["test_case"] for record in records],
        [record["label_gold"] for record in records],
        ("non-hateful", "hateful"),
        "en",
        offensive=("hateful",),
        annotations={
            "function": [record["functionality"] for record in records],
            "group": [record["target_ident"] for record in records],
        },
    )


_PART = {"train": "training", "dev": "dev", "test": "test"}


def _tweets(path: Path) -> list[list[str]]:
    """OffensEval's rows, less the header where there is one."""
    return [row for row in read_rows(path, quoted=False) if row[0] != "id"]


def _join_gold(tweets: Path, gold: Path) -> tuple[list[str], list[str]]:
    rows, labels = _tweets(tweets), read_gold(gold)
    return [text for _, text in rows], [labels[post] for post, _ in rows]


def _hasoc(rows: Sequence[Sequence[str]], language: str) -> Dataset:
    gold = [label.strip().upper().replace("HOF", "OFF") for *_, label in rows]
    return _olid_scheme([text for _, text, _ in rows], gold, language)


def _olid_scheme(
    texts: Sequence[str], gold: Sequence[str], language: str, level: Level = "a", finest: Sequence[str] | None = None
) -> Dataset:
    labels = LEVELS[level]
    offensive = labels if level == "c" else labels[1:]
    return classes(texts, gold, labels, language, offensive=offensive, allowed=allowed_labels(finest or gold, MEANINGS))
