"""Bluesky's Jetstream. A post's id is its AT URI, since a record's key is unique only within its account."""

from typing import Any

from schemas.platforms.payload import Adapter, Deleted, Draft, Items, Skipped, paragraphs, part, parts, string
from schemas.posts import Fields

_POSTS = "app.bsky.feed.post"


def _target(record: Fields) -> Any:
    if parent := string(record, "reply", "parent", "uri"):
        return parent.removeprefix("at://").partition("/")[0]
    features = (feature for facet in parts(record, "facets") for feature in parts(facet, "features"))
    return next((feature["did"] for feature in features if "did" in feature), None)


def _item(event: Fields) -> Draft | Deleted | Skipped:
    commit, author = part(event, "commit"), event["did"]
    if commit.get("collection") != _POSTS:
        return Skipped()
    uri = f"at://{author}/{_POSTS}/{key}" if (key := string(commit, "rkey")) else None
    if commit.get("operation") == "delete":
        return Deleted("bluesky", uri, author, event.get("time_us"))
    record = part(commit, "record")
    embed, languages = part(record, "embed"), record.get("langs")
    media = part(embed, "media") or embed
    fields = {
        "id": uri,
        "text": paragraphs(record.get("text"), media.get("alt"), *(each.get("alt") for each in parts(media, "images"))),
        "created_at": record.get("createdAt") or event.get("time_us"),
        "lang": next(iter(languages), None) if type(languages) is list else languages,
        "author_id": author,
        "target_id": _target(record),
        "thread_id": string(record, "reply", "root", "uri") or uri,
        "is_reply": bool(record.get("reply")),
        "is_quote": string(embed, "$type").startswith("app.bsky.embed.record"),
    }
    return Draft(fields)


def _read(payload: Fields, known: bool) -> Items | None:
    native = bool(part(payload, "commit")) or payload.get("kind") in ("identity", "account", "sync")
    return iter([_item(payload)]) if native and string(payload, "did") and "text" not in payload else None


ADAPTER = Adapter("bluesky", frozenset({"did"}), _read)
