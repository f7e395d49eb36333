"""OffendMEX: Mexican tweets with their authors' metadata, given out by its organisers on request."""

from pathlib import Path

from schemas.context import Clock, ClockOptions
from schemas.post_rows import RowReader
from schemas.tables import Row
from training.corpora.files import NoGoldError, Split, allowed_labels, classes, read_lines, read_records
from training.dataset import Context, Dataset

LABELS = ("NOT", "OFF")
# Its annotators put vulgar tweets that attack nobody with the inoffensive ones.
MEANINGS = {"NOT": ("NO", "NOM"), "OFF": ("OFP", "OFG")}
TIMEZONE = "America/Mexico_City"
# A post's own fields, and then attributes.
FIELDS = {
    "created_at": "tweet:datetime",
    "is_reply": "tweet:is_reply",
    "is_quote": "tweet:is_quote",
    "likes": "tweet:favorites_count",
    "reposts": "tweet:retweets_count",
    "author_followers": "account:followers_count",
    "author_verified": "account:verified",
    "author_friends": "account:friends_count",
    "author_listed": "account:listed_count",
    "author_likes": "account:user_favorites",
    "author_posts": "account:user_statuses",
    "default_profile": "account:default_profile",
    "default_profile_image": "account:default_profile_image",
}


def offendmex(data: Path, split: Split) -> Dataset:
    folder = data if (data / "mx-train-data-contextual.csv").exists() else data / "offendmex"
    outputs = folder / f"mx-{split}-outputs.sol"
    if split == "test" and not outputs.exists():
        raise NoGoldError(f"OffendMEX's test cannot be scored without {outputs}")
    records = read_records(folder / f"mx-{split}-data-contextual.csv", ",")
    gold = [LABELS[int(line)] for line in read_lines(outputs)]
    reader, clock = RowReader(), Clock(ClockOptions(timezone=TIMEZONE))
    return classes(
        [record["tweet:text"] for record in records],
        gold,
        LABELS,
        "es",
        offensive=("OFF",),
        allowed=allowed_labels(gold, MEANINGS),
        contexts=[_context(record, reader, clock) for record in records],
    )


def _context(record: dict[str, str], reader: RowReader, clock: Clock) -> Context:
    """Under the names that a served post has, so that a bundle trained here finds them in real tweets."""
    values = {name: record[column] for name, column in FIELDS.items()}
    return reader.context(Row(0, values), clock, tuple(FIELDS))
