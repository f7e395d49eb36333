"""The corpora behind the signals and the auxiliary scores: prejudice, humour, irony, emotion and sentiment."""

from dataclasses import replace
from pathlib import Path

from training.corpora.files import Split, allowed_labels, classes, read_lines, read_records
from training.corpora.offence import MEANINGS
from training.dataset import FOUR_LABELS, Dataset, concatenate

HUHU_TARGETS = {
    "women": "prejudice_woman",
    "lgbtiq": "prejudice_lgbtiq",
    "immigrants_race": "prejudice_inmigrant_race",
    "body_size": "gordofobia",
}
IRONY = ("non_irony", "irony")
IROSVA_VARIETIES = ("es", "mx", "cu")
EMOEVENT_EMOTIONS = ("others", "anger", "disgust", "fear", "joy", "sadness", "surprise")


def huhu_humour(data: Path, split: Split) -> Dataset:
    """The annotations hold the gold of all three tasks, for a model that learns them on one split."""
    records = read_records(data / "huhu2023" / {"train": "train.csv", "test": "test_gold.csv"}[split], ",")
    labels = ("not_humour", "humour")
    humour = [int(record["humor"]) for record in records]
    return classes(
        [record["tweet"] for record in records],
        [labels[flag] for flag in humour],
        labels,
        "es",
        # Every tweet in it is prejudiced against a group.
        allowed=allowed_labels(["OFG"] * len(records), MEANINGS),
        annotations={
            "humour": humour,
            "targets": [[int(record[column]) for column in HUHU_TARGETS.values()] for record in records],
            "degree": [float(record["mean_prejudice"]) for record in records],
        },
    )


def huhu_targets(data: Path, split: Split) -> Dataset:
    tweets = huhu_humour(data, split)
    return replace(tweets, targets=tweets.annotations["targets"], labels=tuple(HUHU_TARGETS), task="multilabel")


def huhu_degree(data: Path, split: Split) -> Dataset:
    tweets = huhu_humour(data, split)
    return replace(tweets, targets=tweets.annotations["degree"], labels=("degree",), task="regression")


def irosva(data: Path, split: Split) -> Dataset:
    """The Spanish, Mexican and Cuban parts together."""
    return concatenate([_irosva_variety(data / "irosva2019", variety, split) for variety in IROSVA_VARIETIES])


def _irosva_variety(folder: Path, variety: str, split: Split) -> Dataset:
    stem = f"irosva.{variety}"
    if split == "train":
        records = read_records(folder / "IroSvA-training" / f"{stem}.training.csv", ",")
    else:
        truth = {row["ID"]: row for row in read_records(folder / "IroSvA-truth" / f"{stem}.test.truth.csv", ",")}
        tests = read_records(folder / "IroSvA-test" / f"{stem} - {stem}.test.csv", ",")
        records = [record | truth[record["ID"]] for record in tests]
    return classes(
        [record["MESSAGE"] for record in records],
        [IRONY[int(record["IS_IRONIC"])] for record in records],
        IRONY,
        "es",
        contexts=[{"topic": record["TOPIC"], "variety": variety} for record in records],
    )


def emoevent(language: str, data: Path, split: Split) -> Dataset:
    records = read_records(data / "emoevent" / language / f"{split}.tsv")
    # Thirty rows of the Spanish test leave the column empty, which rules no label out.
    allowed = allowed_labels((record["offensive"] for record in records), MEANINGS | {"": FOUR_LABELS})
    return classes(
        [record["tweet"] for record in records],
        [record["emotion"] for record in records],
        EMOEVENT_EMOTIONS,
        language,
        allowed=allowed,
        contexts=[{"event": record["event"]} for record in records],
    )


def tweeteval(folder: str, labels: tuple[str, ...], language: str, data: Path, split: Split) -> Dataset:
    """TweetEval's layout, which XLM-T shares: texts and label numbers in two files, aligned by line."""
    stem = "val" if split == "dev" else split
    gold = [labels[int(number)] for number in read_lines(data / folder / f"{stem}_labels.txt")]
    return classes(read_lines(data / folder / f"{stem}_text.txt"), gold, labels, language)
