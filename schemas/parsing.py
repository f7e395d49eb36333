"""Bytes to JSON values, with integers of any size kept exact."""

import codecs
import re
from typing import Any

from pydantic_core import from_json

from schemas.events import Cause


class Unreadable(Exception):
    """A record or post that cannot be scored. The reason never quotes it."""

    def __init__(self, code: Cause, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason
        self.post_id: str | None = None
        self.text: str | None = None
        self.platform: str | None = None


_HALF_EMOJI = re.compile(
    rb"""
      (\\\\ | \\u[dD][89abAB][0-9a-fA-F]{2} \\u[dD][c-fC-F][0-9a-fA-F]{2})  # sound, and so kept
    | \\u[dD][89a-fA-F][0-9a-fA-F]{2}                                       # an escaped surrogate, alone
    | \xed[\xa0-\xbf][\x80-\xbf]                                            # the same in bytes
    | \xf0(?:\x9f[\x80-\xbf]?)?(?=") | \xf0\x9f[\x80-\xbf]?(?![\x80-\xbf])  # the first bytes of an emoji
    | (?:\xe2[\x80-\xaf]? | \xef\xb8?)(?=")                                 # of a symbol, joiner or selector
    """,
    re.VERBOSE,
)
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}".encode()


def parse_json(raw: bytes) -> tuple[Any, bool]:
    """The value, and whether an emoji that was cut in half had to be replaced."""
    try:
        return from_json(raw, cache_strings="keys"), False
    except ValueError:
        raw = raw.removeprefix(codecs.BOM_UTF8)
    mended = _HALF_EMOJI.sub(lambda match: match[1] or _REPLACEMENT, raw)
    try:
        mended.decode()
        return from_json(mended, cache_strings="keys"), mended != raw
    except UnicodeDecodeError as error:
        raise Unreadable("not_utf8", f"not UTF-8 at byte {error.start}") from None
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Unreadable("too_deep", "JSON nested more than 200 levels deep") from None
        raise Unreadable("not_json", f"not valid JSON: {error}") from None
