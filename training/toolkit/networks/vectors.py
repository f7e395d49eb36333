"""Static word vectors, read from a fastText `.vec` file or distilled from an encoder."""

import gzip
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from models.batch import Array
from schemas.errors import TamizError
from training.toolkit.networks.backbones import MOST_TOKENS, Backbone
from training.toolkit.outputs import Output
from training.toolkit.specs import Vectors

_SPLIT = pre_tokenizers.Split(Regex(r"[\w\p{M}]+|\S"), "removed", invert=True)
_START, _UNKNOWN = "[start]", "[unknown]"


def word_table(spec: Vectors, folder: Path, name: str, texts: Sequence[str], encoder: Backbone | None) -> Output:
    """A row for each word of the tokenizer that it writes. The start of a text and unknown words are zeros."""
    counts = Counter(word for text in texts for word, _ in _SPLIT.pre_tokenize_str(text))
    if encoder:
        words = [word for word, _ in counts.most_common(spec.words)]
        table = _distil(encoder, words, spec.width)
    else:
        assert spec.file
        words, table = _read(spec.file, set(counts), spec.words)
    numbers = {word: number for number, word in enumerate([_START, _UNKNOWN, *words])}
    tokenizer = Tokenizer(models.WordLevel(numbers, _UNKNOWN))
    tokenizer.pre_tokenizer = _SPLIT
    tokenizer.post_processor = processors.TemplateProcessing(f"{_START} $A", special_tokens=[(_START, 0)])
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.save(str(folder / f"{name}.json"), pretty=False)
    table = np.pad(table / (table.std() or 1), ((2, 0), (0, 0))).astype(np.float32)
    return Output.of(name, "encoder", {"tokenizer": f"{name}.json"}, [], table)


def _distil(encoder: Backbone, words: Sequence[str], width: int) -> Array:
    """Each word through the encoder by itself, then the principal components, half whitened."""
    vectors = replace(encoder, texts=words).read(encoder.frozen(), np.arange(len(words)))
    vectors -= vectors.mean(0)
    variances, axes = np.linalg.eigh(vectors.T.astype(float) @ vectors)
    return np.asarray(vectors @ axes[:, -width:] / np.maximum(variances[-width:], 1e-6 * variances[-1] + 1e-12) ** 0.25)


def _read(path: Path, seen: set[str], first: int) -> tuple[list[str], Array]:
    """The file's first words, which are its most frequent, and any other that the training texts have."""
    vectors: dict[str, Array] = {}
    width, opener = 0, gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            word, _, rest = line.rstrip().partition(" ")
            is_header = number == 1 and word.isdigit() and rest.isdigit()
            word = word.lower()
            if is_header or not word or word in vectors or word in (_START, _UNKNOWN):
                continue
            if len(vectors) < first or word in seen:
                try:
                    vector = np.array(rest.split(), np.float32)
                except ValueError:
                    vector = np.empty(0, np.float32)
                width = width or len(vector)
                if not width or len(vector) != width or not np.isfinite(vector).all():
                    raise TamizError(f"{path}, line {number}: expected a word and then {width or 'its'} numbers")
                vectors[word] = vector
    if not vectors:
        raise TamizError(f"{path} holds no word vectors")
    return list(vectors), np.stack(list(vectors.values()))
