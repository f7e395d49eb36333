"""A group's committed offsets, read and written from outside it."""

import asyncio
from collections.abc import Mapping

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from stream_app.kafka.clients import Cluster
from stream_app.kafka.reader import assignable

_ATTEMPTS = 60


async def committed_offsets(
    admin: AIOKafkaAdminClient, group: str, partitions: list[TopicPartition] | None = None
) -> dict[TopicPartition, int]:
    """Of the partitions named or, with None, of all that the group has read."""
    attempts = 0
    while True:
        try:
            offsets = await admin.list_consumer_group_offsets(group, partitions=partitions)
        except KafkaError as error:
            # A new cluster has no coordinator until one is first asked for.
            if not error.retriable or (attempts := attempts + 1) == _ATTEMPTS:
                raise
            await asyncio.sleep(0.5)
        else:
            return {place: each.offset for place, each in offsets.items() if each.offset >= 0}


async def commit_offsets(cluster: Cluster, group: str, offsets: Mapping[TopicPartition, int]) -> None:
    """For a group with no members, which serves as a bookmark."""
    async with assignable(cluster.consumer(group_id=group)) as consumer:
        consumer.assign(list(offsets))
        await consumer.commit(dict(offsets))
