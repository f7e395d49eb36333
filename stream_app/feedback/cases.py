"""A case is one text of one post, put before a moderator."""

import hashlib
from base64 import b64decode
from typing import NamedTuple

import orjson

from schemas.events import DeadLetter, Event, identity

# Scores lie between these. Padding must not hide a post, and a flood of unreadable bytes must not bury the others.
_UNSCORED_TEXT_RANK = 2.0
_UNREADABLE_RANK = -1.0
_SHOWN_BASE64 = 2000


def post_of(platform: str | None, post_id: str | None) -> str | None:
    """How a deletion names a post. Mastodon's notices give no instance."""
    return post_id and identity(platform, None, post_id)


def tag(kind: str, subject: str) -> str:
    """Stands in `Case.words` for a case's post, author, target or thread."""
    return f"\x1f{kind}\x1e{subject}\x1f".casefold()


class Case(NamedTuple):
    id: str
    """Shared by duplicates and by a new model's event. An edited text is a new case, since a verdict is on a text."""
    post: str | None
    event_id: str
    kind: str
    """The event's action, or `unscored`."""
    label: str
    platform: str
    lang: str
    rank: float
    words: str
    body: str

    @classmethod
    def of(cls, item: Event | DeadLetter) -> "Case":
        post, platform = post_of(item.platform, item.post_id), item.platform or ""
        if isinstance(item, DeadLetter):
            id = _digest("unscored", item.event_id, post)
            rank = _UNSCORED_TEXT_RANK if item.excerpt or item.post_id else _UNREADABLE_RANK
            item = item.model_copy(
                update={"excerpt": item.excerpt or _start_of(item.value_base64), "value_base64": None}
            )
            words = f"{item.excerpt or ''}\n{item.reason}\n{item.event_id}\n{post or ''}".casefold()
            return cls(id, post, item.event_id, "unscored", "", platform, "", rank, words, item.model_dump_json())
        thread = post_of(item.platform, item.thread_id)
        subjects = {"post": item.post_key, "author": item.author_key, "target": item.target_key, "thread": thread}
        words = (item.text or "").casefold() + "".join(tag(kind, key) for kind, key in subjects.items() if key)
        id, lang = _digest(item.post_key, item.text), item.lang or ""
        return cls(
            id, post, item.event_id, item.action, item.label, platform, lang, item.score, words, item.model_dump_json()
        )


def _start_of(value_base64: str | None) -> str | None:
    """A record that could not be read may still make sense to a person."""
    try:
        return b64decode((value_base64 or "")[:_SHOWN_BASE64]).decode(errors="replace") or None
    except ValueError:
        return None


def _digest(*parts: str | None) -> str:
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:32]
