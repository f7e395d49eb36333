"""Texts in, verdicts out: normalise, cut into windows, run the cascade, and decide."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from models.batch import Array, Batch, Context, Features
from models.bundle import open_bundle
from models.engine import Engine
from models.ensemble import Ensemble
from models.errors import BundleError, ScoringError
from models.options import ModelOptions
from models.policy import Policy
from models.text.lexicon import Lexicon
from models.windows import Windows
from schemas.errors import TamizError

log = logging.getLogger(__name__)

_STAGES = np.array(["fast", "full"], object)
_WARM_UP = "Warming up the model."


@dataclass(frozen=True)
class Verdicts:
    labels: list[str]
    probabilities: Array
    """A column for each label. A regression has one, which holds the predicted value."""
    scores: Array
    actions: list[str]
    stages: list[str]
    signals: list[dict[str, Any] | None]
    shed: list[bool]
    """Whether the post would have reached the encoder but for overload."""


@dataclass(frozen=True)
class _Scored:
    """A row for each window."""

    probabilities: Array
    doubtful: Array


class Classifier:
    def __init__(self, options: ModelOptions | None = None) -> None:
        options = options or ModelOptions()
        self.bundle = open_bundle(options.model)
        self.manifest = manifest = self.bundle.manifest
        self.uses_context = manifest.uses_context
        self.policy = Policy(manifest, options)
        self._full = None if options.profile == "fast" else manifest.full
        self._gate = manifest.gate if options.profile == "balanced" else None
        engine = Engine.choose(options)
        self.device = engine.device
        self._characters_at_once = 1_000_000 if engine.device == "cuda" else 200_000
        self.ensemble = Ensemble(manifest.parts, self.bundle.folder, engine)
        try:
            self.lexicon = Lexicon.load(self.bundle.folder / manifest.lexicon) if manifest.lexicon else Lexicon()
            warm_up, known = self.windows([_WARM_UP]).batch, dict[str, Features]()
            for part in filter(None, [manifest.fast, self._gate, self._full, manifest.signals]):
                self.ensemble.output(part, warm_up, known)
            self.classify([_WARM_UP])
        except TamizError:
            raise
        except Exception as error:
            reason = str(error).partition("\n")[0]
            raise BundleError(f"the bundle {self.bundle.folder} cannot be run: {reason}") from error
        log.info("model %s %s, profile %s, on %s", manifest.name, manifest.version, options.profile, engine)

    def classify(self, texts: Sequence[str], contexts: Sequence[Context] | None = None, shed: bool = False) -> Verdicts:
        """`shed` keeps from the encoder the posts that would have gone to it."""
        windows = self.windows(texts, contexts)
        scored = self._score(windows.batch, shed)
        worst = windows.worst(self.policy.severity(scored.probabilities))
        own = np.tile(self.policy.of_empty_text(), (len(texts), 1))
        own[windows.owners[worst]] = scored.probabilities[worst]
        doubtful = np.bincount(windows.owners, scored.doubtful, len(texts)) > 0

        # The label allows for fewer tries than the score does, so that a buried attack at least goes to review.
        tries = np.bincount(windows.owners, None, len(texts))
        deciding = self.policy.discounted(own, tries**0.25)
        labels = self.policy.labels(deciding)
        probabilities = self.policy.rebased(self.policy.discounted(own, tries))
        scores = self.policy.scores(probabilities)
        signals = self._signals(windows, worst, labels)
        stages = list(_STAGES[(doubtful & (not shed)).astype(int)])
        actions = self.policy.actions(deciding, scores)
        return Verdicts(labels, probabilities, scores, actions, stages, signals, (doubtful & shed).tolist())

    def votes(self, text: str, context: Context | None = None) -> dict[str, dict[str, float]]:
        """Each member's own probabilities for the text's worst window."""
        windows = self.windows([text], [context or {}])
        if not len(windows.batch):
            return {}
        severity = self.policy.severity(self._score(windows.batch, shed=False).probabilities)
        batch, known = windows.batch[windows.worst(severity)], dict[str, Features]()
        rows = {name: np.asarray(self.ensemble.output(name, batch, known))[0] for name in self.manifest.members}
        return {name: dict(zip(self.manifest.labels, row.tolist(), strict=False)) for name, row in rows.items()}

    def windows(self, texts: Sequence[str], contexts: Sequence[Context] | None = None) -> Windows:
        return Windows.of(texts, contexts, self.lexicon, self.manifest.window)

    def _signals(self, windows: Windows, worst: Array, labels: list[str]) -> list[dict[str, Any] | None]:
        signals: list[dict[str, Any] | None] = [None] * len(labels)
        wanted = worst[np.array(labels, object)[windows.owners[worst]] == self.manifest.signal_label]
        if self.manifest.signals and len(wanted):
            values = np.asarray(self.ensemble.output(self.manifest.signals, windows.batch[wanted]), float)
            for text, row in zip(windows.owners[wanted].tolist(), values, strict=True):
                signals[text] = _nested(self.manifest.signal_names, row)
        return signals

    def _score(self, batch: Batch, shed: bool) -> _Scored:
        """Runs the cascade on a bounded amount of text at a time, so that memory does not follow the batch."""
        rows = len(batch)
        scored = _Scored(np.empty((rows, len(self.manifest.labels))), np.zeros(rows, bool))
        piece = np.cumsum([len(text) + 20 for text in batch.texts], dtype=int) // self._characters_at_once
        for start, stop in pairwise([*np.flatnonzero(np.diff(piece, prepend=-1)), rows]):
            view = _Scored(scored.probabilities[start:stop], scored.doubtful[start:stop])
            self._cascade(batch if stop - start == rows else batch[np.arange(start, stop)], shed, view)
        if not np.isfinite(scored.probabilities).all():
            raise ScoringError("the model gave a value that is not a number")
        return scored

    def _cascade(self, batch: Batch, shed: bool, out: _Scored) -> None:
        known: dict[str, Features] = {}
        out.probabilities[:] = self.ensemble.output(self.manifest.fast, batch, known)
        if self._full:
            out.doubtful[:] = np.asarray(self.ensemble.output(self._gate, batch, known))[:, 0] > 0 if self._gate else 1
            if not shed and len(rows := np.flatnonzero(out.doubtful)):
                out.probabilities[rows] = self.ensemble.output_for(rows, self._full, batch, known)


def _nested(names: Sequence[str], values: Array) -> dict[str, Any]:
    """`targets.women` becomes a key of `targets`."""
    signals: dict[str, Any] = {}
    for name, value in zip(names, values.round(4).tolist(), strict=True):
        group, _, key = name.rpartition(".")
        (signals.setdefault(group, {}) if group else signals)[key] = value
    return signals
