"""What the driver assumes of Faust and aiokafka. Run these first when either pin moves."""

import asyncio
import gc
import weakref
from contextlib import asynccontextmanager
from importlib.metadata import requires, version

import pytest
from aiokafka import TopicPartition

from stream_app.kafka.clients import Cluster
from stream_app.kafka.driver import Driver
from stream_app.kafka.settings import KafkaSettings


@pytest.fixture
def driving(kafka, unique):
    """A driver that holds a topic with three records. Gives the driver, its client and the records."""
    kafka.create(topic := unique("source"))
    kafka.send(topic, [(b"key", b"\xff not JSON")] * 3)

    @asynccontextmanager
    async def start(handle):
        client = Cluster(KafkaSettings(brokers=(kafka.address,))).consumer(group_id=unique("group"))
        driver = Driver(client, [topic], handle, lambda _: None, lambda: asyncio.sleep(0))
        async with asyncio.timeout(120):
            await driver.start()
            try:
                yield driver, client, [await client.getone() for _ in range(3)]
            finally:
                await driver.stop()

    return start


def test_the_installed_versions_are_the_pinned_ones():
    for name in ("faust-streaming", "aiokafka"):
        (pin,) = (line for line in requires("tamiz") if line.startswith(name))
        assert pin.endswith(f"=={version(name)}")


def test_faust_hands_the_agent_a_batch_as_it_is_and_neither_keeps_nor_commits_it(driving):
    async def echo(records):
        return records

    async def scenario():
        async with driving(echo) as (driver, client, records):
            place, first = TopicPartition(records[0].topic, records[0].partition), weakref.ref(records[0])
            assert await driver.process(records) is records
            assert driver.positions()[place] == 3
            del records[0]
            for _ in range(3):
                await driver.process(records[:])
            gc.collect()
            assert first() is None
            await driver._app.consumer.commit()
            assert await client.committed(place) is None

    asyncio.run(scenario())


def test_an_error_or_a_cancellation_reaches_the_other_side_and_the_agent_lives_on(driving):
    async def scenario():
        begun, cancelled = asyncio.Event(), asyncio.Event()

        async def handle(records):
            if len(records) == 1:
                raise ZeroDivisionError
            if len(records) == 2:
                try:
                    begun.set()
                    await asyncio.Future()
                finally:
                    cancelled.set()
            return []

        async with driving(handle) as (driver, _, records):
            with pytest.raises(ZeroDivisionError):
                await driver.process(records[:1])
            processing = asyncio.create_task(driver.process(records[:2]))
            await begun.wait()
            processing.cancel()
            await cancelled.wait()
            assert await driver.process(records) == []

    asyncio.run(scenario())


def test_a_fetcher_that_has_died_is_noticed(driving):
    async def scenario():
        async with driving(None) as (driver, client, _):
            client._fetcher._fetch_task.cancel()
            assert "the fetcher stopped" in str(await driver.failure())

    asyncio.run(scenario())
