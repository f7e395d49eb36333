"""What an adapter yields, and ways to read a payload of which any part may be missing or of the wrong type."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from schemas.posts import Fields


@dataclass(slots=True)
class Draft:
    """A post in our own shape, not yet validated. `cut` says that the platform shortened its text."""

    fields: Fields
    cut: bool = False


@dataclass(slots=True)
class Deleted:
    platform: str
    post_id: Any
    author_id: Any = None
    at: Any = None


@dataclass(slots=True)
class Skipped:
    """Valid, but no post: a like, a follow, a rate-limit notice."""

    reason: str = "not_a_post"


Items = Iterator[Draft | Deleted | Skipped]


@dataclass(frozen=True)
class Adapter:
    platform: str
    marks: frozenset[str]
    """Every payload that it can tell by shape has one of these keys."""
    read: Callable[[Fields, bool], Items | None]
    """None for another shape. The flag says that the payload is known to come from this platform."""


def dig(value: Any, *path: str) -> Any:
    for key in path:
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value


def part(value: Any, *path: str) -> Fields:
    found = dig(value, *path)
    return found if type(found) is dict else {}


def parts(value: Any, *path: str) -> list[Fields]:
    found = dig(value, *path)
    return [each for each in found if type(each) is dict] if type(found) is list else []


def string(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found if type(found) is str else ""


def paragraphs(body: Any, *others: Any, above: Any = None) -> Any:
    """The body with whatever else the author wrote. If there is no text at all, the body as it is."""
    texts = [text for text in (above, body, *others) if type(text) is str and text]
    return "\n\n".join(texts) if texts else body


def unescaped(text: Any) -> Any:
    """Twitter and Reddit escape these three characters and no others."""
    if type(text) is str and "&" in text:
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return text


_ENTITY = re.compile(r"&#?\w{1,32};")
# Only well-formed tags count. A parser would drop the words in "a <b you fool" or inside <script>, and hide them.
_TAG = re.compile(
    r"""</?(a|abbr|b|blockquote|br|code|del|div|em|h[1-6]|i|img|li|ol|p|pre|r[pt]|ruby|s|span|strong|su[bp]|u|ul)
    (?:\s+[\w:-]+=(?:"[^"]*+"|'[^']*+'|[^\s<>"']++)){0,20}+\s*+/?>""",
    re.VERBOSE | re.IGNORECASE,
)
_BREAKS = dict.fromkeys(["blockquote", "br", "div", "li", "p", "pre", *(f"h{n}" for n in range(1, 7))], "\n")


def entities_decoded(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def html_text(markup: Any) -> Any:
    if type(markup) is not str:
        return markup
    return entities_decoded(_TAG.sub(lambda tag: _BREAKS.get(tag[1].lower(), ""), markup).strip())
