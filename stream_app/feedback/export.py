"""The verdicts that stand, as a labelled file."""

import csv
import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, timedelta, timezone
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Final, get_args

from schemas.events import Context, Event, Weekday
from schemas.posts import Fields
from schemas.tables.formulas import MARK, defuse
from schemas.verdicts import Verdict
from stream_app.feedback.desk import Desk
from stream_app.feedback.intake import Intake, by_topic
from stream_app.feedback.ledger import Ledger
from stream_app.kafka.clients import BrokerError, Cluster
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.reader import open_reader
from stream_app.pipeline.routing import to_json
from stream_app.settings import TopicNames

log = logging.getLogger(__name__)

COLUMNS: Final = (
    *(MARK, "id", "text", "label", "model_label", "model_score", "model_version", "moderator", "decided_at"),
    *("platform", "lang", "timezone", *Context.model_fields),
)
_HOURS_A_WEEK: Final = 168


async def read_verdicts(cluster: Cluster, topics: TopicNames) -> Ledger:
    await cluster.check()
    wanted, ledger = {topics.feedback_topic, topics.deletions_topic}, Ledger()
    intake = Intake(topics, ledger)
    async with open_reader(cluster) as reader:
        spans = await reader.spans(wanted)
        if missing := wanted - {place.topic for place in spans}:
            raise BrokerError(f"there is no topic {min(missing)}: check its name; `tamiz dashboard` creates it")
        async for batch in reader.read(spans):
            for records in by_topic(batch):
                intake.take(records)
    if ledger.unnoted:
        try:
            async with Publisher(cluster) as publisher:
                await Desk(publisher, topics.feedback_topic, ledger).note_deletions()
        except BrokerError as error:
            log.warning("Deletions were left out, but not noted beside their verdicts: %s", error)
    return ledger


def _local_time(context: Context) -> Fields:
    """A time from which training derives the same weekday and hour as the event has."""
    if not context.created_at:
        return {}
    moment, offset = context.created_at.replace(tzinfo=context.created_at.tzinfo or UTC), 0
    if context.weekday and context.hour is not None:
        ahead = 24 * (get_args(Weekday).index(context.weekday) - moment.weekday()) + context.hour - moment.hour
        offset = max(-23, min(23, (ahead + _HOURS_A_WEEK // 2) % _HOURS_A_WEEK - _HOURS_A_WEEK // 2))
    local = moment.astimezone(timezone(timedelta(hours=offset)))
    return {"created_at": local.isoformat(), "timezone": None if offset else "UTC"}


def _row(verdict: Verdict, event: Event) -> Fields:
    return {
        MARK: verdict.verdict_id,
        "id": event.post_id,
        "text": event.text,
        "label": verdict.label,
        "model_label": event.label,
        "model_score": event.score,
        "model_version": event.model.version,
        "moderator": verdict.moderator,
        "decided_at": verdict.decided_at.isoformat(timespec="seconds"),
        "platform": event.platform,
        "lang": event.lang,
        **event.context.model_dump(),
        **_local_time(event.context),
    }


def rows(verdicts: Iterable[Verdict], counts: Counter[str]) -> Iterator[Fields]:
    """`counts` takes how many were exported, and why the others were not."""
    for verdict in verdicts:
        if verdict.label is None:
            counts["dismissed"] += 1
        elif verdict.event is None:
            counts["on unscored posts"] += 1
        elif not (verdict.event.text or "").strip():
            counts["without text"] += 1
        else:
            counts["exported"] += 1
            yield _row(verdict, verdict.event)


def _cell(value: object) -> object:
    if isinstance(value, dict | bool):
        value = to_json(value).decode()
    return defuse(value) if isinstance(value, str) else value


@contextmanager
def _replacing(path: Path) -> Iterator[IO[str]]:
    """An earlier export stays until this one is whole. Excel takes a table for UTF-8 only if it has the mark."""
    encoding = "utf-8" if path.suffix.lower() == ".jsonl" else "utf-8-sig"
    with NamedTemporaryFile("w", encoding=encoding, newline="", dir=path.parent, delete=False) as file:
        try:
            yield file
            file.close()
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def _write(exported: Iterable[Fields], file: IO[str], suffix: str) -> None:
    if suffix == ".jsonl":
        file.writelines(to_json(row).decode() + "\n" for row in exported)
        return
    table = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
    table.writerow(COLUMNS)
    table.writerows([_cell(row.get(column)) for column in COLUMNS] for row in exported)


def export(ledger: Ledger, path: Path | None) -> Counter[str]:
    counts: Counter[str] = Counter()
    exported = rows(ledger.all_standing(), counts)
    if path is None:
        _write(exported, sys.stdout, ".csv")
    else:
        with _replacing(path) as file:
            _write(exported, file, path.suffix.lower())
    return counts
