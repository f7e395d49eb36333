import asyncio

import pytest

from stream_app.kafka.clients import Cluster
from stream_app.kafka.reader import open_reader
from stream_app.kafka.settings import KafkaSettings


@pytest.mark.timeout(60)
@pytest.mark.parametrize("turns", range(8))
def test_a_reader_closes_however_soon_after_its_assignment_changes(embedded_kafka, unique, turns):
    embedded_kafka.create(topic := unique("topic"))
    embedded_kafka.send(topic, [b"one"])

    async def read():
        async with open_reader(Cluster(KafkaSettings(brokers=[embedded_kafka.address]))) as reader:
            records = await reader.latest(spans := await reader.spans([topic]), 1)
            records += await reader.latest(spans, 0)
            for _ in range(turns):
                await asyncio.sleep(0)
        return [record.value for record in records]

    assert asyncio.run(read()) == [b"one"]
