"""The alert for a window that met its rule."""

import hashlib
from datetime import UTC, datetime
from typing import Final

import orjson

from schemas.alerts import Alert, AlertPost
from stream_app.alerts.marks import Mark
from stream_app.alerts.rules import Terms
from stream_app.alerts.tally import Hit, Window

_LISTED_POSTS: Final = 20


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _length(milliseconds: int) -> str:
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000)):
        if milliseconds % size == 0:
            return f"{milliseconds // size} {unit}"
    return f"{milliseconds / 1000:g} s"


def _summary(mark: Mark, terms: Terms, total: int) -> str:
    hit, subject = mark.hit, mark.subject.removeprefix(":")
    if terms.kind == "pile_on":
        return f"{total} authors attacked {subject} within {_length(terms.window)}"
    if terms.kind == "repeat_offender":
        return f"{subject} made {total} offensive posts within {_length(terms.window)}"
    by = f" by {hit.author_id}" if hit.author_id else ""
    on = f" on {mark.platform}" if mark.platform else ""
    return f"Post {hit.post_id}{by}{on} is {hit.label}, with a score of {hit.score:.2f}"


def _listed(hit: Hit) -> AlertPost:
    return AlertPost.model_validate(hit._asdict() | {"created_at": _moment(hit.time)})


def alert_for(mark: Mark, window: Window, terms: Terms, raised: int) -> Alert:
    hit = mark.hit
    cause = orjson.dumps((mark.rule, mark.subject, hit.post_id, hit.author_id, hit.instance, window.end))
    others = [each for each in reversed(window.hits) if each is not hit]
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
        summary=_summary(mark, terms, window.total),
        posts=[_listed(each) for each in (hit, *others[: _LISTED_POSTS - 1])],
        text=mark.text,
    )
