import asyncio
from contextlib import asynccontextmanager

import pytest

from stream_app.kafka.clients import BrokerError
from stream_app.kafka.handler import Handler
from stream_app.kafka.records import Output
from stream_app.kafka.relay import Relay
from stream_app.kafka.settings import ConsumerSettings


class Copy(Handler):
    """Copies records to another topic, and waits at `gate` with each batch."""

    def __init__(self, sink):
        self.sink = sink
        self.calls = []
        self.batches = []
        self.gate = asyncio.Event()
        self.gate.set()

    async def handle(self, records):
        self.calls.append("handle")
        self.batches.append(records)
        await self.gate.wait()
        if any(record.value == b"raise" for record in records):
            raise ZeroDivisionError
        return [Output(self.sink, record.key, record.value, source=row) for row, record in enumerate(records)]

    async def assigned(self, partitions):
        self.calls.append(len(partitions))

    async def revoked(self):
        self.calls.append("revoked")


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)


class Stream:
    def __init__(self, wire, unique, **sink_config):
        self.wire, self.source, self.sink, self.group = wire, unique("source"), unique("sink"), unique("group")
        wire.create(self.source)
        wire.create(self.sink, config=sink_config)

    @asynccontextmanager
    async def relaying(self, handler, **settings):
        settings = ConsumerSettings(brokers=(self.wire.address,), **settings)
        relay, stop = Relay(settings, self.group, [self.source], handler), asyncio.Event()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(relay.run(stop))
                yield relay
                stop.set()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    def send(self, count, size=0):
        values = [b"%06d" % number + b"." * size for number in range(count)]
        self.wire.send(self.source, values)
        return values

    def lag(self):
        return self.wire.lag(self.group, self.source)

    async def committed(self):
        async with asyncio.timeout(120):
            while await asyncio.to_thread(self.lag):
                await asyncio.sleep(0.1)

    def copies(self):
        return sorted(message.value() for message in self.wire.read(self.sink))


@pytest.fixture
def stream(kafka, unique):
    return Stream(kafka, unique)


@pytest.mark.parametrize("broker", ["embedded_kafka", "apache_kafka"])
def test_records_are_delivered_in_batches_and_committed(request, broker, unique, tmp_path, monkeypatch):
    stream = Stream(request.getfixturevalue(broker), unique)
    values, handler = stream.send(5000), Copy(stream.sink)
    monkeypatch.chdir(tmp_path)

    async def scenario():
        async with stream.relaying(handler):
            await stream.committed()

    asyncio.run(scenario())
    assert stream.copies() == values
    assert max(map(len, handler.batches)) > 500
    assert handler.calls[0] == len(stream.wire.partitions(stream.source))
    assert handler.calls[-1] == "revoked"
    assert not list(tmp_path.iterdir()), "Faust made its data folder"


def test_a_batch_whose_handler_raises_is_not_committed(stream):
    stream.wire.send(stream.source, [b"raise"])

    async def scenario():
        async with stream.relaying(Copy(stream.sink)):
            await until(lambda: False)

    with pytest.raises(ZeroDivisionError):
        asyncio.run(scenario())
    assert stream.lag() == 1


def test_a_refused_output_is_not_committed_unless_the_handler_replaces_it(apache_kafka, unique):
    stream = Stream(apache_kafka, unique, **{"max.message.bytes": "1000"})
    stream.send(1, size=5000)

    async def scenario():
        async with stream.relaying(Copy(stream.sink)):
            await until(lambda: False)

    with pytest.raises(BrokerError, match="too large"):
        asyncio.run(scenario())
    assert stream.lag() == 1


def test_a_group_that_refuses_the_member_is_an_error(apache_kafka, unique):
    stream = Stream(apache_kafka, unique)

    async def scenario():
        async with stream.relaying(Copy(stream.sink), session_timeout=300):
            await until(lambda: False)

    with pytest.raises(BrokerError, match="InvalidSessionTimeout"):
        asyncio.run(scenario())


def test_a_hook_that_raises_in_a_rebalance_stops_the_relay(apache_kafka, unique):
    stream = Stream(apache_kafka, unique)

    class Failing(Copy):
        async def revoked(self):
            raise ZeroDivisionError

    async def scenario():
        async with stream.relaying(Failing(stream.sink)) as first:
            await until(lambda: first.joined)
            async with stream.relaying(Copy(stream.sink)):
                await until(lambda: False)

    with pytest.raises(ZeroDivisionError):
        asyncio.run(scenario())


def test_stopping_finishes_the_batch_in_hand_and_leaves_the_rest(stream):
    values, handler = stream.send(1000), Copy(stream.sink)

    async def scenario():
        handler.gate.clear()
        async with stream.relaying(handler):
            await until(lambda: handler.batches)
            asyncio.get_running_loop().call_later(0.2, handler.gate.set)
        assert stream.lag() == len(values) - len(handler.batches[0])
        async with stream.relaying(Copy(stream.sink)):
            await stream.committed()

    asyncio.run(scenario())
    assert stream.copies() == values


def test_a_rebalance_does_not_wait_for_a_stuck_batch_or_lose_it(apache_kafka, unique):
    stream = Stream(apache_kafka, unique)
    values, stuck = stream.send(1000), Copy(stream.sink)

    async def scenario():
        stuck.gate.clear()
        async with stream.relaying(stuck, drain_timeout=1):
            await until(lambda: stuck.batches)
            async with stream.relaying(Copy(stream.sink)):
                await until(lambda: "revoked" in stuck.calls)
                stuck.gate.set()
                await stream.committed()

    asyncio.run(scenario())
    assert stuck.calls[:4] == [2, "handle", "revoked", 1]
    assert stream.copies() == values


def test_health_follows_progress_and_lag_counts_what_waits(stream):
    handler = Copy(stream.sink)

    async def scenario():
        async with stream.relaying(handler, stall_timeout=0.3) as relay:
            await until(lambda: relay.joined)
            await asyncio.sleep(0.6)
            assert relay.healthy, "idle"
            handler.gate.clear()
            stream.send(3000)
            await until(lambda: not relay.healthy and sum(relay.lag.values()) == 3000)
            handler.gate.set()
            await until(lambda: relay.healthy and not any(relay.lag.values()))

    asyncio.run(scenario())


def test_aborted_records_are_skipped_and_leave_no_lag(apache_kafka, unique):
    stream = Stream(apache_kafka, unique)
    producer = apache_kafka.producer(**{"transactional.id": unique("upstream")})
    producer.init_transactions(60)
    for value, end in [(b"kept", producer.commit_transaction), (b"aborted", producer.abort_transaction)]:
        producer.begin_transaction()
        producer.produce(stream.source, value, partition=0)
        producer.flush(60)
        end(60)

    async def scenario():
        async with stream.relaying(Copy(stream.sink)):
            await stream.committed()

    asyncio.run(scenario())
    assert stream.copies() == [b"kept"]
