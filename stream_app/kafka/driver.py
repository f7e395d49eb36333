"""The Faust app, and every use of Faust's and aiokafka's private names. Both are pinned to exact versions.

Stock Faust makes an event of each record, acknowledges it even if the agent raises, and can commit past records that
were not acknowledged. Here an event is a batch, and Faust's acknowledgements are off: the relay commits.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from faust.app.base import BootStrategy
from faust.transport.consumer import ensure_TPset
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from faust.types import ConsumerMessage, StreamT
from mode import ServiceT

from stream_app.kafka.records import Output

# A subclass would otherwise log Faust's chatter under this module's name.
_FAUST_LOG = logging.getLogger("faust")

Handle = Callable[[Sequence[ConsumerRecord]], Coroutine[Any, Any, Sequence[Output]]]


@dataclass(frozen=True, repr=False)
class Batch:
    """The value of a Faust event. It has no repr, as Faust logs values."""

    records: Sequence[ConsumerRecord]
    outputs: asyncio.Future[Sequence[Output]]


class Driver:
    """A Faust app with one agent, which calls `handle` on each batch."""

    def __init__(
        self,
        client: AIOKafkaConsumer,
        topics: Iterable[str],
        handle: Handle,
        assigned: Callable[[set[TopicPartition]], None],
        revoked: Callable[[], Awaitable[None]],
    ) -> None:
        for library in ("faust", "mode"):
            logging.getLogger(library).setLevel(logging.ERROR)
        self._client = client
        self._handle = handle
        self._app = app = _App("tamiz", web_enabled=False, topic_disable_leader=True, loop=asyncio.get_running_loop())
        app.client, app.listener = client, _Listener(app, assigned, revoked)
        app.agent(app.topic(*topics, key_serializer="raw", value_serializer="raw", acks=False))(self._agent)

    async def start(self) -> None:
        await self._app.start()
        self._app.flow_control.resume()

    async def stop(self) -> None:
        await self._app.stop()

    async def failure(self) -> BaseException:
        """Wait for a crash in Faust or in aiokafka's fetcher. Left alone, either stalls the stream in silence."""
        fetcher = self._client._fetcher._fetch_task
        while not (self._app.crashed or fetcher.done()):
            await asyncio.wait([fetcher], timeout=1)
        return self._app.crash_reason or fetcher.exception() or RuntimeError("the fetcher stopped")

    def positions(self) -> dict[TopicPartition, int]:
        """How far each partition has been read, including transaction markers and aborted records."""
        offsets = self._client._subscription.subscription.assignment.all_consumed_offsets()
        return {partition: position.offset for partition, position in offsets.items()}

    async def process(self, records: Sequence[ConsumerRecord]) -> Sequence[Output]:
        """Pass the records to the agent as one event, and wait for its outputs. Cancelling this cancels `handle`."""
        batch = Batch(records, asyncio.get_running_loop().create_future())
        first = records[0]
        message = ConsumerMessage(
            *(first.topic, first.partition, first.offset, first.timestamp / 1000, first.timestamp_type),
            headers=None,
            key=None,
            value=cast(bytes, batch),
            checksum=None,
            serialized_key_size=0,
            serialized_value_size=0,
            generation_id=self._app.consumer_generation_id,
        )
        await self._app.topics.on_message(message)
        return await batch.outputs

    async def _agent(self, batches: StreamT[Batch]) -> None:
        async for batch in batches:
            await self._settle(batch)

    async def _settle(self, batch: Batch) -> None:
        handling = asyncio.create_task(self._handle(batch.records))
        batch.outputs.add_done_callback(lambda _: handling.cancel())
        await asyncio.wait([handling])
        if batch.outputs.cancelled():
            return
        # An error goes back to the relay. Faust would restart the agent and carry on with the next batch.
        if error := handling.exception():
            batch.outputs.set_exception(error)
        else:
            batch.outputs.set_result(handling.result())


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Faust's own listener runs table recovery, and drops queued events without seeking back."""

    def __init__(
        self, app: faust.App, assigned: Callable[[set[TopicPartition]], None], revoked: Callable[[], Awaitable[None]]
    ) -> None:
        self._app, self._assigned, self._revoked = app, assigned, revoked

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._assigned(assigned)
        await self._app.topics.on_partitions_assigned(ensure_TPset(assigned))

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        try:
            await self._revoked()
        except Exception as error:
            # aiokafka would log it and carry on.
            self._app._crash(error)


class _Connection(AIOKafkaConsumerThread):
    """Faust's consumer thread without the thread, so that a rebalance cannot overtake a fetch on its way to us."""

    async def start(self) -> None:
        app = cast(_App, self.app)
        self._consumer, self._rebalance_listener = app.client, app.listener
        await app.client.start()

    async def stop(self) -> None:
        await cast(_App, self.app).client.stop()

    async def call_thread(self, fun: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return fun(*args, **kwargs)


class _Consumer(Consumer):
    logger = _FAUST_LOG

    def _new_consumer_thread(self) -> AIOKafkaConsumerThread:
        return _Connection(self, loop=self.loop, thread_loop=self.loop, beacon=self.beacon)

    async def commit(self, topics: object = None, start_new_transaction: bool = True) -> bool:
        return False

    async def verify_all_partitions_active(self) -> None:
        """This check expects an event for each record."""


class _Boot(BootStrategy):
    def server(self) -> Iterable[ServiceT]:
        return [self.app.consumer, self.app.agents, self.app.topics]


class _App(faust.App):
    BootStrategy = _Boot
    logger = _FAUST_LOG
    client: AIOKafkaConsumer
    listener: Any

    def _new_consumer(self) -> Consumer:
        return _Consumer(
            self.transport,
            callback=self.topics.on_message,
            on_partitions_revoked=self._on_partitions_revoked,
            on_partitions_assigned=self._on_partitions_assigned,
            loop=self.loop,
            beacon=self.beacon,
        )

    async def on_first_start(self) -> None:
        """Make no data folder, and do not have the subscription wait for tables: there are none."""
        cast(Any, self.tables)._tables_registered.set()

    async def on_stop(self) -> None:
        """The relay has drained and committed."""
