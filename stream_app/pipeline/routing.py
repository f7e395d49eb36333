"""Which topics each message goes to, and under which key."""

import hashlib
from collections.abc import Sequence
from typing import Final

import orjson

from schemas.events import DeadLetter, identity
from schemas.posts import Fields
from stream_app.kafka.records import Output
from stream_app.pipeline.batch import Outcome, Record
from stream_app.pipeline.privacy import Privacy
from stream_app.settings import TopicNames

_MAX_KEY_BYTES: Final = 16_384


def to_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z)


def subject(event: Fields) -> str:
    """What a flagged post is aimed at. Sharing a key brings every attack on one account to one consumer."""
    if event["target_id"]:
        return identity(event["platform"], event.get("target_instance"), event["target_id"])
    if event["thread_id"]:
        return identity(event["platform"], None, event["thread_id"])
    return identity(event["platform"], event.get("instance"), event["post_id"])


class Router:
    def __init__(self, topics: TopicNames, privacy: Privacy | None) -> None:
        self._topics, self._privacy = topics, privacy

    def _by_label(self, label: str) -> tuple[tuple[tuple[str, bytes], ...], list[str]]:
        """A label's headers and its own topics. A multi-label model joins the labels that apply with `+`."""
        routes = self._topics.label_topics
        own = dict.fromkeys(routes[name] for name in (label, *label.split("+")) if name in routes)
        return (("label", label.encode()),), [topic for topic in own if topic != self._topics.labelled_topic]

    def _events(self, records: Sequence[Record], outcome: Outcome) -> list[Output]:
        topics, outputs = self._topics, []
        by_label = {label: self._by_label(label) for label in {event["label"] for event in outcome.events}}
        for source, event in zip(outcome.event_sources, outcome.events, strict=True):
            key, value, action = event["post_id"].encode(), to_json(event), event["action"]
            headers, own = by_label[event["label"]]
            # With the event's own timestamp, this gives any consumer the fleet's latency.
            timed = (
                (*headers, ("received", b"%d" % round(at.timestamp() * 1000)))
                if (at := records[source].received)
                else headers
            )
            outputs.append(Output(topics.labelled_topic, key, value, timed, source))
            if action == "flag":
                outputs.append(Output(topics.offensive_topic, subject(event).encode(), value, headers, source))
            elif action == "review":
                outputs.append(Output(topics.review_topic, key, value, headers, source))
            if own:
                sent = outputs[-1].topic
                outputs += [Output(topic, key, value, headers, source) for topic in own if topic != sent]
        return outputs

    def dead_letter(self, letter: DeadLetter, key: bytes | None, source: int) -> Output:
        if key and self._privacy:  # Producers often key posts by their author.
            key = self._privacy.digest(key).encode()
        elif key and len(key) > _MAX_KEY_BYTES:
            key = hashlib.sha256(key).hexdigest().encode()
        return Output(self._topics.dead_letter_topic, key, letter.model_dump_json().encode(), (), source)

    def route(self, records: Sequence[Record], outcome: Outcome) -> list[Output]:
        outputs = self._events(records, outcome)
        for source, letter in zip(outcome.dead_letter_sources, outcome.dead_letters, strict=True):
            outputs.append(self.dead_letter(letter, records[source].key, source))
        for source, gone in zip(outcome.deletion_sources, outcome.deletions, strict=True):
            value = gone.model_dump_json().encode()
            outputs.append(Output(self._topics.deletions_topic, gone.post_id.encode(), value, (), source))
        return outputs
