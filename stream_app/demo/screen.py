"""What the demo shows: a line for each message and, on a terminal, a running count below them."""

from collections import Counter
from collections.abc import Sequence

import orjson
from aiokafka import ConsumerRecord
from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from stream_app.console.lines import ACTION_STYLES, Terminal, text_line
from stream_app.settings import TopicNames


class Screen:
    def __init__(self, terminal: Terminal, topics: TopicNames) -> None:
        self._terminal, self._topics = terminal, topics
        self._counts: Counter[str] = Counter()
        self.footnote = "Starting a broker and a worker"

    @property
    def labelled(self) -> int:
        return sum(self._counts[action] for action in ACTION_STYLES)

    @property
    def unscored(self) -> int:
        return self._counts[self._topics.dead_letter_topic]

    @property
    def alerts(self) -> int:
        return self._counts[self._topics.alerts_topic]

    def show(self, records: Sequence[ConsumerRecord]) -> None:
        self._counts.update(
            orjson.loads(record.value)["action"] if record.topic == self._topics.labelled_topic else record.topic
            for record in records
        )
        self._terminal.show([text_line(record) for record in sorted(records, key=lambda record: record.timestamp)])

    def tally(self) -> Text:
        counts = [(f"{self._counts[action]} {action}", style) for action, style in ACTION_STYLES.items()]
        others = {"unscored": self.unscored, "alerts": self.alerts}
        return Text.assemble(
            (f"{self.labelled} labelled: ", "bold"),
            Text(", ").join(Text(*count) for count in counts),
            *(f"; {name}: {count}" for name, count in others.items() if count),
        )

    def __rich__(self) -> RenderableType:
        return Group(Rule(style="dim"), self.tally(), Text(self.footnote))
