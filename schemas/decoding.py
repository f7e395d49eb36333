"""One record to the posts and notices in it. Whatever cannot be read is returned with its reason, never raised."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from schemas.moments import read_moment
from schemas.parsing import Unreadable, parse_json
from schemas.platforms import Deleted, Draft, Skipped, native_items
from schemas.posts import MAX_ATTRIBUTES, MAX_ID_CHARACTERS, MAX_RECORD_BYTES, MAX_TEXT_CHARACTERS, Fields, Id, Post

MAX_POSTS_IN_RECORD: Final = 1000
_ID = TypeAdapter[str](Id)
_validate = Post.__pydantic_validator__.validate_python


@dataclass(slots=True)
class Accepted:
    post: Post
    warnings: list[str]


Decoded = Accepted | Deleted | Skipped | Unreadable


def _id(value: Any) -> str | None:
    try:
        return _ID.validate_python(value)
    except ValidationError:
        return None


def _about(error: Unreadable, fields: Fields) -> Unreadable:
    text, platform = fields.get("text"), fields.get("platform")
    error.post_id = _id(fields.get("id"))
    error.text = text if type(text) is str else None
    error.platform = platform[:64] if type(platform) is str else None
    return error


def _refusal(fields: Fields, wrong: set[Any]) -> Unreadable:
    text = fields.get("text")
    if type(text) is str and len(text) > MAX_TEXT_CHARACTERS:
        return Unreadable(
            "text_too_long", f"text of {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}"
        )
    if "text" in wrong:
        return Unreadable("bad_text", "text is missing" if text is None else "text is not a string")
    if fields.get("id") in (None, ""):
        return Unreadable("bad_id", "id is missing")
    return Unreadable("bad_id", f"id is not an exact integer or a string of up to {MAX_ID_CHARACTERS} characters")


def _mended(fields: Fields, faults: list[tuple[Any, ...]], warnings: list[str]) -> Decoded:
    """Leave out the optional fields that are wrong."""
    wrong = {fault[0] for fault in faults}
    if wrong & {"id", "text"}:
        return _about(_refusal(fields, wrong), fields)
    kept = {name: value for name, value in fields.items() if name not in wrong}
    if entries := {fault[1] for fault in faults if fault[0] == "attributes" and len(fault) > 1}:
        kept["attributes"] = {name: value for name, value in fields["attributes"].items() if name not in entries}
    return _post(kept, warnings + [f"invalid_field:{name}" for name in sorted(wrong) if fields[name] != ""])


def _post(fields: Fields, warnings: list[str]) -> Decoded:
    attributes = fields.get("attributes")
    if type(attributes) is dict and len(attributes) > MAX_ATTRIBUTES:
        return _mended(fields, [("attributes",)], warnings)
    try:
        return Accepted(_validate(fields), warnings)
    except ValidationError as error:
        faults = [fault["loc"] for fault in error.errors(include_url=False, include_context=False, include_input=False)]
    return _mended(fields, faults, warnings)


def _deletion(notice: Deleted) -> Decoded:
    if (post_id := _id(notice.post_id)) is None:
        return Unreadable("bad_id", "a deletion notice without a readable id")
    at = None
    with suppress(ValueError):
        at = read_moment(notice.at)
    return Deleted(notice.platform, post_id, _id(notice.author_id), at)


def _checked(items: Iterator[Draft | Deleted | Skipped], warnings: list[str]) -> list[Decoded]:
    decoded: list[Decoded] = []
    characters = 0
    for item in items:
        if isinstance(item, Draft):
            # Reposts share one text, so a small page could otherwise grow a thousandfold.
            characters += len(text) if type(text := item.fields["text"]) is str else 0
            decoded.append(_post(item.fields, [*warnings, "text_truncated"] if item.cut else [*warnings]))
        else:
            decoded.append(_deletion(item) if isinstance(item, Deleted) else item)
        if len(decoded) > MAX_POSTS_IN_RECORD or characters > 2 * MAX_RECORD_BYTES:
            reason = f"over {MAX_POSTS_IN_RECORD:,} posts, or 2 MiB of text, in one record"
            return [Unreadable("too_large", reason)]
    return decoded or [Unreadable("not_a_post", "a platform's envelope with nothing readable in it")]


def _native(payload: Any, platform: str | None) -> Iterator[Draft | Deleted | Skipped] | None:
    if type(payload) is dict:
        return native_items(payload, platform)
    # Instagram and Reddit wrap some payloads in an array.
    if type(payload) is list and 0 < len(payload) <= MAX_POSTS_IN_RECORD:
        each = [native_items(item, platform) if type(item) is dict else None for item in payload]
        return None if None in each else (item for items in each for item in items or ())
    return None


def decode_value(
    payload: Any, platform: str | None = None, default_id: str | None = None, warnings: tuple[str, ...] = ()
) -> list[Decoded]:
    """`platform` is assumed where the shape does not tell, and `default_id` where our own shape has no id."""
    if payload is None:
        return [Skipped("null")]
    if default_id and type(payload) is dict and "text" in payload and payload.get("id") in (None, ""):
        payload = payload | {"id": default_id}
    try:
        if (items := _native(payload, platform)) is not None:
            return _checked(items, [*warnings])
    except Unreadable as error:
        return [error.with_traceback(None)]
    if type(payload) is not dict:
        return [Unreadable("not_a_post", "not a JSON object")]
    if platform and not payload.get("platform"):
        payload = payload | {"platform": platform}
    return [_post(payload, [*warnings])]


def _salvaged(error: Unreadable, raw: bytes, platform: str | None) -> Unreadable:
    """Find the id and text of a record that is refused, with bounded work, so that a moderator can see it."""
    if len(raw) > 16 * MAX_RECORD_BYTES or sum(map(raw.count, (b",", b"[", b"{"))) > 100_000:
        raw = raw[: MAX_RECORD_BYTES // 4]
    # Digits at the very end may be half an id.
    readable = raw.decode("utf-8-sig", errors="replace").rstrip("0123456789")
    if error.code == "too_deep":
        readable = readable.partition("[[")[0]
    with suppress(ValueError, Unreadable):
        payload = from_json(readable, allow_partial=True)
        first = next(_native(payload, platform) or iter([Draft(payload)]), None)
        if isinstance(first, Draft) and type(first.fields) is dict:
            return _about(error, {"platform": platform} | first.fields)
    return error


def decode(raw: bytes | None, platform: str | None = None, default_id: str | None = None) -> list[Decoded]:
    """Never empty."""
    if raw is None:
        return [Skipped("null")]
    if len(raw) > MAX_RECORD_BYTES:
        error = Unreadable("too_large", f"record of {len(raw):,} bytes, over the limit of 1 MiB")
        return [_salvaged(error, raw, platform)]
    try:
        payload, mended = parse_json(raw)
    except Unreadable as error:
        return [_salvaged(Unreadable(error.code, error.reason), raw, platform)]
    return decode_value(payload, platform, default_id, ("broken_emoji",) if mended else ())
