"""Words disguised by spacing, stretching, or digits and symbols for letters, spelled plainly again."""

import re
from itertools import islice, product

from models.text.lexicon import LONGEST, Lexicon

_LETTER = r"[^\W\d_]"
_READINGS = 64

_SINGLE = r"(?:[^\W_]|[@$])"
_SPLIT = {
    least: re.compile(rf"(?<![\w@$]){_SINGLE}(\. |[ .\-_*·•/,|+~]){_SINGLE}(?:\1{_SINGLE}){{{least - 2},}}(?![^\W_])")
    for least in (2, 3)
}
_MAY_BE_SPLIT = re.compile(r"[ .\-_*·•/,|+~][^ ](?:\. |[ .\-_*·•/,|+~])[^ ](?![^\W_])")

_RUN = re.compile(r"(.)\1\1+")
_STRETCHED = re.compile(rf"(?<!{_LETTER}){_LETTER}*?({_LETTER})\1\1{_LETTER}*")
_REPEAT = re.compile(r"(.)\1+")
_PILE = re.compile(r"(\W)\1\1\1+")

_MAY_HAVE_SYMBOLS = re.compile(rf"[0-9@$€!|+*](?:{_LETTER}|(?<={_LETTER}[0-9@$€]))")
_TOKEN = re.compile(r"(?:[^\W_]|[@$€]|[!|+*]+(?=[\w@$€]))+")
_SYMBOL = re.compile(r"[0-9@$€!|+*]")
_INSIDE = re.compile(rf"{_LETTER}[0-9@$€]{{1,2}}{_LETTER}")
_QUANTITY = re.compile(r"[$€]?\d+(?:[$€kmhsgpx]|st|nd|rd|th|am|pm|km|kg|er|ro|do|to|mo)?")


def _table(entries: str) -> dict[str, str]:
    return {entry[0]: entry[1:] for entry in entries.split()}


_LATIN = _table("0oöóø 1ilıí 2z 3eé 4aäá 5sş 6gb 7t 8b 9g @aá $sş €e !il |li +t *uiaeo")
_GREEK = _table("0οό 1ιί 3εέξ 4αά 5σς 7τ 8θβ 9θ @αά $σς €εέ !ιί |ι +τ *αοιυε")
_ARABIC = _table("0ه 1ال 2ءأ 3ع 4شذ 5خه 6ط 7ح 8قغ 9وصق @ه !ا |ا")


def join_split_letters(text: str, lexicon: Lexicon) -> str:
    if not _MAY_BE_SPLIT.search(text):
        return text

    def join(found: re.Match[str]) -> str:
        letters = found[0].replace(found[1], "")
        if 2 * sum(map(str.isalpha, letters)) <= len(letters):
            return found[0]
        return lexicon.segment(letters) if found[1] == " " and letters.isalpha() else letters

    # Two single letters in a row are common in plain text, so they join only where a longer run shows the trick.
    shown = any(join(found) != found[0] for found in _SPLIT[3].finditer(text))
    return _SPLIT[2].sub(join, text) if shown else text


def shorten_stretches(text: str, lexicon: Lexicon) -> str:
    if not _RUN.search(text):
        return text
    return _PILE.sub(r"\1\1\1", _STRETCHED.sub(lambda word: _unstretched(word[0], lexicon), text))


def _unstretched(word: str, lexicon: Lexicon) -> str:
    shortest = _RUN.sub(r"\1", word)
    if len(shortest) > 2 * LONGEST:
        return shortest
    pieces = _REPEAT.split(word)
    # Odd pieces are the repeated letters. One that was exactly double most likely still is.
    choices = [(piece, piece * 2) if at % 2 else (piece,) for at, piece in enumerate(pieces)]
    readings = list(map("".join, islice(product(*choices), _READINGS)))
    doubles = [run[0] for run in _REPEAT.finditer(word) if len(run[0]) == 2]
    faithful = (reading for reading in readings if all(double in reading for double in doubles))
    return lexicon.likeliest(faithful) or lexicon.likeliest(readings) or shortest


def letters_for_symbols(text: str, lexicon: Lexicon) -> str:
    if not _MAY_HAVE_SYMBOLS.search(text):
        return text
    mended = 0

    def mend(found: re.Match[str]) -> str:
        nonlocal mended
        token = found[0]
        if token.isalpha() or token == "@user" or _QUANTITY.fullmatch(token):
            return token
        word = _read(token, lexicon)
        mended += word != token
        return word

    text = _TOKEN.sub(mend, text)
    if mended >= 2 and 3 * mended > text.count(" "):
        # Written in symbols throughout, so its short numbers are likely words too.
        return _TOKEN.sub(lambda found: _read(found[0], lexicon, bare=len(found[0]) <= 4), text)
    return text


def _read(token: str, lexicon: Lexicon, bare: bool = False) -> str:
    top = max(token)
    if len(token) > 2 * LONGEST or not (bare or any(map(str.isalpha, token))) or not _SYMBOL.search(token):
        return token
    table = _ARABIC if "\u0600" <= top <= "\u06ff" else _GREEK if "\u0370" <= top <= "\u03ff" else _LATIN
    choices = [table.get(character, character) for character in token]
    plainest = "".join(choice[0] for choice in choices)
    if plainest in lexicon and "*" not in token and "1" not in token:
        return plainest
    if known := lexicon.likeliest(map("".join, islice(product(*choices), 4 * _READINGS))):
        return known
    return plainest if _INSIDE.search(token) and token[0] != "@" and "*" not in token else token
