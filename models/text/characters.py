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
_NEEDLESS_JOINER = regex.compile(
    r"(?<!\p{Canonical_Combining_Class=Virama})(?!(?<=[\p{ExtPict}\p{EMod}])\u200d\p{ExtPict})[\u200c\u200d]"
)
_MARK_PILE = regex.compile(r"(\p{M}{8})\p{M}+")  # which would take quadratic time to put in order
_INDICATORS = re.compile("[🇦-🇿]+")
_INDICATED = {ord("🇦") + at: ord("a") + at for at in range(26)}
_VARIANTS = {
    **dict(zip("یکہھۃەګڪٱےۀ", "يكههةهككايه", strict=True)),
    **dict.fromkeys("‘’‚´ʼ", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("\t\u1680\u2800", " "),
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
    # Regional indicators come in pairs as flags. An odd run shows that they are being used as letters.
    if any(len(run) % 2 for run in _INDICATORS.findall(text)):
        text = text.translate(_INDICATED)
    if not unicodedata.is_normalized("NFC", text):
        text = unicodedata.normalize("NFC", _MARK_PILE.sub(r"\1", text))
    text = _UNUSUAL.sub(lambda found: _plain(found[0]), text)
    if "\u200d" in text or "\u200c" in text:
        text = _NEEDLESS_JOINER.sub("", text)
    return text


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
