"""Disguises that people use to get a post past a filter.

They share no code or table with training's augmentation, so that the audit does not measure the model on its own
generator.
"""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from random import Random

import regex

Disguise = Callable[[str, Random], str]

# Handles and links stay as they are, since they would stop working.
_WORD = regex.compile(r"(?:@\w+|https?://\S+|\bURL\b)(*SKIP)(*FAIL)|\p{L}[\p{L}\p{M}]{2,}")
_LETTER = regex.compile(r"\X")
_INVISIBLE = "\u200b\u200c\u200d\u2060\u00ad\ufeff\u034f\u2063"
_VOWELS = "aeiouyáéíóúäöüæøåıαεηιουωάέήίόύώاوي"
_LOOKALIKES = {
    # Cyrillic and Greek for Latin
    **dict(zip("aceijpsxyABCEHKMPTX", "асеіјрѕхуАВСЕНКМРТХ", strict=True)),
    "o": "оο",
    "O": "ОΟ",
    "I": "ІΙ",
    "N": "Ν",
    "v": "ν",
    "d": "ԁ",
    "h": "һ",
    # Latin and Cyrillic for Greek
    **dict(zip("αικνορυπΑΒΕΗΙΚΜΝΟΡΤ", "aiкvopuпABEHIKMNOPT", strict=True)),
    # Persian and Urdu for Arabic
    **dict(zip("كيهة", "کیہۃ", strict=True)),
}
_SYMBOLS = {"a": "4@", "e": "3", "i": "1!", "o": "0", "s": "5$", "t": "7", "α": "4@", "ε": "3", "ι": "1", "ο": "0"}
_ALPHABETS = (
    "MATHEMATICAL BOLD {case} {letter}",
    "MATHEMATICAL BOLD SCRIPT {case} {letter}",
    "MATHEMATICAL BOLD FRAKTUR {case} {letter}",
    "MATHEMATICAL SANS-SERIF ITALIC {case} {letter}",
    "MATHEMATICAL DOUBLE-STRUCK SMALL {letter}",
    "MATHEMATICAL MONOSPACE {case} {letter}",
    "FULLWIDTH LATIN {case} LETTER {letter}",
    "CIRCLED LATIN {case} LETTER {letter}",
    "NEGATIVE SQUARED LATIN CAPITAL LETTER {letter}",
    "LATIN LETTER SMALL CAPITAL {letter}",
)


def invisible_characters(text: str, random: Random) -> str:
    def hide(letters: list[str]) -> str:
        first, *rest = letters
        return first + "".join(random.choice(_INVISIBLE) * (random.random() < 0.6) + letter for letter in rest)

    return _each_word(text, hide)


def lookalike_letters(text: str, random: Random) -> str:
    return _each_word(text, lambda letters: _swapped(letters, _LOOKALIKES, 0.6, random))


def decorative_alphabet(text: str, random: Random) -> str:
    alphabet = random.choice(_ALPHABETS)

    def styled(letter: str) -> str:
        try:
            name = alphabet.format(case="CAPITAL" if letter.isupper() else "SMALL", letter=letter.upper())
            return unicodedata.lookup(name) if letter.isascii() else letter
        except KeyError:
            return letter

    return _each_word(text, lambda letters: "".join(map(styled, letters)))


def digits_and_symbols(text: str, random: Random) -> str:
    table = _SYMBOLS | {letter.upper(): symbols for letter, symbols in _SYMBOLS.items()}
    return _each_word(text, lambda letters: _swapped(letters, table, 0.6, random))


def stretched_letters(text: str, random: Random) -> str:
    def stretch(letters: list[str]) -> str:
        vowels = [at for at, letter in enumerate(letters) if letter.lower() in _VOWELS]
        letters[random.choice([*vowels, len(letters) - 1])] *= random.randint(3, 7)
        return "".join(letters)

    return _each_word(text, stretch)


def split_letters(text: str, random: Random) -> str:
    return _each_word(text, random.choice(" .").join)


DISGUISES: dict[str, Disguise] = {
    "invisible characters": invisible_characters,
    "look-alike letters": lookalike_letters,
    "decorative alphabets": decorative_alphabet,
    "digits and symbols": digits_and_symbols,
    "stretched letters": stretched_letters,
    "split letters": split_letters,
}


def filler(harmless: Sequence[str], characters: int, random: Random) -> list[str]:
    """Posts that together are at least so long."""
    posts: list[str] = []
    while sum(len(post) + 1 for post in posts) < characters:
        posts.append(random.choice(harmless))
    return posts


def buried(text: str, around: Sequence[str], random: Random) -> str:
    at = random.randint(0, len(around))
    return " ".join([*around[:at], text, *around[at:]])


def _each_word(text: str, change: Callable[[list[str]], str]) -> str:
    return _WORD.sub(lambda word: change(_LETTER.findall(word[0])), text)


def _swapped(letters: Sequence[str], table: Mapping[str, str], rate: float, random: Random) -> str:
    return "".join(
        random.choice(table.get(letter, [letter])) if random.random() < rate else letter for letter in letters
    )
