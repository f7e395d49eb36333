"""Scores for each sentence of a post."""

from typing import TYPE_CHECKING, Final

from models.sentences import sentence_spans
from schemas.context import model_context
from schemas.posts import Fields
from stream_app.api.server import Refusal
from stream_app.pipeline.scoring import score

if TYPE_CHECKING:
    from models.classifier import Classifier

MAX_SENTENCES: Final = 10_000


def add_sentences(classifier: "Classifier", events: list[Fields], texts: list[str]) -> None:
    spans = [sentence_spans(text) for text in texts]
    if sum(map(len, spans)) > MAX_SENTENCES:
        raise Refusal(413, f"A request may ask for scores of at most {MAX_SENTENCES:,} sentences.")
    pending = []
    for event, text, own in zip(events, texts, spans, strict=True):
        event["sentences"] = [{"start": start, "end": end} for start, end in own]
        if len(own) == 1:
            event["sentences"][0] |= {name: event[name] for name in ("label", "score", "probabilities")}
        else:
            pending += [(each, text[each["start"] : each["end"]], event["context"]) for each in event["sentences"]]
    contexts = [model_context(context) for _, _, context in pending] if classifier.uses_context else None
    verdicts = score(classifier, [text for _, text, _ in pending], contexts)
    for (sentence, _, _), verdict in zip(pending, verdicts, strict=True):
        if isinstance(verdict, str):
            raise Refusal(422, f"The model failed on a sentence ({verdict}).")
        label, probabilities, value = verdict[:3]
        shares = dict(zip(classifier.manifest.labels, probabilities, strict=True))
        sentence |= {"label": label, "score": value, "probabilities": shares}
