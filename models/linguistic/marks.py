"""Features of a text as it was typed: capitals, punctuation, social-media marks and disguised spelling."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex

from models.batch import Array
from models.text.hashing import code_points

_PUNCTUATION = {
    "exclamation_marks": "!！",
    "question_marks": "?？؟",
    "inverted_marks": "¡¿",
    "full_stops": ".。।",
    "commas": ",，،",
    "colons": ":;",
    "quotes": '"“”„«»',
    "brackets": "()[]{}",
    "dashes": "-–—",
}
_CLASSES = {
    "upper": r"\p{Lu}",
    "lower": r"[\p{L}\p{M}--\p{Variation_Selector}]",
    "digit": r"\p{Nd}",
    "line_break": r"\n",
    "space": r"\s",
    "emoji": r"\p{Extended_Pictographic}",
    "at": "@",
    "hash": "#",
    "mask": "[*$]",
    "ellipsis": "…",
    **{name: f"[{regex.escape(marks)}]" for name, marks in _PUNCTUATION.items()},
    "other": "(?s).",
}
_CLASS = regex.compile("|".join(f"({pattern})" for pattern in _CLASSES.values()), regex.V1)
_NUMBER = {name: number for number, name in enumerate(_CLASSES)}
_LINK = re.compile(r"https?://\S+|www\.\S+|URL\b")
_EMOTICON = re.compile(r"[:;=][-']?[()DPp/3](?!\w)|<3|\^_?\^|-[_.]-")
# The corpora's stand-in for a handle would count as shouting.
_ANONYMOUS = "@USER"
# So that no pattern below reaches from one text into the next.
_GAP = "  "


def mark_features(texts: Sequence[str]) -> dict[str, Array]:
    """Counts are given as log(1 + count), and a name that ends in `_share` is a part of the letters or characters."""
    unlinked = [_LINK.subn("", text.replace(_ANONYMOUS, "@user")) for text in texts]
    sizes = np.array([len(text) for text, _ in unlinked], int)
    points = code_points(_GAP + "".join(text + _GAP for text, _ in unlinked))
    owners = np.repeat(np.arange(len(texts)), sizes + len(_GAP))
    classes = _classes(points)
    totals = np.bincount(owners * len(_CLASSES) + classes[len(_GAP) :], minlength=len(texts) * len(_CLASSES))
    total = dict(zip(_CLASSES, totals.reshape(-1, len(_CLASSES)).T, strict=True))

    def of(*names: str) -> Array:
        return np.asarray(np.logical_or.reduce([classes == _NUMBER[name] for name in names]))

    def count(before: Array, here: Array, after: Array) -> Array:
        """How often three characters in a row meet the three conditions."""
        at = np.flatnonzero(before[1:-2] & here[2:-1] & after[3:])
        return np.log1p(np.bincount(owners[at], minlength=len(texts)))

    upper, lower, letter, stop = of("upper"), of("lower"), of("upper", "lower"), of("full_stops")
    loud, wordlike = of("exclamation_marks", "question_marks"), of("upper", "lower", "digit")
    repeat = np.append(False, points[1:] == points[:-1])
    letters, characters = np.maximum(total["upper"] + total["lower"], 1), np.maximum(sizes, 1)
    return {
        "stylometry.characters": np.log1p(sizes),
        "stylometry.digit_share": total["digit"] / characters,
        "stylometry.line_breaks": np.log1p(total["line_break"]),
        **{f"punctuation.{name}": np.log1p(total[name]) for name in _PUNCTUATION},
        "punctuation.ellipses": np.maximum(count(~stop, stop, stop), np.log1p(total["ellipsis"])),
        "punctuation.repeated_marks": count(~loud, loud, loud),
        "punctuation.capital_share": total["upper"] / letters,
        "punctuation.shouted_words": count(~letter, upper, upper),
        "punctuation.capitalised_words": count(~letter, upper, lower),
        "social.mentions": count(~wordlike, of("at"), wordlike),
        "social.hashtags": count(~wordlike, of("hash"), wordlike),
        "social.links": np.log1p([links for _, links in unlinked]),
        "social.emoji": np.log1p(total["emoji"]),
        "social.emoticons": np.log1p([len(_EMOTICON.findall(text)) for text, _ in unlinked]),
        "social.opens_with_mention": np.array([text.startswith("@") for text in texts]),
        "social.repost_mark": np.array([text.startswith("RT ") for text in texts]),
        "misspellings.stretched_letters": count(~repeat, letter & repeat, repeat),
        "misspellings.digits_in_words": count(letter, of("digit"), letter),
        "misspellings.masked_letters": count(letter, of("mask", "at"), letter | of("mask")),
        "misspellings.no_space_after_comma": count(letter, of("commas"), letter),
    }


def _classes(points: Array) -> Array:
    classes = _common_classes().take(points, mode="clip")
    rare = np.flatnonzero(points >= len(_common_classes()))
    classes[rare] = [_class_of(point) for point in points[rare].tolist()]
    return np.asarray(classes)


@lru_cache(maxsize=1)
def _common_classes() -> Array:
    """A table as far as the Indic scripts."""
    return np.array([_class_of(point) for point in range(0xE00)], np.uint8)


@lru_cache(maxsize=32768)
def _class_of(point: int) -> int:
    found = _CLASS.match(chr(point))
    assert found and found.lastindex
    return found.lastindex - 1
