"""POST /v1alpha1/comments:analyze, as Google's Perspective API spoke it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Final
from uuid import uuid4

from aiohttp import web
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from schemas.parsing import Unreadable, parse_json
from schemas.posts import MAX_TEXT_CHARACTERS, Fields
from stream_app.api.batcher import Batcher, Job
from stream_app.api.moderate import read_body
from stream_app.api.server import Refusal, json_response
from stream_app.pipeline import Record
from stream_app.pipeline.messages import trained_on

if TYPE_CHECKING:
    from models.manifest import Manifest

ATTRIBUTES: Final = {"TOXICITY": None, "INSULT": "OFP", "IDENTITY_ATTACK": "OFG"}
"""The label whose probability each attribute is. None stands for the event's score."""
_PROBABILITY: Final = "PROBABILITY"
_STRING_OR_BARE_KEY: Final = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|\b(\w++)(?=\s*:)', re.DOTALL)


class _Message(BaseModel, frozen=True, alias_generator=to_camel, populate_by_name=True, defer_build=True):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, values: Any) -> Any:
        if isinstance(values, dict):
            return {name: value for name, value in values.items() if value is not None}
        return {} if values is None else values


class TextEntry(_Message, frozen=True):
    text: str = ""
    type: str = Field("PLAIN_TEXT", description="Only PLAIN_TEXT is supported.")


class AttributeParameters(_Message, frozen=True):
    score_type: str = Field(_PROBABILITY, description="Only PROBABILITY is supported.")
    score_threshold: float = Field(0, allow_inf_nan=False, description="Scores below this are left out.")


class AnalyzeCommentRequest(_Message, frozen=True):
    comment: TextEntry = Field(default_factory=TextEntry)
    requested_attributes: dict[str, AttributeParameters] = Field(
        default_factory=dict, description=f"Any of {', '.join(ATTRIBUTES)}."
    )
    languages: Annotated[list[str], BeforeValidator(lambda tags: [tags] if isinstance(tags, str) else tags)] = Field(
        default_factory=list, max_length=100
    )
    span_annotations: bool = Field(False, description="Score each sentence.")
    drop_unsupported_attributes: bool = Field(False, description="Leave out what cannot be judged, instead of failing.")
    client_token: str = Field("", description="Given back in the response.")
    do_not_store: bool = Field(False, description="Accepted. Nothing is stored either way.")


class Score(_Message, frozen=True):
    value: float
    type: str


class SpanScore(_Message, frozen=True):
    begin: int = Field(description="In UTF-16 code units.")
    end: int
    score: Score


class AttributeScores(_Message, frozen=True):
    summary_score: Score | SkipJsonSchema[None] = Field(default_factory=lambda: None)
    span_scores: list[SpanScore] = Field(default_factory=list)


class AnalyzeCommentResponse(_Message, frozen=True):
    """Describes the response, which is written directly."""

    attribute_scores: dict[str, AttributeScores]
    languages: list[str] = Field(description="The request's, or und: no language is detected.")
    detected_languages: list[str] = Field(description="The same as languages.")
    client_token: str = ""


def _invalid(message: str, kind: str, code: int = 400, **more: Any) -> Refusal:
    detail = {"@type": "type.googleapis.com/google.commentanalyzer.v1alpha1.Error", "errorType": kind}
    return Refusal(code, message, [detail | more])


def _parse(body: bytes) -> AnalyzeCommentRequest:
    try:
        try:
            payload, _ = parse_json(body)
        except Unreadable:  # Google takes keys without quotes, and its own examples are written so.
            payload, _ = parse_json(_STRING_OR_BARE_KEY.sub(lambda found: found[1] or b'"%b"' % found[2], body))
        return AnalyzeCommentRequest.model_validate(payload)
    except Unreadable as error:
        raise Refusal(400, f"Invalid JSON payload received: {error.reason}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(400, f"Invalid value at '{'.'.join(map(str, fault['loc']))}': {fault['msg']}.") from None


def _check(asked: AnalyzeCommentRequest) -> None:
    if not asked.comment.text:
        raise _invalid("Comment must be non-empty.", "COMMENT_EMPTY")
    if len(asked.comment.text) > MAX_TEXT_CHARACTERS:
        raise _invalid(f"Comment text too long: over {MAX_TEXT_CHARACTERS} characters.", "COMMENT_TOO_LONG", 413)
    if asked.comment.type not in ("PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"):
        raise _invalid("Currently, only 'PLAIN_TEXT' comments are supported.", "UNSUPPORTED_COMMENT_TYPE")
    if not asked.requested_attributes:
        raise _invalid("Missing requested_attributes.", "NO_REQUESTED_ATTRIBUTES")
    if {each.score_type for each in asked.requested_attributes.values()} - {_PROBABILITY, "SCORE_TYPE_UNSPECIFIED"}:
        raise _invalid("Only the score type PROBABILITY is supported.", "UNSUPPORTED_SCORE_TYPE")


def _judged(asked: AnalyzeCommentRequest, manifest: "Manifest") -> Iterator[str]:
    offered = [
        name for name, label in ATTRIBUTES.items() if (label in manifest.labels if label else manifest.offensive)
    ]
    foreign = [tag for tag in asked.languages if not trained_on(manifest.languages, tag)]
    for name in asked.requested_attributes:
        if name in offered and not foreign:
            yield name
        elif asked.drop_unsupported_attributes:
            continue
        elif name not in offered:
            message = f"Unknown requested attribute: {name}. This model judges {', '.join(offered) or 'none'}."
            raise _invalid(message, "UNKNOWN_ATTRIBUTE")
        else:
            raise _invalid(
                f"Attribute {name} does not support request languages: {','.join(foreign)}",
                "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
                languageNotSupportedByAttributeError={
                    "attribute": name,
                    "requestedLanguages": foreign,
                    "detectedLanguages": foreign,
                },
            )


def _utf16_spans(text: str, sentences: list[Fields]) -> Iterator[tuple[int, int, Fields]]:
    units = point = 0
    for sentence in sentences:
        begin = units + len(text[point : sentence["start"]].encode("utf-16-le")) // 2
        point = sentence["end"]
        units = begin + len(text[sentence["start"] : point].encode("utf-16-le")) // 2
        yield begin, units, sentence


def _scores(label: str | None, threshold: float, event: Fields, spans: list[tuple[int, int, Fields]]) -> Fields:
    def score(scored: Fields) -> Fields:
        return {"value": scored["probabilities"][label] if label else scored["score"], "type": _PROBABILITY}

    scores: Fields = {}
    every: list[Fields] = [{"begin": begin, "end": end, "score": score(scored)} for begin, end, scored in spans]
    if kept := [span for span in every if span["score"]["value"] >= threshold]:
        scores["spanScores"] = kept
    if (summary := score(event))["value"] >= threshold:
        scores["summaryScore"] = summary
    return scores


async def analyze(batcher: Batcher, request: web.Request) -> web.Response:
    body = await read_body(request, batcher)
    asked = _parse(body)
    _check(asked)
    text, scores = asked.comment.text, {}
    if names := list(_judged(asked, batcher.pipeline().classifier.manifest)):
        post = {"id": "comment", "text": text, "platform": "perspective"}
        job = Job([Record(str(uuid4()), post)], len(text), asked.span_annotations)
        await batcher.submit(job)
        if not job.events:
            raise Refusal(500, f"The comment could not be scored: {job.unscored[0][1].reason}.")
        event = job.events[0]
        spans = list(_utf16_spans(text, event.get("sentences") or [event | {"start": 0, "end": len(text)}]))
        for name in names:
            if found := _scores(ATTRIBUTES[name], asked.requested_attributes[name].score_threshold, event, spans):
                scores[name] = found
    languages = asked.languages or ["und"]
    answer = {"attributeScores": scores, "languages": languages, "detectedLanguages": languages}
    return json_response(answer | ({"clientToken": asked.client_token} if asked.client_token else {}))


async def suggest_score(request: web.Request) -> web.Response:
    raise Refusal(501, "Suggested scores are not taken here. Moderators correct labels on Tamiz's dashboard.")
