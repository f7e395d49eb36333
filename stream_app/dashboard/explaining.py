"""Why the model said what it did: its worst sentence, its members' votes, and the words that drove it."""

from math import ceil
from typing import Final

import numpy as np
import regex

from models.batch import Array
from models.classifier import Classifier
from models.sentences import window_spans
from schemas.context import model_context
from schemas.events import Event
from schemas.posts import Fields
from stream_app.api.sentences import add_sentences
from stream_app.api.server import Refusal
from stream_app.pipeline import Pipeline, Record

_WORD: Final = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+")
# Each word costs one more text to score, so these bound the wait.
_PASSAGE_CHARACTERS: Final = 400
_MOST_TRIALS: Final = 80


def offending_sentence(classifier: Classifier, event: Event) -> tuple[int, int] | None:
    """The sentence that scores highest alone, in code points."""
    fields = event.model_dump()
    try:
        add_sentences(classifier, [fields], [event.text or ""])
    except Refusal:
        return None
    worst = max(fields["sentences"], key=lambda sentence: sentence["score"], default=None)
    return (worst["start"], worst["end"]) if worst else None


def trial(classifier: Classifier, text: str) -> Fields:
    outcome = Pipeline(classifier).moderate([Record("try", {"id": "try", "text": text})])
    if not outcome.events:
        raise Refusal(422, "The model could not score this text.")
    event, context = outcome.events[0], model_context(outcome.events[0]["context"])
    manifest = classifier.manifest
    # Swearing that attacks nobody has a low score, so there it is the label that wants explaining.
    harmless = event["label"] in set(manifest.labels) - {*manifest.offensive, manifest.clean_label}
    explained = event["label"] if harmless and manifest.task != "regression" else None
    return {
        "event": event,
        "task": manifest.task,
        "votes": classifier.votes(text, context),
        "explained": explained,
        "words": _weigh_words(classifier, text, context, explained),
    }


def _weigh_words(classifier: Classifier, text: str, context: Fields, label: str | None) -> list[Fields]:
    """A word's weight is how far the log-odds fall without it. Of a long text, only the worst passage is weighed."""

    def log_odds(texts: list[str]) -> Array:
        verdicts = classifier.classify(texts, [context] * len(texts))
        shares = verdicts.probabilities[:, classifier.manifest.labels.index(label)] if label else verdicts.scores
        return np.asarray(np.log((shares + 1e-3) / (1 - shares + 1e-3)))

    passages = window_spans(text, _PASSAGE_CHARACTERS)
    first, last = passages[log_odds([text[start:end] for start, end in passages]).argmax()]
    words = [word.span() for word in _WORD.finditer(text, first, last)]
    run = ceil(len(words) / _MOST_TRIALS) or 1
    spans = [(words[at][0], words[at : at + run][-1][1]) for at in range(0, len(words), run)]
    whole, *without = log_odds([text[first:last], *(text[first:start] + text[end:last] for start, end in spans)])
    return [
        {"start": start, "end": end, "weight": round(float(whole - rest), 3)}
        for (start, end), rest in zip(spans, without, strict=True)
    ]
