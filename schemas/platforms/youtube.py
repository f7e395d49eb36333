"""YouTube's Data API: comments, threads with their replies, and pages of either."""

from typing import Any

from schemas.platforms.payload import Adapter, Draft, Items, Skipped, dig, html_text, part, parts, string
from schemas.posts import Fields


def _comment(comment: Fields, answers: Any = None) -> Draft:
    snippet = part(comment, "snippet")
    parent = snippet.get("parentId")
    fields = {
        "id": comment.get("id"),
        "text": string(snippet, "textOriginal") or html_text(snippet.get("textDisplay", snippet.get("textOriginal"))),
        "created_at": snippet.get("publishedAt"),
        "author_id": dig(snippet, "authorChannelId", "value"),
        "target_id": answers if parent else answers or snippet.get("channelId"),
        "thread_id": parent or comment.get("id"),
        "is_reply": bool(parent),
        "likes": snippet.get("likeCount"),
    }
    return Draft(fields)


def _resource(resource: Fields) -> Items:
    if top := part(resource, "snippet", "topLevelComment"):
        yield _comment({"id": resource.get("id")} | top, dig(resource, "snippet", "channelId"))
        author = dig(top, "snippet", "authorChannelId", "value")
        yield from (_comment(reply, author) for reply in parts(resource, "replies", "comments"))
    else:
        yield _comment(resource)


def _read(payload: Fields, known: bool) -> Items | None:
    kind = string(payload, "kind")
    if kind.startswith("youtube#comment") and "items" in payload:
        resources = parts(payload, "items")
        return (item for each in resources for item in _resource(each)) if resources else iter([Skipped()])
    native = not {"topLevelComment", "textDisplay", "textOriginal"}.isdisjoint(part(payload, "snippet"))
    return _resource(payload) if native or (kind.startswith("youtube#comment") and "text" not in payload) else None


ADAPTER = Adapter("youtube", frozenset({"kind", "snippet"}), _read)
