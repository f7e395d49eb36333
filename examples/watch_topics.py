"""A consumer of your own: say when flagged posts mention a word that you watch.

    python examples/watch_topics.py 127.0.0.1:9092 referee election

It needs only `pip install confluent-kafka`, and nothing from Tamiz.
"""

import argparse
import json
from collections import OrderedDict
from contextlib import closing, suppress

from confluent_kafka import Consumer

REMEMBERED = 100_000


def watch(consumer: Consumer, words: list[str]) -> None:
    seen: OrderedDict[tuple[str, str], None] = OrderedDict()
    while True:
        message = consumer.poll(1)
        if message is None or message.error():
            continue
        event = json.loads(message.value() or b"")
        # Delivery is at least once. The same event from a new model is a correction, and is shown again.
        if (key := (event["event_id"], event["model"]["version"])) not in seen:
            seen[key] = None
            if len(seen) > REMEMBERED:
                seen.popitem(last=False)
            text = (event["text"] or "").casefold()  # There is no text under the privacy setting.
            for word in words:
                if word.casefold() in text:
                    print(json.dumps({"word": word, "post_id": event["post_id"], "label": event["label"]}), flush=True)
        # Only now may the offset be committed, so that a crash skips no post.
        consumer.store_offsets(message)


def main() -> None:
    parser = argparse.ArgumentParser(description="Say when flagged posts mention a word.")
    parser.add_argument("brokers")
    parser.add_argument("words", nargs="+")
    parser.add_argument("--topic", default="moderation.offensive")
    parser.add_argument("--group", default="watch-topics")
    given = parser.parse_args()
    config = {"bootstrap.servers": given.brokers, "group.id": given.group, "auto.offset.reset": "earliest"}
    with closing(Consumer(config | {"enable.auto.offset.store": False})) as consumer, suppress(KeyboardInterrupt):
        consumer.subscribe([given.topic])
        watch(consumer, given.words)


if __name__ == "__main__":
    main()
