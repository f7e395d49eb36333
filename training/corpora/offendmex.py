"""OffendMEX: Mexican tweets with their authors' metadata, given out by its organisers on request."""

from pathlib import Path

from training.corpora.files import NoGoldError, Split, allowed_labels, classes, read_lines, read_records
from training.dataset import Context, Dataset

LABELS = ("NOT", "OFF")
# Its annotators put vulgar tweets that attack nobody with the inoffensive ones.
MEANINGS = {"NOT": ("NO", "NOM"), "OFF": ("OFP", "OFG")}


def offendmex(data: Path, split: Split) -> Dataset:
    folder = data if (data / "mx-train-data-contextual.csv").exists() else data / "offendmex"
    outputs = folder / f"mx-{split}-outputs.sol"
    if split == "test" and not outputs.exists():
        raise NoGoldError(f"OffendMEX's test cannot be scored without {outputs}")
    records = read_records(folder / f"mx-{split}-data-contextual.csv", ",")
    gold = [LABELS[int(line)] for line in read_lines(outputs)]
    return classes(
        [record["tweet:text"] for record in records],
        gold,
        LABELS,
        "es",
        offensive=("OFF",),
        allowed=allowed_labels(gold, MEANINGS),
        contexts=[_context(record) for record in records],
    )


def _context(record: dict[str, str]) -> Context:
    return {}
