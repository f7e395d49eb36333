"""Features of a text's words: their shapes, how easily they read, and the lists that they are in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from models.batch import Array, Batch
from models.sentences import sentence_spans
from models.text.words import Words

_VOWEL_RUN = re.compile("[aeiouyáéíóúàèìòùâêîôûäëïöüæøåıαεηιουωάέήίόύώ]+")
# Spanish parts two strong vowels, and a stressed weak vowel from its neighbour: le-er, dí-a.
_HIATUS = re.compile("(?=[aeoáéóíú][aeoáéóíú])")
_SILENT_E = re.compile("[aeiouy][^aeiouy]+(?:(?<![^aeiouy]l)e|(?<![td])ed)$")
_LAUGHTER = re.compile(r"[aeij]?(?:[jhχ]+[aeiα]+){2,}[jhχ]*|l+o+l+|lmf?a+o+|rofl|x+d+|ه{2,}")
_LONG_WORD = 7
_SHAPES = ("words", "letters", "long", "syllables", "english_syllables", "laughter", "no_vowel", "unknown")


def phrase_pattern(phrases: Iterable[str]) -> str:
    """Matches the longest of the phrases, as whole words. A final `*` matches any ending."""
    by_start: dict[str, list[str]] = defaultdict(list)
    for phrase in sorted(phrases, key=lambda phrase: (-len(phrase), phrase)):
        by_start[phrase[0]].append(re.escape(phrase[1:].removesuffix("*")) + (r"\w*" if phrase.endswith("*") else ""))
    # Grouped by first letter, or the engine would try every phrase at every word.
    branches = [f"{re.escape(start)}(?:{'|'.join(rests)})" for start, rests in by_start.items()]
    return rf"(?<!\w)(?:{'|'.join(branches) or '(?!)'})(?!\w)"


class Wording:
    """`lists` holds normalised words, stems that end in `*`, and phrases. `dictionary` holds the well-spelt words."""

    def __init__(self, lists: Mapping[str, Sequence[str]], dictionary: Iterable[str]) -> None:
        self._names = (*_SHAPES, *lists)
        self._dictionary = frozenset(dictionary)
        self._whole: dict[str, list[int]] = defaultdict(list)
        self._stems: dict[str, list[int]] = defaultdict(list)
        self._phrases: dict[str, re.Pattern[str]] = {}
        for column, (name, entries) in enumerate(lists.items(), len(_SHAPES)):
            bare = [entry.removesuffix("*") for entry in entries]
            phrases = []
            for entry, text, size in zip(entries, bare, np.diff(Words.of(bare).offsets), strict=True):
                if size > 1:
                    phrases.append(entry)
                else:
                    (self._whole if entry == text else self._stems)[text].append(column)
            if phrases:
                self._phrases[name] = re.compile(phrase_pattern(phrases))
        self._stem_sizes = sorted({len(stem) for stem in self._stems})
        self._traits = lru_cache(maxsize=65536)(self._traits_of)

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """Function words and names that end in `_share` are parts of the words; other counts are log(1 + count)."""
        counts, distinct = self._counts(batch)
        for name, pattern in self._phrases.items():
            counts[name] += [len(pattern.findall(text)) for text in batch.texts]
        words = np.maximum(counts["words"], 1)
        sentences = np.maximum([len(sentence_spans(text)) for text in batch.texts], 1)
        syllables, length = counts["syllables"] / words, words / sentences
        return {
            "stylometry.words": np.log1p(counts["words"]),
            "stylometry.sentences": np.log1p(sentences),
            "stylometry.words_per_sentence": np.log1p(length),
            "stylometry.letters_per_word": counts["letters"] / words,
            "stylometry.syllables_per_word": syllables,
            "stylometry.long_word_share": counts["long"] / words,
            "stylometry.distinct_word_share": distinct / words,
            "readability.inflesz": _scaled(206.835 - 62.3 * syllables - length),
            "readability.fernandez_huerta": _scaled(206.84 - 60 * syllables - 1.02 * length),
            "readability.flesch": _scaled(206.835 - 84.6 * counts["english_syllables"] / words - 1.015 * length),
            "social.laughter": np.log1p(counts["laughter"]),
            "misspellings.no_vowel_share": counts["no_vowel"] / words,
            "misspellings.unknown_word_share": counts["unknown"] / words,
            **{
                name: counts[name] / words if name.startswith("function.") else np.log1p(counts[name])
                for name in self._names[len(_SHAPES) :]
            },
        }

    def _counts(self, batch: Batch) -> tuple[dict[str, Array], Array]:
        """Each trait summed over each text's words, and the number of distinct words in each text."""
        words = batch.words
        spelt = spelt_out(words)
        traits = np.frombuffer(b"".join(map(self._traits, spelt)), np.uint8).reshape(-1, len(self._names))
        sizes = np.diff(words.offsets)
        sums = np.zeros((len(batch), len(self._names)), np.int32)
        sums[sizes > 0] = np.add.reduceat(traits[words.order], words.offsets[:-1][sizes > 0], dtype=np.int32)
        owners, which = occurrences(words)
        distinct = np.bincount(owners, traits[which, 0], len(batch))
        return dict(zip(self._names, sums.T, strict=True)), distinct

    def _traits_of(self, word: str) -> bytes:
        """One byte for each of `_SHAPES`, then one for each list."""
        traits = bytearray(len(self._names))
        if word[0].isalpha():
            runs = len(_VOWEL_RUN.findall(word))
            shapes = (
                1,
                len(word),
                len(word) >= _LONG_WORD,
                max(runs + len(_HIATUS.findall(word)), 1),
                max(runs - bool(_SILENT_E.search(word[-8:])), 1),
                bool(_LAUGHTER.fullmatch(word[:32])),
                not runs and word.isascii(),
                bool(self._dictionary) and word not in self._dictionary,
            )
            traits[: len(shapes)] = [min(shape, 40) for shape in shapes]
        for column in self._whole.get(word, ()):
            traits[column] = 1
        for size in self._stem_sizes:
            for column in self._stems.get(word[:size], ()):
                traits[column] = 1
        return bytes(traits)


def spelt_out(words: Words) -> list[str]:
    """The distinct words, in the order that `words.order` counts them."""
    return words.letters.tobytes().decode("utf-32-le", "surrogatepass").split()


def occurrences(words: Words) -> tuple[Array, Array]:
    """Each pair of a text and a distinct word that it holds, once."""
    kinds = max(len(words.hashes), 1)
    pairs = np.sort(np.repeat(np.arange(len(words.offsets) - 1), np.diff(words.offsets)) * kinds + words.order)
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], kinds)


def _scaled(index: Array) -> Array:
    """Reading-ease indices run from about 0 to 100, and far outside on a post of one word or of no full stop."""
    return np.asarray(np.clip(index, -50, 150) / 100)
