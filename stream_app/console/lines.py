"""One line for each message. Nothing in a message is ever taken for markup or reaches the terminal as a control."""

import re
import time
from typing import Any

import orjson
from aiokafka import ConsumerRecord
from rich.console import Console
from rich.text import Text

# Controls, the separators that some readers take for a line's end, and what overrides the direction of writing.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
ACTION_STYLES = {"allow": "green", "review": "bold yellow", "flag": "bold red"}
_LONGEST_TEXT = 500


def printable(value: object) -> str:
    text = " ".join(str(value).split())
    shown = _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text[:_LONGEST_TEXT])
    return shown + "…" * (len(text) > _LONGEST_TEXT)


class Terminal(Console):
    def __init__(self) -> None:
        super().__init__(markup=False, emoji=False, highlight=False)

    def show(self, lines: list[Text]) -> None:
        if lines:
            self.print(Text("\n").join(lines), soft_wrap=True)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def json_line(value: bytes | None) -> bytes:
    """The message on one line, with its meaning unchanged. One that is not JSON becomes a string."""
    value = b"null" if value is None else value
    try:
        orjson.loads(value)
    except orjson.JSONDecodeError:
        value = orjson.dumps(value.decode(errors="replace"))
    # In valid JSON these three stand only between tokens, and the other controls only inside strings.
    text = value.translate(None, b"\n\r\t").decode()
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text).encode() + b"\n"


def _describe(message: Any) -> Text | None:
    match message:
        case {"action": str(action), "label": label, "score": float(score) | int(score), "post_id": post_id}:
            source = f"{printable(message.get('platform') or ''):<9} {printable(message.get('lang') or ''):<2} "
            text = message.get("text")
            return Text.assemble(
                (f"{printable(action):<6} {printable(label):<3} {score:.2f} ", ACTION_STYLES.get(action, "")),
                (source, "dim"),
                printable(f"(post {post_id})" if text is None else text),
            )
        case {"code": code, "reason": reason, "event_id": event_id}:
            return Text.assemble(("unscored ", "bold magenta"), printable(f"{event_id} {code}: {reason}"))
        case {"alert_id": _, "rule": rule, "summary": summary}:
            return Text.assemble((" ALERT ", "bold white on red"), " ", (printable(f"{rule}: {summary}"), "bold"))
        case {"deleted_at": _, "post_id": post_id}:
            return Text.assemble(("deleted ", "cyan"), printable(f"{message.get('platform') or 'post'} {post_id}"))
    return None


def text_line(record: ConsumerRecord) -> Text:
    """What Tamiz writes is summed up. Anything else is shown as it stands."""
    raw = record.value or b""
    try:
        described = _describe(orjson.loads(raw))
    except orjson.JSONDecodeError:
        described = None
    clock = time.strftime("%H:%M:%S ", time.localtime(record.timestamp // 1000 % 10**10))
    return Text.assemble((clock, "dim"), described or printable(raw.decode(errors="replace")))
