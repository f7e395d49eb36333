"""The API described twice from the same models: as OpenAPI, and as a Google discovery document."""

from importlib.metadata import version
from typing import Any, Final

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from schemas.posts import Fields, Post
from stream_app.api.moderate import MAX_POSTS, Moderated, Query
from stream_app.api.perspective import AnalyzeCommentRequest, AnalyzeCommentResponse

MODERATE_PATH: Final = "/v1/moderate"
ANALYZE_PATH: Final = "/v1alpha1/comments:analyze"
_ERRORS: Final = {
    "400": "The request is malformed, or asks for what the model cannot judge.",
    "401": "The token is missing or wrong.",
    "413": "The request, or its only text, is too large.",
    "422": "None of the posts can be scored.",
    "429": "Too many posts are waiting. See Retry-After.",
    "503": "The model is loading, or has failed.",
}


class Status(BaseModel):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] = []


class Error(BaseModel):
    error: Status


def _schemas(reference: str, *models: type[BaseModel]) -> Fields:
    _, top = models_json_schema([(model, "validation") for model in models], ref_template=reference)
    return dict(top["$defs"])


def _named(model: type[BaseModel]) -> Fields:
    return {"$ref": f"#/components/schemas/{model.__name__}"}


def _json(schema: Fields) -> Fields:
    return {"content": {"application/json": {"schema": schema}}}


def _operation(name: str, summary: str, body: Fields, answer: type[BaseModel]) -> Fields:
    errors = {code: {"description": meaning} | _json(_named(Error)) for code, meaning in _ERRORS.items()}
    return {
        "operationId": name,
        "summary": summary,
        "requestBody": {"required": True} | _json(body),
        "responses": {"200": {"description": "Scored."} | _json(_named(answer))} | errors,
    }


def _open(summary: str, failure: str | None = None) -> Fields:
    responses = {"200": {"description": summary}} | ({"503": {"description": failure}} if failure else {})
    return {"get": {"summary": summary, "security": [], "responses": responses}}


def openapi() -> Fields:
    post = {
        "anyOf": [_named(Post), {"type": "object", "description": "A platform's own payload, or a post with no id."}]
    }
    posts = {"anyOf": [post, {"type": "array", "items": post, "maxItems": MAX_POSTS}]}
    parameters = [
        {"name": name, "in": "query", "description": schema["description"], "schema": schema}
        for name, schema in Query.model_json_schema()["properties"].items()
    ]
    analyze = _operation(
        "analyze", "Score a comment as Perspective did.", _named(AnalyzeCommentRequest), AnalyzeCommentResponse
    )
    models = Post, Moderated, AnalyzeCommentRequest, AnalyzeCommentResponse, Error
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tamiz", "version": version("tamiz")},
        "security": [{"bearer": []}, {"key": []}, {}],
        "paths": {
            MODERATE_PATH: {
                "post": _operation("moderate", "Label posts.", posts, Moderated) | {"parameters": parameters}
            },
            ANALYZE_PATH: {"post": analyze},
            "/healthz": _open("The process is making progress.", "It is stuck."),
            "/readyz": _open("The model is loaded and warm.", "Not yet."),
            "/metrics": _open("Prometheus metrics."),
        },
        "components": {
            "schemas": _schemas("#/components/schemas/{model}", *models),
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "key": {"type": "apiKey", "in": "query", "name": "key"},
            },
        },
    }


def _google(schema: Fields) -> Fields:
    """Discovery documents use a small, early dialect of JSON Schema."""
    kept: Fields = {key: schema[key] for key in ("type", "description", "$ref") if key in schema}
    kept |= {key: _google(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if "properties" in schema:
        kept["properties"] = {name: _google(each) for name, each in schema["properties"].items()}
    return kept


def discovery(root: str) -> Fields:
    path = ANALYZE_PATH.removeprefix("/")
    analyze = {
        "id": "commentanalyzer.comments.analyze",
        "description": "Analyzes the provided text and returns scores for requested attributes.",
        "path": path,
        "flatPath": path,
        "httpMethod": "POST",
        "parameters": {},
        "parameterOrder": [],
        "request": {"$ref": AnalyzeCommentRequest.__name__},
        "response": {"$ref": AnalyzeCommentResponse.__name__},
    }
    schemas = _schemas("{model}", AnalyzeCommentRequest, AnalyzeCommentResponse)
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "title": "Tamiz, in place of the Perspective Comment Analyzer API",
        "protocol": "rest",
        "rootUrl": root,
        "baseUrl": root,
        "servicePath": "",
        "basePath": "",
        "batchPath": "batch",
        "parameters": {
            "key": {"type": "string", "location": "query", "description": "The server's token."},
            "alt": {"type": "string", "location": "query", "default": "json", "enum": ["json"]},
        },
        "schemas": {name: {"id": name} | _google(schema) for name, schema in schemas.items()},
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }
