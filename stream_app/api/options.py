"""Settings for HTTP. Importing them does not import the server."""

import ipaddress
from typing import Annotated

from pydantic import BaseModel, Field, SecretStr

Port = Annotated[int, Field(ge=0, le=65535)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class ListenOptions(BaseModel, frozen=True, defer_build=True):
    http_host: str = Field("127.0.0.1", min_length=1, description="The address to listen on.")
    http_port: Port | None = Field(None, description="The port to listen on; 0 takes a free one.")


class HttpOptions(ListenOptions, frozen=True, defer_build=True):
    http_token: SecretStr | None = Field(
        None, description="The token that clients must send. Off loopback, only probes and metrics work without one."
    )
    http_queue: int = Field(8192, ge=1, description="How many posts may wait for the model before HTTP answers 429.")
