"""Words disguised by spacing, stretching, or digits and symbols for letters, spelled plainly again."""

import re
from functools import partial
from itertools import islice, product
from operator import itemgetter

from models.text.lexicon import LONGEST, Lexicon

_LETTER = r"[^\W\d_]"
_READINGS = 64
_COMMON = 8000

_SINGLE = r"(?:[^\W_]|[@$])"
_MARK = r"\. |[.\-_*·•/,|+~]"
_APART = r"(?<![^\W_])(?<![@$])(?<!\w')"
_SPLIT = [re.compile(rf"{_APART}{_SINGLE}({gap}){_SINGLE}(?:\1{_SINGLE})*(?![^\W_])") for gap in (_MARK, " ")]
_MAY_BE_SPLIT = re.compile(rf"([ .\-_*·•/,|+~]) ?{_SINGLE}\1 ?{_SINGLE}(?![^\W_])(?<![^\W_][^\W_] . .)")

_RUN = re.compile(r"([^ ])\1\1+")
_LETTERS = re.compile(f"{_LETTER}+")
_REPEAT = re.compile(r"(.)\1+")
_PILE = re.compile(r"(\W)\1\1\1+")

_MAY_HAVE_SYMBOLS = re.compile(rf"[0-9@$€!|+*](?:{_LETTER}(?<!@u)|(?<={_LETTER}[0-9@$€]))")
_TOKEN = re.compile(r"(?:[^\W_]|[@$€]|[!|+*]{1,3}(?=[\w@$€]))+")
_TOKEN_TO_ITS_END = re.compile(_TOKEN.pattern + "!?")
_SURELY_DISGUISED = re.compile(rf"(?=.*{_LETTER}[013457$]{{1,2}}{_LETTER})(?!@)(?:{_LETTER}|[013457@$!]){{4,}}")
_QUANTITY = re.compile(r"[$€]?\d+(?:[$€kmhsgpxη]|st|nd|rd|th|am|pm|km|kg|er|ro|do|to|mo)?")


def _table(entries: str) -> dict[str, str]:
    return {entry[0]: entry[1:] for entry in entries.split()}


_LATIN = _table("0oöóø 1ilıí 2z 3eé 4aäá 5sş 6gb 7t 8b 9g @aá $sş €e !il |li +t *uiaeo")
_GREEK = _table("0οό 1ιί 3εέξ 4αά 5σς 7τ 8θβ 9θ @αά $σς €εέ !ιί |ι +τ *αοιυε")
_ARABIC = _table("0ه 1ال 2ءأ 3ع 4شذ 5خه 6ط 7ح 8قغ 9وصق @ه !ا |ا")


def join_split_letters(text: str, lexicon: Lexicon) -> str:
    if not _MAY_BE_SPLIT.search(text):
        return text
    for pattern in _SPLIT:
        runs = [found for found in pattern.finditer(text) if _letters(found)]
        # Two single letters in a row are common in plain text, so they join only where a longer run shows the trick.
        if any(len(_letters(found)) > 2 for found in runs):
            words_apart = any(text.startswith("  ", found.end()) for found in runs[:-1])
            text = pattern.sub(partial(_joined, lexicon=lexicon, words_apart=words_apart), text)
    return text


def _letters(run: re.Match[str]) -> str:
    """Nothing if the run is mostly digits, as a score or a version is."""
    letters = run[0].replace(run[1], "")
    return letters if 2 * sum(map(str.isalpha, letters)) > len(letters) else ""


def _joined(run: re.Match[str], lexicon: Lexicon, words_apart: bool) -> str:
    letters = _letters(run)
    return lexicon.segment(letters) if letters and run[1] == " " and not words_apart else letters or run[0]


def shorten_stretches(text: str, lexicon: Lexicon) -> str:
    pieces, done = list[str](), 0
    for run in _RUN.finditer(text):
        if run.start() >= done and (run[1].isalpha() or len(run[0]) > 3):
            start = max(done, text.rfind(" ", done, run.start()) + 1)
            end = text.find(" ", run.end())
            end = len(text) if end < 0 else end
            plain = _LETTERS.sub(lambda word: _unstretched(word[0], lexicon), text[start:end])
            pieces += text[done:start], _PILE.sub(lambda pile: pile[1] * 3, plain)
            done = end
    return "".join(pieces) + text[done:]


def _unstretched(word: str, lexicon: Lexicon) -> str:
    shortest = _RUN.sub(itemgetter(1), word)
    if shortest == word or len(shortest) > 2 * LONGEST:
        return shortest
    # Odd pieces are the repeated letters.
    choices = [(piece, piece * 2) if at % 2 else (piece,) for at, piece in enumerate(_REPEAT.split(word))]
    readings = list(map("".join, islice(product(*choices), _READINGS)))
    # A letter that was exactly double most likely still is.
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
        if token.isalpha() or _QUANTITY.fullmatch(token) or not any(map(str.isalpha, token)):
            return token
        readings = _readings(token)
        word = _known(readings, lexicon) or (readings[0] if _SURELY_DISGUISED.fullmatch(token) else token)
        mended += word != token
        return word

    def mend_boldly(found: re.Match[str]) -> str:
        token = found[0].removesuffix("!")
        readings = _readings(token)
        plain = _known(readings, lexicon) or (not token.isdigit() and "*" not in token and readings[0]) or token
        as_letter = bang_is_letter and token != found[0] and _known(_readings(found[0]), lexicon)
        return as_letter or plain + found[0][len(token) :]

    cautious = " ".join([word if word.isalpha() else _TOKEN.sub(mend, word) for word in text.split(" ")])
    if mended < 2 or 4 * mended <= text.count(" "):
        return cautious
    # Written in symbols throughout, so its short numbers and unknown words are likely disguised too.
    bang_is_letter = "!" in "".join(_TOKEN.findall(text))
    return _TOKEN_TO_ITS_END.sub(mend_boldly, text)


def _readings(token: str) -> list[str]:
    """The likeliest first."""
    if len(token) > 2 * LONGEST or token == "@user" or token[0] == "*" or token.count("*") > 1:
        return [token]
    top = max(token.replace("€", "e"))
    table = _ARABIC if "\u0600" <= top <= "\u06ff" else _GREEK if "\u0370" <= top <= "\u03ff" else _LATIN
    return list(map("".join, islice(product(*(table.get(each, each) for each in token)), 4 * _READINGS)))


def _known(readings: list[str], lexicon: Lexicon) -> str | None:
    # Any three letters are some rare word, and `ps4` must not become one.
    return lexicon.likeliest(readings, among=_COMMON if len(readings[0]) <= 3 else None)
