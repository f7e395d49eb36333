"""Ordinary texts on which a corrected bundle should go on saying what it said."""

from collections.abc import Sequence

import numpy as np

from training.multilingual.examples import written

_SALADS = 4000


def rehearsal_texts(words: Sequence[str], seed: int) -> list[str]:
    """The model-written examples, and salads of the bundle's own words, which are listed most frequent first."""
    texts, random = [example.text for example in written(1, seed=seed)], np.random.default_rng(seed)
    if words:
        zipf = 1 / (np.arange(len(words)) + 10)
        drawn = random.choice(len(words), (_SALADS, 16), p=zipf / zipf.sum())
        texts += [" ".join(words[at] for at in salad[: random.integers(2, 17)]) for salad in drawn]
    return texts
