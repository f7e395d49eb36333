"""A webhook as the rules file describes it."""

import base64
import os
import re
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, BeforeValidator, SecretStr, StrictBool, field_validator, model_validator
from yarl import URL

from stream_app.alerts.rules import Name, OneOrMore

_SHORTEST_KEY: Final = 16


def _gathered(table: dict[str, Any], name: str) -> dict[str, Any]:
    """Take a secret out of the variable or file that the table names. Neither name is quoted: it may be the secret."""
    given = [key for key in (name, f"{name}_env", f"{name}_file") if key in table]
    if len(given) > 1:
        raise ValueError(f"give only one of {' and '.join(given)}")
    table = dict(table)
    if f"{name}_env" in table:
        table[name] = os.environ.get(str(table.pop(f"{name}_env")), "").strip()
        if not table[name]:
            raise ValueError(f"{name}_env: the environment variable that it names is not set")
    elif f"{name}_file" in table:
        try:
            table[name] = Path(str(table.pop(f"{name}_file"))).read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise ValueError(f"{name}_file: cannot read the file ({getattr(error, 'strerror', 'not text')})") from None
    return table


def signing_key(secret: SecretStr) -> bytes:
    """Standard Webhooks writes a key as `whsec_` and base64. Any other secret is its own key."""
    spelt = secret.get_secret_value()
    return base64.b64decode(spelt.removeprefix("whsec_") + "==") if spelt.startswith("whsec_") else spelt.encode()


class Endpoint(BaseModel, frozen=True, extra="forbid", hide_input_in_errors=True):
    name: str
    format: Annotated[Literal["json", "slack", "discord"], BeforeValidator(lambda name: str(name).lower())] = "json"
    url: SecretStr
    secret: SecretStr | None = None
    text: StrictBool = False
    rules: OneOrMore[Name] | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_secrets(cls, table: dict[str, Any]) -> dict[str, Any]:
        return _gathered(_gathered(table, "url"), "secret")

    @field_validator("name")
    @classmethod
    def _fits_a_group(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,64}", name):
            raise ValueError("should be up to 64 letters, digits, dots, hyphens and underscores")
        return name

    @field_validator("url")
    @classmethod
    def _is_http(cls, secret: SecretStr) -> SecretStr:
        try:
            url = URL(secret.get_secret_value())
            usable = url.scheme in ("http", "https") and bool(url.host and url.port)
        except ValueError:
            usable = False
        if not usable:
            raise ValueError("should be an address that starts with https:// or http://")
        return secret

    @model_validator(mode="after")
    def _signed(self) -> Self:
        if self.format != "json":
            if self.secret:
                raise ValueError(f"{self.format} takes no secret; its url is the secret")
        elif not self.secret:
            raise ValueError('json is signed, so it needs secret, secret_env or secret_file; or set format = "slack"')
        else:
            try:
                key = signing_key(self.secret)
            except ValueError:
                raise ValueError("secret: should be base64 after whsec_") from None
            if len(key) < _SHORTEST_KEY:
                raise ValueError(f"secret: should be at least {_SHORTEST_KEY} bytes")
        return self
