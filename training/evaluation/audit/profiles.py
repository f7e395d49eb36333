"""One bundle's verdicts under all three profiles, for one pass of the encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from tokenizers import Tokenizer

from models.batch import Array
from models.classifier import Classifier, Verdicts
from models.options import ModelOptions, Profile
from schemas.errors import TamizError
from training.corpora.offence import ATTACK
from training.dataset import FOUR_LABELS

_AT_ONCE = 1024


@dataclass(frozen=True)
class Outcome:
    """Verdicts as arrays, so that rows can be picked."""

    labels: Array
    actions: Array
    scores: Array
    probabilities: Array

    @classmethod
    def of(cls, verdicts: Verdicts) -> Self:
        labels, actions = np.array(verdicts.labels, object), np.array(verdicts.actions, object)
        return cls(labels, actions, verdicts.scores.copy(), verdicts.probabilities.copy())

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: Array, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)

    @property
    def attacks(self) -> Array:
        return np.isin(self.labels, ATTACK)


@dataclass(frozen=True)
class Run:
    outcomes: dict[Profile, Outcome]
    escalated: Array
    """The posts that `balanced` sends to the encoder."""
    escalated_tokens: int
    tokens: int


class Profiles:
    """The bundle as shipped: an operator's prevalence and thresholds are left out."""

    def __init__(self, options: ModelOptions) -> None:
        as_shipped = options.model_copy(update=dict.fromkeys(("prevalence", "flag_threshold", "review_threshold")))
        self.chosen = options.profile
        self.balanced = Classifier(as_shipped.model_copy(update={"profile": "balanced"}))
        self.manifest = manifest = self.balanced.manifest
        if set(manifest.labels) != set(FOUR_LABELS):
            raise TamizError(f"the audit needs a bundle with the labels {', '.join(FOUR_LABELS)}")
        self._thorough = Classifier(as_shipped.model_copy(update={"profile": "thorough"}))
        self._tokenizers = [
            Tokenizer.from_file(str(self.balanced.bundle.folder / part.options["tokenizer"]))
            for part in manifest.parts.values()
            if part.kind == "encoder"
        ]
        for tokenizer in self._tokenizers:
            tokenizer.no_padding()

    def classify(self, texts: Sequence[str]) -> Outcome:
        """Under the chosen profile alone."""
        classifier = self._thorough if self.chosen == "thorough" else self.balanced
        return Outcome.of(classifier.classify(texts, shed=self.chosen == "fast"))

    def run(self, texts: Sequence[str]) -> Run:
        """A verdict does not depend on its batch, so `balanced` is `thorough` where the gate opens and else `fast`."""
        cheap = self.balanced.classify(texts, shed=True)
        thorough, balanced = Outcome.of(self._thorough.classify(texts)), Outcome.of(cheap)
        escalated = np.array(cheap.shed)
        balanced[escalated] = thorough[escalated]
        owners, opened, tokens = self._windows(texts)
        # A long text may send only some of its windows on, and then matches neither.
        mixed = np.flatnonzero(escalated & (np.bincount(owners, ~opened, len(texts)) > 0))
        if len(mixed):
            balanced[mixed] = Outcome.of(self.balanced.classify([texts[row] for row in mixed.tolist()]))
        outcomes: dict[Profile, Outcome] = {"fast": Outcome.of(cheap), "balanced": balanced, "thorough": thorough}
        return Run(outcomes, escalated, int(tokens[opened].sum()), int(tokens.sum()))

    def _windows(self, texts: Sequence[str]) -> tuple[Array, Array, Array]:
        """Each window's text, whether the gate opens for it, and its length in the encoder's tokens."""
        windows, gate = self.balanced.windows(texts), self.manifest.gate
        count = len(windows.owners)
        opened, tokens = np.full(count, self.manifest.full is not None), np.zeros(count, int)
        for start in range(0, count, _AT_ONCE):
            rows = np.arange(start, min(start + _AT_ONCE, count))
            batch = windows.batch[rows]
            if gate and self.manifest.full:
                opened[rows] = np.asarray(self.balanced.ensemble.output(gate, batch))[:, 0] > 0
            for tokenizer in self._tokenizers:
                tokens[rows] += [len(encoding) for encoding in tokenizer.encode_batch_fast(list(batch.texts))]
        return windows.owners, opened, tokens
