"""Platforms' native payloads, recognised by shape and put into our own."""

from functools import lru_cache

from schemas.platforms import bluesky, instagram, mastodon, reddit, twitter, x, youtube
from schemas.platforms.payload import Adapter, Deleted, Draft, Items, Skipped, string
from schemas.posts import Fields, Post

__all__ = ["Deleted", "Draft", "Skipped", "native_items"]

# Where shapes overlap, the more particular comes first.
_ADAPTERS = tuple(module.ADAPTER for module in (twitter, bluesky, youtube, reddit, mastodon, instagram, x))
_MARKS = frozenset().union(*(adapter.marks for adapter in _ADAPTERS))
_PLATFORMS = {adapter.platform: adapter.platform for adapter in _ADAPTERS} | {"x": "twitter"}
_OWN = frozenset(Post.model_fields) - {"id", "text"}


def _completed(items: Items, platform: str, own: Fields) -> Items:
    for item in items:
        if type(item) is Draft:
            item.fields["platform"] = platform
            if own:
                item.fields |= own
                own = {}
        yield item


@lru_cache(maxsize=1024)
def _suspects(marks: frozenset[str], known: str | None, flat: bool, stated: bool) -> tuple[Adapter, ...]:
    """The adapters to try, in order. A flat payload has its `text` at the top, as our own shape does."""
    marked = [adapter for adapter in _ADAPTERS if not marks.isdisjoint(adapter.marks)]
    if known is None:
        return tuple(marked)
    if stated:
        return tuple(adapter for adapter in marked if adapter.platform == known)
    ours = [adapter for adapter in _ADAPTERS if adapter.platform == known]
    # A shape that cannot be mistaken still counts, whatever platform its topic is set to.
    if flat:
        return (twitter.ADAPTER, *ours) if ours else ()
    return (*ours, *marked)


def native_items(payload: Fields, platform: str | None = None) -> Items | None:
    """What a platform's payload holds; None for our own shape. `platform` decides between shapes that are alike."""
    marks = _MARKS.intersection(payload)
    if not marks and not platform:
        return None
    flat = "text" in payload
    stated = string(payload, "platform") if flat else ""
    known = _PLATFORMS.get(name.lower(), "other") if (name := stated or platform) else None
    for adapter in _suspects(marks, known, flat, bool(stated)):
        if (items := adapter.read(payload, adapter.platform == known and not stated)) is not None:
            # Our own fields count beside a flat payload's, so that a shape taken for a platform's loses nothing.
            own = {name: payload[name] for name in _OWN.intersection(payload) if payload[name] is not None}
            return _completed(items, adapter.platform, own if flat else {})
    return None
