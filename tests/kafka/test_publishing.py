import asyncio
import random

import pytest
from aiokafka.partitioner import DefaultPartitioner

from stream_app.kafka.clients import BrokerError, Cluster
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.records import Output
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.topics import ensure_topics
from tests.fixtures.apache_kafka import free_port


def cluster(wire, **settings):
    return Cluster(KafkaSettings(brokers=(wire.address,), **settings))


def publish(wire, outputs, **settings):
    async def run():
        async with Publisher(cluster(wire, **settings)) as publisher:
            return await publisher.publish(outputs)

    return asyncio.run(run())


@pytest.mark.parametrize("compression", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_outputs_keep_their_order_and_go_where_the_java_client_would_put_them(kafka, unique, compression):
    kafka.create(topic := unique("out"), partitions=4)
    outputs = [Output(topic, b"key %d" % (n % 50), b"%600d" % n, (("label", b"NO"),)) for n in range(5000)]
    assert publish(kafka, outputs, compression=compression) == []
    messages = kafka.read(topic)
    for key in {output.key for output in outputs}:
        own = [message for message in messages if message.key() == key]
        assert [message.value() for message in own] == [output.value for output in outputs if output.key == key]
        assert {message.partition() for message in own} == {DefaultPartitioner()(key, range(4), [])}
    assert messages[0].headers() == [("label", b"NO")]


def test_only_the_outputs_that_a_topic_cannot_hold_are_refused(apache_kafka, unique):
    apache_kafka.create(topic := unique("out"), config={"max.message.bytes": "20000", "cleanup.policy": "compact"})
    outputs = [Output(topic, b"%d" % n, b"%300d" % n, source=n) for n in range(2000)]
    bad = random.Random(0).sample(range(2000), 8)
    for n in bad:
        outputs[n] = outputs[n]._replace(key=None) if n % 2 else outputs[n]._replace(value=b"." * 30000)
    assert sorted(refusal.output.source for refusal in publish(apache_kafka, outputs)) == sorted(bad)
    assert sorted(int(message.value()) for message in apache_kafka.read(topic)) == sorted(set(range(2000)) - set(bad))


def test_a_topic_that_refuses_everything_is_an_error(apache_kafka, unique):
    apache_kafka.create(topic := unique("out"), config={"max.message.bytes": "100"})
    with pytest.raises(BrokerError, match="refuses every record"):
        publish(apache_kafka, [Output(topic, b"%d" % n, b"." * 600) for n in range(200)])


def test_missing_topics_are_created_and_others_left_alone(apache_kafka, unique, caplog):
    old, new = unique("old"), unique("new")
    apache_kafka.create(old, partitions=1)

    async def race():
        await asyncio.gather(*(ensure_topics(cluster(apache_kafka, partitions=3), [old, new]) for _ in range(2)))

    asyncio.run(race())
    assert (len(apache_kafka.partitions(old)), len(apache_kafka.partitions(new))) == (1, 3)
    assert "one replica" in caplog.text


def test_a_topic_that_cannot_be_created_is_named(apache_kafka, unique):
    apache_kafka.create(unique("a.b"))
    with pytest.raises(BrokerError, match=r"cannot create the topic .*a_b: .*collides"):
        asyncio.run(ensure_topics(cluster(apache_kafka), [unique("a_b")]))


def test_one_live_broker_among_several_is_enough(kafka):
    settings = KafkaSettings(brokers=(f"127.0.0.1:{free_port()}", kafka.address), connect_timeout=3600)
    asyncio.run(Cluster(settings).check())
