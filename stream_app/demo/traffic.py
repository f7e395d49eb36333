"""An endless stream of model-written posts, with a pile-on in every round."""

import random
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files
from itertools import count

from stream_app.demo.shapes import COMMENTS, FEEDS, Sample, Shape, x
from stream_app.kafka.records import Output
from stream_app.pipeline import to_json
from stream_app.settings import TopicNames

_ACCOUNTS = range(1000, 100_000)
_PILE_ON_STARTS = 16


def samples(kind: str) -> list[tuple[str, str]]:
    """The languages and texts of `posts` or of `pile_on`."""
    written = tomllib.loads(files(__package__).joinpath("samples.toml").read_text(encoding="utf-8"))
    return [(lang, text) for lang, texts in written[kind].items() for text in texts]


def _rounds(chance: random.Random) -> Iterator[tuple[str, str, Shape, int]]:
    ordinary, attacks = samples("posts"), samples("pile_on")
    while True:
        shuffled = chance.sample(ordinary, len(ordinary))
        posts = [(*each, chance.choice(FEEDS + COMMENTS), chance.choice(_ACCOUNTS)) for each in shuffled]
        victim = chance.choice(_ACCOUNTS)
        for place, attack in enumerate(chance.sample(attacks, len(attacks))):
            posts.insert(_PILE_ON_STARTS + 2 * place, (*attack, x, victim))
        yield from posts


def traffic(topics: TopicNames) -> Iterator[Output]:
    """Each record holds one post, dated when it is drawn."""
    chance = random.Random(0)
    for number, (lang, text, shape, target) in zip(count(1), _rounds(chance)):
        post = Sample(str(number), text, lang, str(chance.choice(_ACCOUNTS)), str(target), datetime.now(UTC))
        yield Output(topics.input_topics[0 if shape in FEEDS else -1], post.id.encode(), to_json(shape(post)))
