"""Label posts over HTTP, without Kafka: POST /v1/moderate, and Google's Perspective API. See /openapi.json."""

from typing import Self

from pydantic import Field, model_validator

from models.options import ModelOptions
from stream_app.api.options import HttpOptions, Port, is_loopback
from stream_app.settings import CommandSettings, PipelineOptions


class Settings(CommandSettings, PipelineOptions, ModelOptions, HttpOptions):
    http_port: Port = Field(8080, description=HttpOptions.model_fields["http_port"].description)

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not is_loopback(self.http_host) and not self.http_token:
            raise ValueError("serving off loopback needs a token: set TAMIZ_HTTP_TOKEN or --http-token-file")
        return self


def run(settings: Settings) -> int:
    from stream_app.api.service import serve

    serve(settings, settings, settings)
    return 0
