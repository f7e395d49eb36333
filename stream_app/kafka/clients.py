"""The one place that builds Kafka clients."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import create_conn
from aiokafka.errors import (
    IllegalSaslStateError,
    KafkaError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.metadata import MetadataRequest

from schemas.errors import TamizError
from stream_app.kafka.client_logs import quieten_aiokafka
from stream_app.kafka.settings import KafkaSettings, address

MIB = 1 << 20
_LOGIN_ERRORS = (SaslAuthenticationFailed, UnsupportedSaslMechanismError, IllegalSaslStateError)


class BrokerError(TamizError):
    """The cluster cannot be reached, or refuses what Tamiz needs of it."""


class Cluster:
    """Makes clients that are not yet started: use `async with`. Keyword options are aiokafka's."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self._security = _security(settings)
        # Metadata is refreshed often so that added partitions are soon noticed.
        self._options = {"bootstrap_servers": list(settings.brokers), "metadata_max_age_ms": 5000, **self._security}
        quieten_aiokafka()

    def consumer(self, *topics: str, **options: Any) -> AIOKafkaConsumer:
        defaults = {
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            # A busy partition waits out the long poll of idle ones, and the embedded broker never ends one early.
            "fetch_max_wait_ms": 100,
            "fetch_max_bytes": 8 * MIB,
            "max_partition_fetch_bytes": MIB // 2,
        }
        return AIOKafkaConsumer(*topics, **self._options | defaults | options)

    def producer(self, **options: Any) -> AIOKafkaProducer:
        defaults = {
            "enable_idempotence": True,
            "compression_type": None if self.settings.compression == "none" else self.settings.compression,
            "max_batch_size": MIB // 2,
            # The topic's own limit decides what is too large.
            "max_request_size": 64 * MIB,
        }
        return AIOKafkaProducer(**self._options | defaults | options)

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        client = AIOKafkaAdminClient(**self._options)
        try:
            await client.start()
            yield client
        except KafkaError as error:
            raise BrokerError(f"Kafka failed a request: {error}") from error
        finally:
            await client.close()

    async def check(self) -> None:
        """Return once a broker answers, or raise with the cause, which aiokafka's own start-up keeps to itself."""
        deadline = time.monotonic() + self.settings.connect_timeout
        try:
            advertised = await self._reach_any(self.settings.brokers, deadline)
        except BrokerError as error:
            raise BrokerError(f"cannot connect to Kafka at {error}") from None
        if set(advertised).isdisjoint(self.settings.brokers):
            try:
                await self._reach_any(advertised, deadline)
            except BrokerError:
                raise BrokerError(
                    f"Kafka answers, but sends its clients on to {', '.join(advertised)}, which cannot be used from "
                    "here; check the broker's advertised.listeners"
                ) from None

    async def _reach_any(self, brokers: Sequence[str], deadline: float) -> list[str]:
        attempts = [asyncio.create_task(self._reach(broker, deadline)) for broker in brokers]
        try:
            for attempt in asyncio.as_completed(attempts):
                with suppress(BrokerError):
                    return await attempt
            raise BrokerError("; ".join(str(attempt.exception()) for attempt in attempts))
        finally:
            for attempt in attempts:
                attempt.cancel()
            await asyncio.gather(*attempts, return_exceptions=True)

    async def _reach(self, broker: str, deadline: float) -> list[str]:
        while True:
            try:
                async with asyncio.timeout(self.settings.connect_timeout):
                    return await self._ask_for_brokers(broker)
            except _LOGIN_ERRORS as error:
                cause = self._refused_login(error)
            except ssl.SSLCertVerificationError as error:
                cause = f"its certificate is not trusted ({error.verify_message}); check tls_ca_file and the host name"
            except (OSError, KafkaError) as error:
                if time.monotonic() < deadline:
                    await asyncio.sleep(0.5)
                    continue
                cause = self._unreachable(error)
            raise BrokerError(f"{broker}: {cause}")

    async def _ask_for_brokers(self, broker: str) -> list[str]:
        connection = await create_conn(*address(broker), **self._security)
        try:
            metadata = await connection.send(MetadataRequest([]))
        finally:
            connection.close()
        # A broker that is still starting names none.
        return [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for _, host, port, *_ in metadata.brokers] or [
            broker
        ]

    def _refused_login(self, error: Exception) -> str:
        if isinstance(error, SaslAuthenticationFailed):
            return f"the login of {self.settings.sasl_username!r} failed; check sasl_username and sasl_password"
        return f"it does not offer SASL {self.settings.sasl_mechanism} on this port; check sasl_mechanism"

    def _unreachable(self, error: Exception) -> str:
        if isinstance(error, ConnectionRefusedError):
            return "connection refused; check brokers, and that Kafka is running"
        if isinstance(error, TimeoutError):
            return f"no answer in {self.settings.connect_timeout:g} s; check brokers and the TLS settings"
        if isinstance(error, KafkaError | ssl.SSLError | ConnectionError):
            wanted = "no TLS, a client certificate or a SASL login" if self.settings.uses_tls else "TLS or a SASL login"
            return f"it closed the connection; this port may want {wanted}"
        return str(error)


def _security(settings: KafkaSettings) -> dict[str, Any]:
    transport = "SSL" if settings.uses_tls else "PLAINTEXT"
    options: dict[str, Any] = {"client_id": "tamiz", "security_protocol": transport}
    if settings.uses_tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.sasl_password:
        options |= {
            "security_protocol": f"SASL_{transport}",
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.sasl_username,
            "sasl_plain_password": settings.sasl_password.get_secret_value(),
        }
    return options


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
    except OSError as error:
        raise BrokerError(f"tls_ca_file: cannot read a PEM certificate from {settings.tls_ca_file}") from error
    if settings.tls_cert_file:
        # With no password at all, OpenSSL would prompt on the terminal.
        password = settings.tls_key_password.get_secret_value() if settings.tls_key_password else ""
        try:
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password)
        except OSError as error:
            raise BrokerError(
                "cannot load the client certificate; check tls_cert_file, tls_key_file and tls_key_password"
            ) from error
    return context
