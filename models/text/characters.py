"""Characters that hide or decorate a letter, each reduced to what a reader sees."""

import re
import unicodedata
from functools import lru_cache

import regex

# What needs no work, as most text does: ASCII, and the plain letters of the Latin, Greek and Arabic alphabets.
_UNUSUAL = re.compile(r"[^\n -~¡¿À-ÖØ-öø-ÿĞğıŞşΆΈ-ώء-غف-ي،؟]")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}\p{Cs}\p{Me}\u0640\u064b-\u065f\u0670]")
# Accents that no letter absorbed, strike-throughs and underlines. The vowel signs of Indic scripts are not `Inherited`.
_STRAY_MARK = regex.compile(r"[\p{Mn}&&[\p{Script=Inherited}\p{Script=Cyrillic}]]", regex.V1)
_STYLED_LATIN = re.compile(
    r"LATIN (?:SMALL |CAPITAL )?LETTER (?:SMALL CAPITAL |SCRIPT |DOTLESS |OPEN )?([A-Z])(?: WITH .*)?$"
)
_JOINER = re.compile("[\u200c\u200d]")
_NEEDED_JOINER = regex.compile(
    r"(?<=\p{Canonical_Combining_Class=Virama})."
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]).(?=\p{Extended_Pictographic})"
)
_INDICATORS = re.compile("[🇦-🇿]+")
_VARIANTS = {
    **dict(zip("یکہھۃەګڪٱےۀ", "يكههةهككايه", strict=True)),
    **dict.fromkeys("‘’‚´ʼ", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("\t\u2800", " "),
    **dict.fromkeys("\r\x0b\x0c\x85\u2028\u2029", "\n"),
    "İ": "i",
    "ǫ": "q",
    "ꞯ": "q",
    "\u200c": "\u200c",
    "\u200d": "\u200d",
}


def plain_characters(text: str) -> str:
    if not _UNUSUAL.search(text):
        return text
    text = _UNUSUAL.sub(lambda found: _plain(found[0]), unicodedata.normalize("NFC", _tame(text)))
    text = _JOINER.sub(lambda found: found[0] if _NEEDED_JOINER.match(found.string, found.start()) else "", text)
    return _INDICATORS.sub(_spelled_or_flags, text)


_MARK_PILE = regex.compile(r"(\p{M}{8})\p{M}+")


def _tame(text: str) -> str:
    """Cut piles of combining marks, which take quadratic time to put in order."""
    return _MARK_PILE.sub(r"\1", text) if len(text) > 1000 else text


@lru_cache(maxsize=16384)
def _plain(character: str) -> str:
    if character in _VARIANTS:
        return _VARIANTS[character]
    if _INVISIBLE.match(character) or _STRAY_MARK.match(character):
        return ""
    if character > "\u017f" and (styled := _STYLED_LATIN.search(unicodedata.name(character, ""))):
        return styled[1].lower()
    compatible = unicodedata.normalize("NFKC", character)
    # A few ligatures stand for whole phrases, and would let a short post grow eighteen-fold.
    if compatible == character or len(compatible) > 3:
        return character
    return "".join(map(_plain, compatible))


def _spelled_or_flags(found: re.Match[str]) -> str:
    """Regional indicators come in pairs as flags; an odd run of them is being used as letters."""
    run = found[0]
    return run if len(run) % 2 == 0 else "".join(chr(ord(letter) - ord("🇦") + ord("a")) for letter in run)
