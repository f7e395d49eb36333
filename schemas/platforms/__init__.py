"""Platforms' native payloads, recognised by shape and put into our own."""

from collections.abc import Iterable

from schemas.platforms import bluesky, instagram, mastodon, reddit, twitter, x, youtube
from schemas.platforms.payload import Adapter, Deleted, Draft, Items, Skipped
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


def _first(adapters: Iterable[Adapter], payload: Fields, known: str | None) -> Items | None:
    for adapter in adapters:
        if (items := adapter.read(payload, adapter.platform == known)) is not None:
            # Our own fields count beside a flat payload's, so that a shape taken for a platform's loses nothing.
            names = _OWN.intersection(payload) if "text" in payload else ()
            own = {name: payload[name] for name in names if payload[name] is not None}
            return _completed(items, adapter.platform, own)
    return None


def native_items(payload: Fields, platform: str | None = None) -> Items | None:
    """What a platform's payload holds; None for our own shape. `platform` decides between shapes that are alike."""
    if platform is None and _MARKS.isdisjoint(payload):
        return None
    stated = payload.get("platform") if "text" in payload else None
    platform = stated if type(stated) is str and stated else platform
    known = _PLATFORMS.get(platform.lower()) if platform else None
    marked = [adapter for adapter in _ADAPTERS if not payload.keys().isdisjoint(adapter.marks)]
    if platform is None:
        return _first(marked, payload, None)
    ours = [each for each in _ADAPTERS if each.platform == known and (each in marked or not stated)]
    if "text" in payload and (known is None or stated):
        return _first(ours, payload, None)
    # A shape that cannot be mistaken still counts, whatever topic it came on.
    plain = [each for each in marked if each.platform != known and ("text" not in payload or each is twitter.ADAPTER)]
    return _first([*plain, *ours] if "text" in payload else [*ours, *plain], payload, known)
