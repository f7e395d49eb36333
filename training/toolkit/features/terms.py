"""Learning the vocabulary and the inverse document frequencies of TF-IDF and of hashed n-grams."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, vstack

from models.batch import Array, Batch
from models.parts.ngrams import hash_ngrams
from models.parts.tfidf import TERMS, count_pairs, occurrences
from training.toolkit.outputs import Output, pieces, served
from training.toolkit.specs import Ngrams, Tfidf

_MOST_TERMS = 400_000


def fit_tfidf(spec: Tfidf, folder: Path, name: str, batch: Batch, train: Array, goals: Array) -> Output:
    """With `keep`, only the terms that tell most about the goals are kept, and the rows are dense."""
    frequencies = np.zeros(TERMS, np.int64)
    for piece in pieces(batch[train]):
        frequencies += np.bincount(_present(spec, piece).indices, minlength=TERMS)
    # With no term frequent enough, the one that is left makes a column of zeros.
    kept = np.flatnonzero(frequencies >= spec.least) if frequencies.max() >= spec.least else np.zeros(1, int)
    merit = frequencies[kept].astype(float)
    if spec.keep:
        present = vstack([_present(spec, piece)[:, kept] for piece in pieces(batch[train])], "csr")
        centred = goals[train] - goals[train].mean(0)
        # Chi-squared for classes, and the squared correlation for a number.
        merit = ((present.T @ centred) ** 2 / (centred.var(0) + 1e-9)).max(1) / (merit * (1 - merit / len(train)) + 1)
    kept = np.sort(kept[np.argsort(-merit, kind="stable")[: spec.keep or _MOST_TERMS]])
    np.savez(folder / f"{name}.npz", terms=kept.astype(np.int32), idf=_idf(frequencies[kept], len(train)))
    sizes = {"characters": list(spec.characters), "words": list(spec.words)}
    return served(folder, name, "tfidf", {"file": f"{name}.npz", "dense": bool(spec.keep), **sizes}, batch)


def fit_ngrams(spec: Ngrams, folder: Path, name: str, batch: Batch, train: Array) -> Output:
    frequencies = np.zeros(1 << spec.bits, np.int64)
    for piece in pieces(batch[train]):
        frequencies += np.bincount(hash_ngrams(piece, spec.bits, spec.characters).indices, minlength=len(frequencies))
    idf = _idf(frequencies, len(train))
    np.save(folder / f"{name}.npy", np.ceil(idf / idf.max() * 255).astype(np.uint8))
    options = {"bits": spec.bits, "characters": list(spec.characters), "weights": f"{name}.npy"}
    return served(folder, name, "ngrams", options, batch)


def _present(spec: Tfidf, batch: Batch) -> csr_array:
    rows, terms, _ = count_pairs(*occurrences(batch, spec.characters, spec.words), TERMS)
    return csr_array((np.ones(len(terms), np.float32), (rows, terms)), (len(batch), TERMS))


def _idf(frequencies: Array, texts: int) -> Array:
    return np.asarray(np.log((1 + texts) / (1 + frequencies)) + 1, np.float32)
