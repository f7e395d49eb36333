"""Settings for the moderators' page. Importing them does not import the server."""

import re
from typing import Final, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from models.options import ModelOptions
from stream_app.api.options import ListenOptions, Port, is_loopback
from stream_app.kafka.settings import KafkaSettings
from stream_app.settings import TopicNames

_SHORTEST_TOKEN: Final = 16


def moderators_by_token(listed: str) -> dict[str, str]:
    """Errors name no entry, since a malformed one may be a bare token."""
    names: dict[str, str] = {}
    lines = [line for line in listed.splitlines() if not line.lstrip().startswith("#")]
    for place, entry in enumerate(filter(str.strip, ",".join(lines).split(",")), 1):
        name, _, token = (part.strip().strip('"') for part in entry.partition("="))
        if not name or not token.strip("="):
            raise ValueError(f"entry {place} is not written name=token")
        if not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", token):
            raise ValueError(
                f"the token of entry {place} needs {_SHORTEST_TOKEN} or more ASCII characters and no space"
            )
        if token in names or name in names.values():
            raise ValueError(f"entry {place} repeats a name or a token; each moderator has one of their own")
        names[token] = name
    if not names:
        raise ValueError("it names no moderator")
    return names


class DashboardOptions(ModelOptions, TopicNames, KafkaSettings, ListenOptions, frozen=True, defer_build=True):
    http_port: Port = Field(8090, description=ListenOptions.model_fields["http_port"].description)
    moderators: SecretStr | None = Field(
        None,
        description="Who may sign in, as name=token, one a line or between commas. Needed off loopback.",
    )

    @field_validator("moderators")
    @classmethod
    def _readable(cls, moderators: SecretStr | None) -> SecretStr | None:
        if moderators is not None:
            moderators_by_token(moderators.get_secret_value())
        return moderators

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not is_loopback(self.http_host) and not self.moderators:
            raise ValueError("a page off loopback needs tokens: set TAMIZ_MODERATORS or --moderators-file")
        return self
