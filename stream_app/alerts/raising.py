"""The alert for a window that met its rule."""

import hashlib
from datetime import UTC, datetime
from typing import Any, Final

import orjson

from schemas.alerts import Alert, AlertPost
from stream_app.alerts.marks import Mark
from stream_app.alerts.rules import Terms
from stream_app.alerts.tally import HIT_FIELDS, Hit, Window

_LISTED_POSTS: Final = 20


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _length(milliseconds: int) -> str:
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000)):
        if milliseconds % size == 0:
            return f"{milliseconds // size} {unit}"
    return f"{milliseconds / 1000:g} s"


def _summary(mark: Mark, post: AlertPost, terms: Terms, total: int) -> str:
    subject = mark.subject.removeprefix(":")
    if terms.kind == "pile_on":
        return f"{total} authors attacked {subject} within {_length(terms.window)}"
    if terms.kind == "repeat_offender":
        return f"{subject} made {total} offensive posts within {_length(terms.window)}"
    by = f" by {post.author_id}" if post.author_id else ""
    on = f" on {mark.platform}" if mark.platform else ""
    return f"Post {post.post_id}{by}{on} is {post.label}, with a score of {post.score:.2f}"


def _listed(hit: Hit) -> AlertPost:
    fields: dict[str, Any] = dict(zip(HIT_FIELDS, hit, strict=True))
    return AlertPost(created_at=_moment(fields.pop("time")), **fields)


def alert_for(mark: Mark, window: Window, terms: Terms, raised: int) -> Alert:
    post = _listed(mark.hit)
    cause = orjson.dumps((mark.rule, mark.subject, post.post_id, post.author_id, post.instance, window.end))
    others = [each for each in reversed(window.hits) if each is not mark.hit]
    return Alert(
        alert_id=hashlib.sha256(cause).hexdigest()[:32],
        rule=mark.rule,
        kind=terms.kind,
        subject=mark.subject,
        subject_kind=mark.subject_kind,
        platform=mark.platform,
        count=window.total,
        window_seconds=terms.window / 1000 or None,
        at=_moment(window.end),
        raised_at=_moment(raised),
        summary=_summary(mark, post, terms, window.total),
        posts=[post, *map(_listed, others[: _LISTED_POSTS - 1])],
        text=mark.text,
    )
