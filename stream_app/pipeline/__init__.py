"""The one way from raw posts to events. The worker, `score` and HTTP all call `Pipeline.moderate`."""

import logging
from collections.abc import Sequence
from time import perf_counter
from typing import TYPE_CHECKING

from schemas.context import Clock, model_context
from schemas.decoding import Accepted, Decoded, decode, decode_value
from schemas.errors import TamizError
from schemas.moments import from_milliseconds
from schemas.parsing import Unreadable
from schemas.platforms import Deleted, Skipped
from stream_app.kafka.records import Output
from stream_app.pipeline.batch import KafkaRecord, Outcome, Record
from stream_app.pipeline.messages import EventWriter, dead_letter, deletion
from stream_app.pipeline.privacy import Privacy
from stream_app.pipeline.routing import Router, to_json
from stream_app.pipeline.scoring import ModelFailure, score
from stream_app.settings import PipelineOptions, TopicNames

if TYPE_CHECKING:
    from models.classifier import Classifier

__all__ = ["KafkaRecord", "ModelFailure", "Outcome", "Output", "Pipeline", "Record", "to_json"]

log = logging.getLogger(__name__)

Found = tuple[int, str, Accepted]
"""A post, after its record's place in the batch and its event's id."""


def _unscored(accepted: Accepted, fault: Unreadable) -> Unreadable:
    fault.post_id, fault.platform, fault.text = accepted.post.id, accepted.post.platform, accepted.post.text
    return fault


class Pipeline:
    """Blocking and thread-safe. Assign to `classifier` to change models between batches."""

    def __init__(
        self, classifier: "Classifier", options: PipelineOptions | None = None, topics: TopicNames | None = None
    ) -> None:
        self.classifier = classifier
        self.options = options = options or PipelineOptions()
        self._clock = Clock(options)
        self._privacy = Privacy(options.privacy_key.get_secret_value()) if options.privacy_key else None
        self._router = Router(topics or TopicNames(), self._privacy)
        labels = (
            (*classifier.manifest.labels, classifier.manifest.clean_label) if topics and topics.label_topics else ()
        )
        if topics and (unknown := topics.label_topics.keys() - labels):
            known = ", ".join(dict.fromkeys(labels))
            raise TamizError(f"--label-topics names {', '.join(sorted(unknown))}, but the model's labels are {known}")

    def moderate(self, records: Sequence[Record], shed: bool = False, route: bool = False) -> Outcome:
        """`shed` keeps posts from the encoder. `route` fills `outputs`. A broken model raises `ModelFailure`."""
        classifier, outcome, started = self.classifier, Outcome(), perf_counter()

        def finished(stage: str) -> None:
            nonlocal started
            outcome.seconds[stage], started = (now := perf_counter()) - started, now

        found = self._decode(records, outcome)
        finished("decode")
        contexts = [self._clock.context(each.post, records[source].received) for source, _, each in found]
        seen = [model_context(context) for context in contexts] if classifier.uses_context else None
        finished("context")
        verdicts = score(classifier, [each.post.text for _, _, each in found], seen, shed)
        finished("score")
        writer = EventWriter(classifier.manifest, self._privacy)
        for (source, event_id, accepted), context, verdict in zip(found, contexts, verdicts, strict=True):
            if isinstance(verdict, str):
                fault = _unscored(accepted, Unreadable("model", f"the model failed on this post ({verdict})"))
                self._set_aside(fault, event_id, source, records[source], outcome)
            else:
                outcome.events.append(writer.event(event_id, accepted, context, verdict))
                outcome.event_sources.append(source)
                outcome.texts.append(accepted.post.text)
                outcome.shed += verdict[-1]
        if route:
            outcome.outputs = self._router.route(records, outcome)
        finished("route")
        return outcome

    def process(self, records: Sequence[KafkaRecord], shed: bool = False) -> Outcome:
        """Kafka records to the records that must be published before their offsets are committed."""
        return self.moderate([self._from_kafka(record) for record in records], shed, route=True)

    def refuse(self, record: KafkaRecord, reason: str, source: int = 0) -> Output:
        """A dead letter, as small as can be, for a record whose output the broker would not take."""
        given, fault = self._from_kafka(record), Unreadable("rejected", reason[:300])
        match self._read(given)[0]:
            case Accepted(post):
                fault.post_id, fault.platform = post.id, post.platform
            case Deleted(platform, post_id):
                fault.post_id, fault.platform = post_id, platform
            case Unreadable() as original:
                fault = original
                fault.text = None
        letter = dead_letter(given.event_id, fault, record.value, keep=False, privacy=self._privacy)
        # The key may have been the cause: a compacted topic refuses a record that has none.
        key = record.key if record.key and len(record.key) <= 256 else given.event_id.encode()
        return self._router.dead_letter(letter, key, source)

    def _from_kafka(self, record: KafkaRecord) -> Record:
        topic = record.topic
        event_id, platform = f"{topic}:{record.partition}:{record.offset}", self.options.topic_platforms.get(topic)
        return Record(event_id, record.value, platform, record.key, from_milliseconds(record.timestamp))

    def _read(self, record: Record) -> list[Decoded]:
        platform = record.platform or self.options.platform
        try:
            if isinstance(record.value, bytes):
                return decode(record.value, platform, record.default_id)
            return decode_value(record.value, platform, record.default_id, record.warnings)
        except Exception as error:  # No record may stop its partition, not even through a fault of ours.
            log.exception("Reading %s failed", record.event_id)
            return [Unreadable("not_a_post", f"reading it failed ({type(error).__name__})")]

    def _decode(self, records: Sequence[Record], outcome: Outcome) -> list[Found]:
        found: list[Found] = []
        for source, record in enumerate(records):
            for place, item in enumerate(self._read(record)):
                event_id = f"{record.event_id}#{place}" if place else record.event_id
                if isinstance(item, Accepted):
                    found.append((source, event_id, item))
                elif isinstance(item, Skipped):
                    outcome.skipped[item.reason] += 1
                elif isinstance(item, Deleted):
                    outcome.deletions.append(deletion(event_id, item, self._privacy))
                    outcome.deletion_sources.append(source)
                else:
                    self._set_aside(item, event_id, source, record, outcome)
        return found

    def _set_aside(self, fault: Unreadable, event_id: str, source: int, record: Record, outcome: Outcome) -> None:
        """A record's bytes go with the first of its dead letters only."""
        raw = record.value if isinstance(record.value, bytes) else None
        first = outcome.dead_letter_sources[-1:] != [source]
        outcome.dead_letters.append(dead_letter(event_id, fault, raw, first, self._privacy))
        outcome.dead_letter_sources.append(source)
