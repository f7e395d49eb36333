"""Letters borrowed from another script, returned to the script of the words around them."""

import re
from collections import Counter
from functools import lru_cache

import regex

_FOREIGN = re.compile("[\u0370-\u058f\u10a0-\u10ff\u13a0-\u167f\u2c80-\u2cff\ua4d0-\ua4ff\uab70-\uabbf]")
_NOT_GREEK = re.compile("[\u0400-\u058f\u10a0-\u10ff\u13a0-\u167f\u2c80-\u2cff\ua4d0-\ua4ff\uab70-\uabbf]")
_GREEK_BESIDE_LATIN = re.compile("[A-Za-zÀ-ÿ][Ά-ϳ]|[Ά-ϳ][A-Za-zÀ-ÿ]")
_GREEK_ALONE = re.compile("[γδζθλμξπσςφψωάέήίόύώΓΔΘΛΞΠΣΦΨΩ]")
_WORD = re.compile(r"[^\W\d_]+")
_SCRIPTS = {name: regex.compile(rf"\p{{{name}}}") for name in ("Latin", "Greek")}


def _pairs(table: str) -> dict[str, str]:
    return {pair[0]: pair[1] for pair in table.split()}


# Unicode's confusables table is strict. These are the looser likenesses that people use, and its gaps towards Greek.
_LIKE = {
    "Latin": _pairs(
        "αa βb γy εe ηn ιi κk μu νv οo ρp τt υu χx ωw ςs Ιi Іi ӏl вb гr иu кk мm нh пn тt шw ьb яr єe ёe їi ғf"
    ),
    "Greek": _pairs(
        "aα bβ eε iι kκ nη oο pρ tτ uυ vν wω xχ yγ cς sς áά éέ íί óό úύ аα вβ гγ еε єε іι кκ лλ мμ нη оο пπ рρ сς тτ "
        "уγ фφ хχ ѵν AΑ BΒ EΕ HΗ IΙ KΚ MΜ NΝ OΟ PΡ TΤ XΧ YΥ ZΖ ІΙ ГΓ ПΠ ФΦ УΥ"
    ),
}


def one_script(text: str) -> str:
    """Only a word that mixes scripts, or is made of nothing but look-alikes, changes: real Greek and Russian stay."""
    if not _FOREIGN.search(text):
        return text
    if _GREEK_ALONE.search(text) and not (_NOT_GREEK.search(text) or _GREEK_BESIDE_LATIN.search(text)):
        return text
    host = _likeliest_script(text)
    return _WORD.sub(lambda word: _restore(word[0], host), text)


def _likeliest_script(text: str) -> str | None:
    """Latin or Greek, whichever leaves fewer letters unexplained. None if the text is really in a third script."""
    letters = Counter(filter(str.isalpha, text))
    misfits = {to: sum(n for letter, n in letters.items() if _as(letter, to) is None) for to in _SCRIPTS}
    native = {to: sum(n for letter, n in letters.items() if _SCRIPTS[to].match(letter)) for to in _SCRIPTS}
    best = min(_SCRIPTS, key=lambda to: (misfits[to], -native[to]))
    return best if misfits[best] <= native[best] else None


def _restore(word: str, host: str | None) -> str:
    if word.isascii():
        return word
    present = [script for script, pattern in _SCRIPTS.items() if pattern.search(word)]
    for script in [host, *present] if host else present:
        letters = [_as(letter, script) for letter in word]
        if None not in letters:
            return "".join(filter(None, letters))
    return word


@lru_cache(maxsize=16384)
def _as(letter: str, script: str) -> str | None:
    """The letter of `script` that this one passes for."""
    if _SCRIPTS[script].match(letter):
        return letter
    if letter in _LIKE[script]:
        return _LIKE[script][letter]
    twins = _confusable_with(letter)
    for twin in [*twins, *(further for near in twins for further in _confusable_with(near))]:
        if len(twin) == 1 and _SCRIPTS[script].match(twin) and (twin.isascii() or "Α" <= twin <= "ω"):
            return twin
    return None


def _confusable_with(letter: str) -> list[str]:
    from confusable_homoglyphs.confusables import confusables_data  # a megabyte that most streams never need

    return [twin["c"] for twin in confusables_data.get(letter, ())]
