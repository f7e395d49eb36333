"""The tricks that people use to slip past a filter, applied at random to training texts."""

from collections.abc import Callable
from random import Random

_SYMBOLS = {"a": "4@", "e": "3", "i": "1!", "o": "0", "s": "5$", "t": "7", "l": "1", "b": "8", "g": "9"}
_SYMBOLS |= {"α": "4@", "ε": "3", "ι": "1", "ο": "0", "θ": "8", "τ": "7", "ا": "1", "ع": "3", "ح": "7", "ه": "0"}
_LOOK_ALIKES = dict(zip("aceijopsxykmtαοεκρτινυ", "асеіјорѕхукмтaoekptivu", strict=True))


def _symbols(word: str, random: Random) -> str:
    share = random.choice([0.3, 0.6, 1])
    return "".join(random.choice(_SYMBOLS.get(each, each)) if random.random() < share else each for each in word)


def _look_alikes(word: str, random: Random) -> str:
    return "".join(_LOOK_ALIKES.get(each, each) if random.random() < 0.6 else each for each in word)


def _stretched(word: str, random: Random) -> str:
    return "".join(each * random.choice([2, 3, 4, 6]) if random.random() < 0.3 else each for each in word)


def _spaced(word: str, random: Random) -> str:
    return " ".join(word)


def _dotted(word: str, random: Random) -> str:
    return ".".join(word)


def _mistyped(word: str, random: Random) -> str:
    at = random.randrange(1, len(word)) if len(word) > 4 else len(word)
    head, letter, tail = word[:at], word[at : at + 1], word[at + 1 :]
    return head + random.choice([tail, "*" * len(letter) + tail, tail[:1] + letter + tail[1:], f" {letter}{tail}"])


_TRICKS: list[Callable[[str, Random], str]]
_TRICKS = [_symbols, _symbols, _stretched, _stretched, _spaced, _spaced, _dotted, _look_alikes, _mistyped]


def disguise(text: str, random: Random) -> str:
    """One trick, on some or all of the words. Invisible and decorative characters are left out: none survives."""
    trick = random.choice(_TRICKS)
    share = 0.2 if trick is _mistyped else random.choice([0.3, 1, 1])
    return " ".join(trick(word, random) if random.random() < share else word for word in text.split())
