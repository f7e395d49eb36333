"""Ordinary texts on which a corrected bundle should go on saying what it said."""

import re
from collections.abc import Sequence

import numpy as np

from models.batch import Array
from training.multilingual.examples import written

_SALADS = 4000
_EVERYDAY_SHARE = 0.005
"""Of the bundle's words. These are the articles, pronouns and the like of its languages."""


def rehearsal_texts(words: Sequence[str], own: Sequence[str], seed: int) -> list[str]:
    """The model-written examples, salads of the bundle's `words`, and salads of the everyday words of the user's texts.

    The last keep a correction from learning the language that the verdicts are in. `words` come most frequent first.
    """
    texts, random = [example.text for example in written(1, seed=seed)], np.random.default_rng(seed)

    def toss(among: Sequence[str], weights: Array) -> list[str]:
        if not among:
            return []
        drawn = random.choice(len(among), (_SALADS, 16), p=weights / weights.sum())
        return [" ".join(among[at] for at in salad[: random.integers(2, 17)]) for salad in drawn]

    everyday = {*words[: int(_EVERYDAY_SHARE * len(words))], *".,!?"}
    used = [word for text in own for word in re.findall(r"\w+|\S", text.lower()) if word in everyday]
    return texts + toss(words, 1 / (np.arange(len(words)) + 10)) + toss(used, np.ones(len(used)))
