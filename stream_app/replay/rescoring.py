"""Scoring a period's posts again. It runs beside the workers, so live posts do not wait behind old ones."""

import asyncio
import sys
from collections import Counter
from contextlib import suppress

from aiokafka import ConsumerRecord
from rich.progress import Progress

from models.classifier import Classifier
from schemas.errors import TamizError
from schemas.events import Event
from stream_app.kafka.clients import Cluster
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.reader import Reader, open_reader
from stream_app.pipeline import Pipeline, to_json
from stream_app.replay.origins import as_first_sent, origin_of, place_of
from stream_app.replay.settings import ReplayOptions

_EVENTS_COMPARED = 50
_DEVICE_NOISE = 0.05
# The fields of an event that the settings decide, and not the model.
_DECIDED_BY = {
    "text": "the privacy key",
    "platform": "--platform and --topic-platforms",
    "author_id": "the privacy key",
    "target_id": "the privacy key",
    "context": "--timezone and --weekend",
}


def _mismatch(advice: str) -> TamizError:
    return TamizError(f"{advice}. To go ahead as it is, pass --no-check-settings")


def _compare(ours: Event, theirs: Event) -> None:
    for field, settings in _DECIDED_BY.items():
        if getattr(ours, field) != getattr(theirs, field):
            raise _mismatch(f"replay and the workers differ on the {field} of a post: check {settings}")
    if ours.model == theirs.model and (ours.action != theirs.action or abs(ours.score - theirs.score) > _DEVICE_NOISE):
        raise _mismatch("replay and the workers judge a post differently: check --prevalence and the thresholds")


async def _check_settings(reader: Reader, pipeline: Pipeline, options: ReplayOptions) -> None:
    """Without the workers' settings, a replay would publish text that they withhold, or undo their model's work."""
    latest: dict[str, Event] = {}
    for record in await reader.latest(await reader.spans([options.labelled_topic]), _EVENTS_COMPARED):
        with suppress(ValueError):
            event = Event.model_validate_json(record.value or b"")
            latest[event.event_id] = event
    if not options.privacy_key and any(event.text is None for event in latest.values()):
        raise _mismatch("the latest events leave out the text: give replay the workers' TAMIZ_PRIVACY_KEY")
    versions = {event.model.version for event in latest.values()}
    if versions and not options.model and pipeline.classifier.manifest.version not in versions:
        raise _mismatch("the latest events are not from the default model: name a bundle with --model")
    async for batch in reader.fetch({origin for event_id in latest if (origin := origin_of(event_id))}):
        for fields in pipeline.process(batch).events:
            ours = Event.model_validate_json(to_json(fields))
            _compare(ours, latest.get(ours.event_id, ours))


async def _correct(records: list[ConsumerRecord], pipeline: Pipeline, publisher: Publisher | None) -> Counter[str]:
    """Only events are published: the period's dead letters and deletions are on their topics already."""
    outcome = await asyncio.to_thread(pipeline.process, records)
    failures = [(letter.event_id, letter.reason) for letter in outcome.dead_letters if letter.code == "model"]
    unreadable = len(outcome.dead_letters) - len(failures)
    if publisher:
        # The router puts events first.
        events = outcome.outputs[: len(outcome.outputs) - len(outcome.dead_letters) - len(outcome.deletions)]
        failures += [(str(place_of(records[each.source])), why) for each, why in await publisher.publish(events)]
    for event_id, reason in failures:
        print(f"{event_id}: {reason}", file=sys.stderr)
    return outcome.actions + Counter(posts=len(outcome.events), unreadable=unreadable, failed=len(failures))


async def rescore(cluster: Cluster, options: ReplayOptions) -> bool:
    """Whether every post that can be read has its new event."""
    pipeline, period, counts = Pipeline(Classifier(options), options, options), options.bounds(), Counter[str]()
    async with open_reader(cluster) as reader, Publisher(cluster) as publisher:
        if not (spans := await reader.spans(options.input_topics, options.start)):
            raise TamizError(f"there is no topic {' or '.join(options.input_topics)}; see --input-topics")
        if options.check_settings:
            await _check_settings(reader, pipeline, options)
        with Progress(transient=True, disable=not sys.stdout.isatty()) as progress:
            bar = progress.add_task("Scoring", total=sum(map(len, spans.values())))
            # Producers set timestamps, and not always in order, so it reads on to the end whatever --until is.
            async for batch in reader.read(spans):
                records = [as_first_sent(record) for record in batch if record.timestamp in period]
                counts += await _correct(records, pipeline, None if options.dry_run else publisher)
                progress.advance(bar, len(batch))
    manifest = pipeline.classifier.manifest
    tally = ", ".join(
        f"{counts[name]} {name}" for name in ("allow", "review", "flag", "unreadable", "failed") if counts[name]
    )
    print(f"Scored {counts['posts']} with {manifest.name} {manifest.version}: {tally or 'the period has no posts'}")
    if options.dry_run:
        print("Nothing was published")
    return not counts["failed"]
