"""Holding what reached the output topics against what was sent."""

import json
from collections import Counter
from dataclasses import dataclass

from tests.faults.traffic import Due

TOPIC_OF_ACTION = {"flag": "offensive", "review": "review"}


@dataclass
class Audit:
    posts: int
    events: Counter
    """Distinct events on each topic."""
    duplicates: int
    """Repeats on the labelled topic."""
    lost: list
    """Event ids that are missing from a topic that they belong on."""
    wrong: list
    """Outputs that should not exist: aborted, unknown, under another post's id, or dead letters for good posts."""

    def __str__(self):
        return (
            f"{self.posts:,} posts, {len(self.lost):,} lost, {len(self.wrong):,} wrong, "
            f"{self.duplicates:,} duplicates ({self.duplicates / self.posts:.2%}), {dict(self.events)}"
        )


def audit(fleet, due):
    seen, actions, wrong = {}, {}, []
    for topic in ("labelled", "offensive", "review", "dead_letter"):
        seen[topic] = Counter()
        for message in fleet.wire.scan(fleet.topics[topic]):
            output = json.loads(message.value())
            event_id = output["event_id"]
            seen[topic][event_id] += 1
            post_id, expected = due.get(event_id, (None, Due.NOTHING))
            if topic == "dead_letter":
                belongs = expected is Due.DEAD_LETTER
            else:
                action = actions.setdefault(event_id, output["action"])
                belongs = expected is not Due.NOTHING and topic in ("labelled", TOPIC_OF_ACTION.get(action))
            if output["post_id"] != post_id or not belongs:
                wrong.append((topic, event_id))

    def homes(event_id, expected):
        if expected is Due.DEAD_LETTER:
            return ["dead_letter"]
        return ["labelled", TOPIC_OF_ACTION.get(actions.get(event_id), "labelled")]

    owed = {event_id: expected for event_id, (_, expected) in due.items() if expected in (Due.EVENTS, Due.DEAD_LETTER)}
    lost = [key for key, expected in owed.items() if not all(key in seen[topic] for topic in homes(key, expected))]
    events = Counter({topic: len(ids) for topic, ids in seen.items()})
    return Audit(len(owed), events, seen["labelled"].total() - len(seen["labelled"]), lost, wrong)
