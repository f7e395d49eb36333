"""Score a batch, telling a post that breaks the model from a model that is broken."""

import logging
from collections.abc import Sequence
from math import isfinite
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from models.errors import ScoringError
from schemas.context import Clock, model_context
from schemas.errors import TamizError
from schemas.posts import Fields, Post

if TYPE_CHECKING:
    from models.classifier import Classifier

log = logging.getLogger(__name__)

PROBE: Final = "Good morning, and thank you for the video."
DIGITS: Final = 5

Verdict = tuple[str, list[float], float, str, str, dict[str, Any] | None, bool]
"""Label, probabilities, score, action, stage, signals, and whether it was shed."""


class ModelFailure(TamizError):
    """The model fails on any text. Going on would empty the stream into the dead-letter topic."""


def _classify(
    classifier: "Classifier", texts: Sequence[str], contexts: Sequence[Fields] | None, shed: bool
) -> list[Verdict]:
    given = classifier.classify(texts, contexts, shed=shed)
    probabilities, scores = np.asarray(given.probabilities, float), np.asarray(given.scores, float)
    if len(scores) != len(texts) or not (np.isfinite(probabilities).all() and np.isfinite(scores).all()):
        raise ScoringError("the model gave a value that is not a number")
    numbers = probabilities.round(DIGITS).tolist(), scores.round(DIGITS).tolist()
    return list(zip(given.labels, *numbers, given.actions, given.stages, given.signals, given.shed, strict=True))


def _probe(classifier: "Classifier") -> None:
    context = model_context(Clock().context(Post(id="probe", text=PROBE)))
    try:
        _classify(classifier, [PROBE], [context] if classifier.uses_context else None, shed=False)
        # The probe need not escalate, and a lost GPU may fail only the posts that do.
        if not all(isfinite(share) for vote in classifier.votes(PROBE).values() for share in vote.values()):
            raise ScoringError("a member gave a value that is not a number")
    except Exception as error:
        cause = str(error).partition("\n")[0][:300]
        raise ModelFailure(f"the model fails on every post ({type(error).__name__}: {cause})") from error


def score(
    classifier: "Classifier", texts: list[str], contexts: list[Fields] | None, shed: bool = False, retry: bool = True
) -> Sequence[Verdict | str]:
    """A verdict for each text, or the name of the error that it causes. A batch that fails is tried in halves."""
    try:
        return _classify(classifier, texts, contexts, shed) if texts else []
    except Exception as error:
        cause = type(error).__name__
    _probe(classifier)
    if middle := len(texts) // 2:
        halves = slice(middle), slice(middle, None)
        return [each for half in halves for each in score(classifier, texts[half], contexts and contexts[half], shed)]
    if retry:  # A passing fault should cost no post its label.
        return score(classifier, texts, contexts, shed, retry=False)
    log.warning("A post made the model fail with %s, and is left unscored", cause)
    return [cause]
