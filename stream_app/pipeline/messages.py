"""Events, dead letters and deletions, as they are published."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import TYPE_CHECKING, Final

from schemas.decoding import Accepted
from schemas.events import DeadLetter, Deletion
from schemas.parsing import Unreadable
from schemas.platforms import Deleted
from schemas.posts import Fields
from stream_app.pipeline.privacy import Privacy
from stream_app.pipeline.scoring import Verdict

if TYPE_CHECKING:
    from models.manifest import Manifest

# In base64 this leaves a dead letter under Kafka's default limit of 1 MB.
MAX_KEPT_BYTES: Final = 700_000
_EXCERPT_CHARACTERS: Final = 1000
# Tags that name no language: undetermined, several, none, and X's codes for posts of only links, hashtags or media.
_NO_LANGUAGE: Final = frozenset({"", "und", "mul", "zxx", "art", "qam", "qct", "qht", "qme", "qst"})


def _language(tag: str) -> str:
    return tag.replace("_", "-").partition("-")[0].strip().lower()


def trained_on(languages: Sequence[str], tag: str) -> bool:
    """A bundle that names no languages is given the benefit of the doubt."""
    language = _language(tag)
    return not languages or language in _NO_LANGUAGE or language in map(_language, languages)


class EventWriter:
    """Builds plain dicts in the shape of `schemas.events.Event`, at a fifth of the cost of the model."""

    def __init__(self, manifest: "Manifest", privacy: Privacy | None) -> None:
        self._manifest, self._privacy = manifest, privacy
        self._trained: dict[str | None, bool] = {None: True}
        self._stamps = {
            stage: {"name": manifest.name, "version": manifest.version, "stage": stage} for stage in ("fast", "full")
        }

    def event(self, event_id: str, accepted: Accepted, context: Fields, verdict: Verdict) -> Fields:
        post, warnings = accepted.post, accepted.warnings
        label, probabilities, score, action, stage, signals, shed = verdict
        if (lang := post.lang or None) not in self._trained:
            self._trained[lang] = trained_on(self._manifest.languages, lang or "")
        if not self._trained[lang]:
            warnings.append("untrained_language")
        if shed:
            warnings.append("shed_under_overload")
        event = {
            "schema": 1,
            "event_id": event_id,
            "post_id": post.id,
            "platform": post.platform,
            "lang": lang,
            "author_id": post.author_id,
            "target_id": post.target_id,
            "thread_id": post.thread_id,
            "text": post.text,
            "label": label,
            "probabilities": dict(zip(self._manifest.labels, probabilities, strict=False)),
            "score": score,
            "action": action,
            "context": context,
            "signals": signals,
            "model": self._stamps[stage],
            "warnings": warnings,
        }
        if post.instance or post.target_instance:
            event["instance"], event["target_instance"] = post.instance, post.target_instance
        if self._privacy:
            self._privacy.conceal(event)
        return event


def _words(text: str) -> Iterator[str]:
    for start in range(0, len(text), 1 << 16):
        yield " ".join(text[start : start + (1 << 16)].split())


def _excerpt(text: str) -> str:
    text = " ".join(filter(None, _words(text)))
    if len(text) <= 2 * _EXCERPT_CHARACTERS:
        return text
    return f"{text[:_EXCERPT_CHARACTERS]} … {text[-_EXCERPT_CHARACTERS:]}"


def dead_letter(event_id: str, fault: Unreadable, raw: bytes | None, keep: bool, privacy: Privacy | None) -> DeadLetter:
    keep = keep and privacy is None
    return DeadLetter(
        event_id=event_id,
        code=fault.code,
        reason=fault.reason,
        post_id=privacy.post(fault.post_id) if privacy else fault.post_id,
        platform=fault.platform,
        excerpt=_excerpt(fault.text) if fault.text and not privacy else None,
        size=None if raw is None else len(raw),
        value_base64=b64encode(raw).decode() if keep and raw is not None and len(raw) <= MAX_KEPT_BYTES else None,
    )


def deletion(event_id: str, notice: Deleted, privacy: Privacy | None) -> Deletion:
    return Deletion(
        event_id=event_id,
        post_id=(privacy and privacy.post(notice.post_id)) or notice.post_id,
        platform=notice.platform,
        author_id=privacy.account(notice.author_id) if privacy else notice.author_id,
        deleted_at=notice.at and notice.at.replace(tzinfo=notice.at.tzinfo or UTC).astimezone(UTC),
    )
