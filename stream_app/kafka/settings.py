"""How to reach a cluster, and how to behave as a member of a consumer group."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, FilePath, SecretStr, field_validator, model_validator

DEFAULT_PORT = 9092


def address(broker: str) -> tuple[str, int]:
    """The host and port in `host`, `host:port` or `[::1]:port`."""
    parts = urlsplit(f"//{broker}")
    if not parts.hostname or parts.netloc != broker or parts.username:
        raise ValueError("a broker is written host:port")
    return parts.hostname, parts.port or DEFAULT_PORT


class KafkaSettings(BaseModel, frozen=True):
    brokers: tuple[str, ...] = Field(("127.0.0.1:9092",), min_length=1, description="Kafka brokers, as host:port.")
    connect_timeout: float = Field(5, gt=0, description="Seconds to keep trying the brokers at start-up.")
    tls: bool = Field(False, description="Connect with TLS. Any of the TLS files implies it.")
    tls_ca_file: FilePath | None = Field(None, description="PEM authorities to trust, in place of the system's.")
    tls_cert_file: FilePath | None = Field(None, description="PEM client certificate, for mutual TLS.")
    tls_key_file: FilePath | None = Field(None, description="PEM key of the client certificate, if it is apart.")
    tls_key_password: SecretStr | None = Field(None, description="Password of the client certificate's key.")
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        None, description="Log in to the brokers with SASL."
    )
    sasl_username: str | None = Field(None, description="SASL user.")
    sasl_password: SecretStr | None = Field(None, description="SASL password.")
    partitions: int = Field(6, ge=1, description="Partitions of each topic that Tamiz creates.")
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = Field(
        "none", description="Compression of the records that Tamiz writes."
    )

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.tls_ca_file or self.tls_cert_file)

    @field_validator("brokers")
    @classmethod
    def _check_addresses(cls, brokers: tuple[str, ...]) -> tuple[str, ...]:
        brokers = tuple(broker.strip() for listed in brokers for broker in listed.split(","))
        for broker in brokers:
            address(broker)
        return brokers

    @field_validator("sasl_mechanism", mode="before")
    @classmethod
    def _ignore_case(cls, mechanism: object) -> object:
        return mechanism.upper() if isinstance(mechanism, str) else mechanism

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        login = (self.sasl_mechanism, self.sasl_username, self.sasl_password)
        if any(login) and not all(login):
            raise ValueError("SASL needs all of sasl_mechanism, sasl_username and sasl_password")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("tls_key_file needs tls_cert_file")
        return self


class ConsumerSettings(KafkaSettings, frozen=True):
    # Six seconds is the least that a broker allows by default.
    session_timeout: float = Field(
        6, ge=1, le=300, description="Seconds of silence after which a replica's partitions go to the others."
    )
    drain_timeout: float = Field(
        20, ge=1, le=300, description="Seconds to finish and commit the work in hand, on SIGTERM or a rebalance."
    )
    stall_timeout: float = Field(
        120, gt=0, description="Seconds with work waiting and none delivered, after which /healthz fails."
    )
